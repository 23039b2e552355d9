"""`scan` is `ingest` and `topics` on a temporary workspace, with a warm-up that fits the log."""

from dataclasses import replace

from upwell.clock import DAY, HOUR, format_duration
from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.pipeline.creation import usual_warm_up
from upwell.pipeline.view import View
from upwell.settings import Settings
from upwell.workspace.store import Store


def fit_warm_up(store: Store, settings: Settings) -> None:
    """Set the usual warm-up for the searches before T, but at most half their span."""
    view = View(store, store.manifest(), settings)
    span = view.now - view.first_time
    usual = usual_warm_up(view)
    if usual is None or (usual and span < 2):
        raise UpwellError(
            "All the searches have the same time, so none can be called new; add earlier ones, or a --history."
        )
    if usual > span // 2:
        unit = next(unit for unit in (DAY, HOUR, 1) if span // 2 >= unit)
        usual = span // 2 // unit * unit
        note(f"The log is short, so the warm-up is {format_duration(usual)}, at most half its span.")
    store.commit(replace(view.manifest, warm_up=usual))

"""The main job in one call."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from upwell.api.workspace import Workspace
from upwell.clock import Duration
from upwell.feedback import note
from upwell.logs.options import LogKeywords
from upwell.settings import Settings, Viewing
from upwell.topics.request import Request
from upwell.workspace.store import SETTINGS, Store

if TYPE_CHECKING:
    from upwell.files.sources import Source


def scan(
    *logs: Source,
    history: Source | None = None,
    warm_up: Duration | None = None,
    language: str | None = None,
    sample: str | float | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Ingest logs into a temporary workspace and return its topics.

    `options` are those of `Workspace.ingest` and `Workspace.topics`. `history` is older traffic.
    """
    from upwell.pipeline.scan import fit_warm_up

    reading = {name: options.pop(name) for name in LogKeywords.__annotations__ if name in options}
    options["timezone"] = reading.get("timezone")
    viewing = {name: options.pop(name) for name in Viewing.__annotations__ if name in options}
    with tempfile.TemporaryDirectory(prefix="upwell-") as folder:
        workspace = Workspace(folder)
        workspace._store = store = Store(Path(folder), durable=False)
        # Mistakes in these are reported before the logs are read.
        settings = Settings.resolve(store.root / SETTINGS, **viewing)
        Request.of(settings.topics, **options)
        if history is not None:
            workspace.add_history(history, language=language, query_column=reading.get("query_column"))
        workspace.ingest(*logs, warm_up=warm_up or "0", language=language, sample=sample, **reading)
        if warm_up is None:
            fit_warm_up(store, settings)
        return workspace.topics(**options, **viewing)


def demo() -> pl.DataFrame:
    """`scan` on a simulated shop's log."""
    from upwell.simulation.log import simulate

    log = simulate().log
    note(f"This log is simulated: {len(log):,} searches of a shop that does not exist.")
    return scan(log)

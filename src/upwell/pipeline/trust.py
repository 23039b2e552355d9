"""The checks that say how far a workspace's topics and forecasts can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from upwell.clock import parse_duration
from upwell.errors import UpwellError
from upwell.forecast.calendar import Calendar
from upwell.forecast.lives import Lives, transitions
from upwell.forecast.scores import scores
from upwell.pipeline.backtest import Replay
from upwell.pipeline.forecasts import reader
from upwell.pipeline.novelty import repeats
from upwell.pipeline.status import status
from upwell.pipeline.topics import Analysis
from upwell.workspace.store import MissingFileError

_BASELINES = ("last", "zero", "linear")
_LARGE_LOG = 2_000_000


@dataclass(frozen=True)
class Trust:
    """A table is None where the log is too short for it."""

    model: str
    forecasts: pl.DataFrame | None
    """The model's past forecasts, beside what happened."""
    scores: pl.DataFrame | None
    first_window: str
    repeats: pl.DataFrame | None
    transitions: pl.DataFrame | None
    status: dict[str, Any]


def trust(analysis: Analysis, horizon: str) -> Trust:
    view, model = analysis.view, analysis.request.model
    request = replace(analysis.request, horizons=(parse_duration(horizon),), catalog=None)
    analysis = replace(analysis, request=request)
    # On a small site hardly anything is searched for twice in the paper's five minutes.
    dates, first_window = (6, "1d") if sum(day.rows for day in view.days) < _LARGE_LOG else (3, "5m")
    forecasts = _if_possible(lambda: Replay(analysis).forecasts(list(dict.fromkeys((model, *_BASELINES))), dates))
    return Trust(
        model,
        None if forecasts is None else forecasts.filter(model=model),
        None if forecasts is None else scores(forecasts),
        first_window,
        None if view.period.counted else _if_possible(lambda: repeats(view, parse_duration(first_window))),
        _if_possible(lambda: transitions(Lives.of(Calendar(analysis.timeline), reader(view, analysis.timeline)))),
        status(view).row(0, named=True),
    )


def _if_possible(make: Callable[[], pl.DataFrame]) -> pl.DataFrame | None:
    try:
        return make()
    except MissingFileError:
        raise
    except UpwellError:
        return None

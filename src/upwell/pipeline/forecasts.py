"""Forecasts for a table of topics."""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import format_duration
from upwell.errors import choose
from upwell.forecast.evidence import Calendar, Evidence, Plan
from upwell.forecast.ladder import Ladder, horizons_needed
from upwell.forecast.models import MODELS
from upwell.pipeline.recent import recent_searches
from upwell.pipeline.view import View
from upwell.topics.request import Request
from upwell.topics.timeline import Timeline


def forecast_columns(
    view: View, timeline: Timeline, table: pl.DataFrame, rows: Array, request: Request
) -> pl.DataFrame:
    """`model`, and `forecast_H, low_H, high_H` for each horizon. Row `i` is of the keys whose entry in `rows` is `i`."""
    choose(MODELS, request.model, "forecast model")
    plan = Plan(calendar := Calendar(timeline))
    asked = request.horizons or calendar.axis.usual_horizons
    lengths = [calendar.axis.length(horizon) for horizon in asked]
    needed = horizons_needed(calendar.axis, lengths)
    recent = recent_searches(view, timeline, np.flatnonzero(plan.studied | (rows >= 0)), plan.detailed_from)
    evidence = Evidence(plan, recent.searches, calendar.site(recent.site_hours))
    ladder = Ladder(evidence.lessons(needed), request.model)
    parts = []
    for cases in evidence.cases(rows, table["bursty"].to_numpy(), needed):
        bands = ladder.bands(cases, lengths)
        columns = {"model": pl.Series(ladder.answered_by(cases), dtype=pl.String)}
        for horizon, length in zip(asked, lengths, strict=True):
            for name, values in zip(("forecast", "low", "high"), bands[length], strict=True):
                columns[f"{name}_{format_duration(horizon)}"] = pl.Series(values).round(1)
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)

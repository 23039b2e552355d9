"""Forecasts for a table of topics."""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, format_duration
from upwell.forecast.rates import forecast_by_rate
from upwell.pipeline.view import View
from upwell.topics.request import Request
from upwell.topics.timeline import Timeline


def forecast_columns(
    view: View, timeline: Timeline, table: pl.DataFrame, rows: Array, request: Request
) -> pl.DataFrame:
    """`model`, and `forecast_H, low_H, high_H` for each horizon. Row `i` is of the keys whose entry in `rows` is `i`."""
    searches = timeline.counts("searches", rows, len(table), min(timeline.periods, 28))
    columns = {"model": pl.Series(np.full(len(table), "rate"), dtype=pl.String)}
    for horizon in request.horizons or (DAY, 7 * DAY, 28 * DAY):
        bands = forecast_by_rate(searches, timeline.elapsed, horizon / DAY / timeline.period.days)
        for name, values in zip(("forecast", "low", "high"), bands, strict=True):
            columns[f"{name}_{format_duration(horizon)}"] = pl.Series(values).round(1)
    return pl.DataFrame(columns)

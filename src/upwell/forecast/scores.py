"""Scores forecasts against what happened."""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.forecast.intervals import QUANTILES

WORTH_ACTING_ON = 5
_TOP = 10
_RESAMPLES = 400


def scores(forecasts: pl.DataFrame) -> pl.DataFrame:
    """A row for each horizon and model, the best first, from `as_of, topic_id, forecast, low, high, actual`."""
    actual = pl.col("actual").log1p()
    covered = pl.col("actual").is_between("low", "high")
    misses = [actual - pl.col(name).log1p() for name in ("low", "forecast", "high")]
    pinball = pl.mean_horizontal(
        pl.max_horizontal(miss * quantile, miss * (quantile - 1))
        for miss, quantile in zip(misses, (QUANTILES[0], 0.5, QUANTILES[1]), strict=True)
    )
    forecasts = forecasts.with_columns(squared=misses[1] ** 2, in_top=_share_in_top())
    table = forecasts.group_by("model", "horizon", maintain_order=True).agg(
        rmsle=pl.col("squared").mean().sqrt(),
        coverage=covered.mean(),
        coverage_5_up=covered.filter(pl.col("forecast") >= WORTH_ACTING_ON).mean(),
        pinball=pinball.mean(),
        top_10=((pl.col("in_top") * pl.col("actual")).sum() / pl.col("actual").sum()).fill_nan(None),
        forecasts=pl.len().cast(pl.Int64),
        topics=pl.col("topic_id").n_unique().cast(pl.Int64),
        dates=pl.col("as_of").n_unique().cast(pl.Int64),
    )
    ends = np.array([_error_interval(part) for part in forecasts.partition_by("model", "horizon")])
    table = table.insert_column(3, pl.Series("rmsle_low", ends[:, 0]))
    table = table.insert_column(4, pl.Series("rmsle_high", ends[:, 1]))
    shortest_first = pl.int_range(pl.len()).min().over("horizon")
    return table.with_columns(pl.col(pl.Float64).round(4)).sort(shortest_first, "rmsle", maintain_order=True)


def _share_in_top() -> pl.Expr:
    """1 for a date's largest forecasts. Those tied for the last places share them."""
    first, last = (
        pl.col("forecast").rank(method, descending=True).over("model", "horizon", "as_of").cast(float)
        for method in ("min", "max")
    )
    return ((_TOP + 1 - first) / (last + 1 - first)).clip(0, 1)


def _error_interval(forecasts: pl.DataFrame) -> Array:
    """95% of the errors that other draws of topics give. One topic's forecasts are alike, so they stay together."""
    topics = forecasts.group_by("topic_id").agg(pl.col("squared").sum(), pl.len()).sort("topic_id")
    squared, counts, rng = topics["squared"].to_numpy(), topics["len"].to_numpy(), np.random.default_rng(0)
    draws = (rng.integers(len(topics), size=len(topics)) for _ in range(_RESAMPLES))
    errors = np.sqrt([squared[drawn].sum() / counts[drawn].sum() for drawn in draws])
    return np.quantile(errors, [0.025, 0.975])

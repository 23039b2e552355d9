"""The first days of some queries in a workspace, as numbers to learn from."""

import numpy as np
import polars as pl

from upwell.clock import DAY, HOUR, MINUTE
from upwell.logs.searches import UNKNOWN_USER
from upwell.pipeline.view import View

_WINDOWS = {"5m": 5 * MINUTE, "1h": HOUR, "1d": DAY, "7d": 7 * DAY}


def early_series(view: View, keys: pl.Series) -> pl.DataFrame:
    """For each key: its searches and users in windows from its first sight. All null for one never seen."""
    searches = _first_week(view, keys.unique())
    now, novel_from = (view.now, view.novel_from) if len(searches) else (0, 0)
    age, user = pl.col("time") - pl.col("first"), pl.col("user").filter(pl.col("user") != UNKNOWN_USER)
    series = searches.group_by("key").agg(
        *(pl.col("count").filter(age < length).sum().alias(f"searches_{name}") for name, length in _WINDOWS.items()),
        users_7d=user.n_unique(),
        active_days=(age // DAY).n_unique(),
        # A query that is only hours old has had less time to be searched for.
        days_observed=((now - pl.col("first").first()) / DAY).clip(0, 7),
        novel=pl.col("first").first() >= novel_from,
    )
    if view.in_history is not None:
        series = series.with_columns(pl.col("novel") & ~pl.Series(view.in_history(series["key"].to_numpy())))
    series = keys.alias("key").to_frame().join(series, on="key", how="left", maintain_order="left")
    return series.drop("key").cast(pl.Float64)


def _first_week(view: View, keys: pl.Series) -> pl.DataFrame:
    wanted = pl.col("key").is_in(keys.implode())
    firsts = pl.DataFrame({"key": np.empty(0, np.uint64), "first": np.empty(0, np.int64)})
    parts = []
    for found in view.each_span(
        lambda cleaned: cleaned.searches.select("key", "time", "user", "count").filter(wanted), "Reading early searches"
    ):
        sighted = found.group_by("key").agg(first=pl.col("time").min())
        firsts = pl.concat([firsts, sighted.join(firsts, on="key", how="anti")])
        parts.append(found.join(firsts, on="key").filter(pl.col("time") < pl.col("first") + _WINDOWS["7d"]))
    return pl.concat(parts, how="vertical_relaxed") if parts else firsts.with_columns(time=0, user=0, count=0)

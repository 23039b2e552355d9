"""Finds topics whose searches come in short bursts with silence between, as from a script or a mailing."""

import polars as pl

from upwell.clock import HOUR

_LEAST_IN_A_BUSY_HOUR = 3
_LONGEST_BURST_HOURS = 6
_LEAST_IN_BURSTS, _LEAST_SHARE_IN_BURSTS = 10, 0.7
_LEAST_SILENCE = 3
"""The site's usual traffic outside a topic's bursts, since the first of them, as a multiple of that inside."""


def bursty_rows(searches: pl.DataFrame, site_hours: pl.DataFrame) -> pl.Series:
    """The `row`s of `searches` (`row, time, count`) that are bursty, over all their hours or their last week."""
    hours = searches.group_by("row", hour=pl.col("time") // HOUR).agg(pl.col("count").sum())
    last_week = hours.filter(pl.col("hour") > pl.col("hour").max().over("row") - 7 * 24)
    # Bursts swell the site's own traffic, so each hour counts as what that hour of the day usually brings.
    site = site_hours.with_columns(pl.col("site").median().over(pl.col("hour") % 24))
    site = site.with_columns(since=pl.col("site").cum_sum(reverse=True))
    return pl.concat([_bursty(hours, site), _bursty(last_week, site)]).unique()


def _bursty(hours: pl.DataFrame, site: pl.DataFrame) -> pl.Series:
    count, row = pl.col("count"), "row"
    hours = hours.with_columns(total=count.sum().over(row)).filter(count >= _LEAST_IN_A_BUSY_HOUR).join(site, on="hour")
    usual = pl.col("total") * pl.col("site") / site["site"].sum()
    busy = hours.filter(count >= 3 * usual).sort(row, "hour")
    starts_burst = (pl.col("hour").diff() > 2) | (pl.col(row).diff() != 0)
    bursts = busy.group_by(row, burst=starts_burst.fill_null(True).cum_sum()).agg(
        count.sum(), pl.col("site").sum(), pl.col("total", "since").max(), hours=pl.len()
    )
    short = bursts.filter(pl.col("hours") <= _LONGEST_BURST_HOURS, count >= _LEAST_IN_BURSTS / 2)
    summed = short.group_by(row).agg(pl.col("count", "site").sum(), pl.col("total", "since").max())
    return summed.filter(
        count >= _LEAST_IN_BURSTS,
        count >= _LEAST_SHARE_IN_BURSTS * pl.col("total"),
        pl.col("since") >= (1 + _LEAST_SILENCE) * pl.col("site"),
    )[row]

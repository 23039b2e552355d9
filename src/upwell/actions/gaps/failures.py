"""What a log shows of searches that failed: no results, no click, or a quick rewording."""

import numpy as np
import polars as pl

from upwell.clock import MINUTE
from upwell.logs.searches import UNKNOWN_USER
from upwell.topics.daily import reworded

OUTCOME_COLUMNS = ("results", "shown", "clicks", "click_count")
OTHERS = -1
"""The `row` of searches for no listed topic."""

_QUICKLY = MINUTE
_PRIOR_PEOPLE = 10
_ONLY_CLICKS = 0.99
_CLEAR = 2.5
"""Standard errors above the usual rate."""


def tally(searches: pl.DataFrame, counted_by_period: bool) -> pl.DataFrame:
    """Sums by `row`, and by whether clicks are `tracked`, of searches in time order."""
    count = pl.col("count")

    def length(name: str) -> pl.Expr:
        return pl.col(name).list.len() if name in searches.columns else pl.lit(None, pl.UInt32)

    def number(name: str) -> pl.Expr:
        return pl.col(name) if name in searches.columns else pl.lit(None, pl.Int64)

    clicked = pl.when(length("clicks") > 0).then(count).otherwise(number("click_count").clip(0, count).fill_null(0))
    results = pl.coalesce(number("results"), length("shown"))
    # Something shown or clicked outweighs a count of zero.
    empty = ((results == 0) & (clicked == 0) & (length("shown").fill_null(0) == 0)).fill_null(False)
    hasty = np.zeros(len(searches), bool)
    hasty[reworded(searches, _QUICKLY)[0]] = True
    hasty_in_vain = pl.Series(hasty) & (clicked == 0)
    followed = (pl.col("user") != UNKNOWN_USER) & (not counted_by_period)
    sums = {
        "searches": count,
        "clicked": clicked,
        "with_results": count * results.is_not_null(),
        "empty": count * empty,
        "followed": count * followed,
        "hasty": count * hasty_in_vain,
        "judged": count * (results.is_not_null() | followed),
        "failed": count * (empty | hasty_in_vain),
    }
    tracked = length("clicks").is_not_null() | number("click_count").is_not_null()
    return searches.select("row", tracked=tracked, **sums).group_by("row", "tracked").sum()


def why_blind(tallies: pl.DataFrame) -> str | None:
    """Why a log cannot show failure, if it cannot."""
    total = tallies.sum().row(0, named=True)
    if not total["searches"]:
        return "it has no searches in the last week"
    if total["clicked"] >= _ONLY_CLICKS * total["searches"] and not total["with_results"]:
        return "it holds only searches that led to a click"
    if not (total["clicked"] or total["with_results"] or total["hasty"]):
        return "it has no result counts, clicks or quick rewordings"
    return None


def failure_rates(tallies: pl.DataFrame, distinct: pl.Series) -> pl.DataFrame:
    """For each row, the share of searches that fail in each way, and `log_rate` beside the site's `log_usual`.

    `distinct` is the share of each row's searches that came from different people.
    """
    # A click column without a single click tracks nothing.
    by_clicks = pl.col("tracked") & bool(tallies["clicked"].sum())
    unclicked = pl.col("searches") - pl.col("clicked")
    sums = tallies.group_by("row").agg(
        pl.col("with_results", "empty", "followed", "hasty").sum(),
        tracked=(pl.col("searches") * by_clicks).sum(),
        unclicked=(unclicked * by_clicks).sum(),
        judged=pl.when(by_clicks).then("searches").otherwise("judged").sum(),
        failed=pl.when(by_clicks).then(unclicked).otherwise("failed").sum(),
    )
    others = sums.filter(pl.col("row") == OTHERS, pl.col("judged") > 0)
    site = (others if len(others) else sums).sum()
    usual = site["failed"][0] / max(site["judged"][0], 1)
    table = pl.DataFrame({"row": np.arange(len(distinct))}).join(sums, on="row", how="left", maintain_order="left")
    people = pl.col("judged") * distinct

    def share(part: str, whole: str) -> pl.Expr:
        return pl.when(pl.col(whole) > 0).then(pl.col(part) / pl.col(whole))

    return table.select(
        zero_results=share("empty", "with_results"),
        no_click=share("unclicked", "tracked"),
        reworded=share("hasty", "followed"),
        log_rate=usual + (share("failed", "judged") - usual) * people / (people + _PRIOR_PEOPLE),
        log_is_clear=(share("failed", "judged") - usual) * people.sqrt() > _CLEAR * np.sqrt(usual * (1 - usual)),
        log_usual=pl.repeat(usual, len(table)),
    )

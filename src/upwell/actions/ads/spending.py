"""What terms cost and earn, and which of them waste money beyond what bad luck explains."""

import numpy as np
import polars as pl
from scipy import special

from upwell.actions.ads.report import MEASURES
from upwell.discoveries import false_discovery_rates

CONFIDENCE = 0.9
MOST_FALSE_WASTE = 0.1
"""At most this share of the candidates called waste are expected to be merely unlucky."""

_WORD = r"[\pL\pM\pN]+(?:['’&.][\pL\pM\pN]+)*\+*"


def totals(terms: pl.DataFrame, *by: str, extra: tuple[pl.Expr, ...] = ()) -> pl.DataFrame:
    """The measures of each group of terms, costliest first."""
    sums = [pl.col(name).first() if terms[name].has_nulls() else pl.col(name).sum() for name in MEASURES]
    added = pl.lit(None, pl.Int64) if terms["added"].has_nulls() else pl.col("added").sum().cast(pl.Int64)
    table = terms.group_by(*by).agg(*sums, *extra, terms=pl.len().cast(pl.Int64), added_terms=added)
    table = table.select(*by, "terms", "added_terms", pl.exclude(*by, "terms", "added_terms"))
    return costliest_first(table.with_columns(pl.col("cost", "conversions").round(6)), by[0])


def costliest_first(table: pl.DataFrame, name: str) -> pl.DataFrame:
    return table.sort("cost", "impressions", name, descending=[True, True, False])


def words_of(texts: pl.Expr) -> pl.Expr:
    """As typed, since a negative keyword blocks no other form of its word."""
    return texts.str.to_lowercase().str.extract_all(_WORD)


def by_word(terms: pl.DataFrame) -> pl.DataFrame:
    """A term counts once for each word in it, so the rows add up to more than the report."""
    words = terms.with_columns(word=words_of(pl.col("term")).list.unique()).explode("word")
    return totals(words.drop_nulls("word"), "word")


def with_costs_per_conversion(table: pl.DataFrame) -> pl.DataFrame:
    """Add `cpa` and its exact Poisson interval. A null means that there is no bound: nothing converted."""
    cost, conversions = (table[name].to_numpy().astype(float) for name in ("cost", "conversions"))
    tail = (1 - CONFIDENCE) / 2
    distinct, at = np.unique(conversions, return_inverse=True)
    fewest, most = special.gammaincinv(distinct, tail)[at], special.gammaincinv(distinct + 1, 1 - tail)[at]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        costs = {"cpa": cost / conversions, "cpa_low": cost / most, "cpa_high": cost / fewest}
    # Attribution hands out fractions of a conversion, and a small one bounds nothing.
    costs["cpa_high"][conversions < 1] = np.nan
    return table.with_columns(
        pl.Series(name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True).round(2)
        for name, values in costs.items()
    )


def judged(candidates: pl.DataFrame, target: float) -> pl.DataFrame:
    """The candidates that cost at least one conversion's worth more than they earned, with a verdict.

    `luck` is the chance of converting this little while truly meeting the target. Among hundreds of
    candidates some are bound to be unlucky, so `waste` holds the false discovery rate down.
    """
    tested = candidates.filter(pl.col("cost") >= target)
    due, conversions = tested["cost"].to_numpy() / target, tested["conversions"].to_numpy()
    luck = special.gammaincc(conversions + 1, due)
    # A candidate too small to look bad even without a conversion is no test, and does not raise the bar.
    testable = np.exp(-due) <= (1 - CONFIDENCE) / 2
    waste = np.zeros(len(tested), bool)
    waste[testable] = false_discovery_rates(luck[testable], int(testable.sum())) <= MOST_FALSE_WASTE
    table = with_costs_per_conversion(tested).with_columns(
        excess=(pl.col("cost") - target * pl.col("conversions")).round(2),
        luck=pl.Series(luck).round(6),
        waste=pl.Series(waste & (luck <= (1 - CONFIDENCE) / 2)),
    )
    return table.filter(pl.col("excess") >= target)

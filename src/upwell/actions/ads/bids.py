"""The tables of `upwell bids`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from upwell.actions.ads import spending
from upwell.actions.ads.bidding import Bidding, EarlySeries
from upwell.actions.ads.report import MEASURES, Report
from upwell.clock import DAY, to_datetime
from upwell.errors import UpwellError
from upwell.feedback import note

_EXAMPLES = 5


@dataclass(frozen=True)
class Bids:
    report: Report
    language: str
    earlier: Report | None = None
    target_cpa: float | None = None
    early_series: EarlySeries | None = None

    def summary(self) -> pl.DataFrame:
        """One row: what the listed terms cost and earned, and what Google withheld."""
        report, withheld = self.report, self.report.withheld
        listed = spending.totals(report.terms.with_columns(all=True), "all").drop("all")
        spent = (listed["cost"][0] or 0) + (withheld["cost"] or 0)
        days = [to_datetime(report.days[end] * DAY).date() if report.days else None for end in (0, -1)]
        return listed.select(
            pl.lit(days[0], pl.Date).alias("first_day"),
            pl.lit(days[1], pl.Date).alias("last_day"),
            pl.lit(report.currency, pl.String).alias("currency"),
            pl.all(),
            target_cpa=pl.lit(self.target, pl.Float64).round(2),
            withheld_cost=pl.lit(withheld["cost"], pl.Float64),
            withheld_share=pl.lit(withheld["cost"], pl.Float64).truediv(spent or None).round(4),
            withheld_clicks=pl.lit(withheld["clicks"], pl.Int64),
            withheld_conversions=pl.lit(withheld["conversions"], pl.Float64),
        )

    def topics(self) -> pl.DataFrame:
        examples = pl.col("term").head(_EXAMPLES).alias("queries")
        table = spending.totals(self._bidding.terms, "topic_id", "label", extra=(pl.col("biddedness").max(), examples))
        return spending.with_costs_per_conversion(table).select(pl.exclude("queries"), "queries")

    def words(self) -> pl.DataFrame:
        return spending.with_costs_per_conversion(spending.by_word(self.report.terms))

    def terms(self) -> pl.DataFrame:
        columns = ("term", "topic_id", "label", "added", "excluded", *MEASURES, "biddedness")
        return spending.with_costs_per_conversion(self._bidding.terms.select(columns))

    def converting(self) -> pl.DataFrame:
        """Terms that converted, of which no close variant is bid on, and that nobody has excluded."""
        self.report.require("conversions", "says which terms converted")
        self.report.require("added", "says which terms are bid on")
        terms = self.report.not_bid(self.language).filter(pl.col("conversions") > 0).select("term", *MEASURES)
        table = spending.with_costs_per_conversion(terms)
        return table.sort("conversions", "cost", "term", descending=[True, False, False])

    def negatives(self) -> pl.DataFrame:
        """Costly terms and words. A word of the account's own keywords would block them, so it is no candidate."""
        report = self.report
        for column in ("cost", "conversions"):
            report.require(column, "tells waste from return")
        if self.target is None:
            raise UpwellError(f"Nothing in {report.name} converted; say what a conversion is worth with --target-cpa.")
        open_terms = report.terms.filter(~pl.col("excluded"))
        bid = pl.concat([report.terms.filter("added")["term"], report.keywords])
        own = pl.select(spending.words_of(pl.lit(bid)).explode().drop_nulls()).to_series()
        words = spending.by_word(open_terms).filter(pl.col("terms") > 1, ~pl.col("word").is_in(own.implode()))
        candidates = [
            open_terms.select(negative="term", kind=pl.lit("term"), added="added", terms=1).hstack(
                open_terms[MEASURES]
            ),
            words.select(negative="word", kind=pl.lit("word"), added=False, terms="terms").hstack(words[MEASURES]),
        ]
        table = spending.judged(pl.concat(candidates, how="vertical_relaxed"), self.target)
        return table.sort("waste", "excess", "negative", "kind", descending=[True, True, False, False])

    def next(self) -> pl.DataFrame:
        return self._bidding.next()

    def models(self) -> pl.DataFrame:
        return self._bidding.models()

    def scored(self, topics: pl.DataFrame) -> pl.DataFrame:
        return self._bidding.rising(topics)

    @cached_property
    def target(self) -> float | None:
        """The cost per conversion to judge by: the one given, or else that of the listed terms."""
        cost, conversions = (float(self.report.terms[name].sum()) for name in ("cost", "conversions"))
        return self.target_cpa or (cost / conversions if cost and conversions else None)

    @cached_property
    def _bidding(self) -> Bidding:
        return Bidding(self.report, self.language, self.earlier, self.early_series)


def in_date_order(reports: Sequence[Report]) -> Sequence[Report]:
    if not 1 <= len(reports) <= 2:
        raise UpwellError("Name one search-terms report, or two of different dates.")
    first, last = reports[0], reports[-1]
    if first is last:
        return reports
    if not first.days or not last.days:
        note(f"A report has no dates, so the one named first, {first.name}, is taken as the earlier.")
        return reports
    if first.days.stop == last.days.stop:
        raise UpwellError(f"{first.name} and {last.name} end on the same day; name an earlier and a later report.")
    return reports if first.days.stop < last.days.stop else [last, first]

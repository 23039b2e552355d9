"""The tables of `upwell bids`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from upwell.actions.ads import spending
from upwell.actions.ads.biddedness import Examples, Features, TooFewExamplesError, count_features, text_features
from upwell.actions.ads.report import MEASURES, Report
from upwell.arrays import Array
from upwell.clock import DAY, to_datetime
from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.grouping.cluster import cluster
from upwell.text.keys import fingerprints

EarlySeries = Callable[[pl.Series, int | None], pl.DataFrame]
"""The early series of some keys, from the searches before a time."""

_EXAMPLES = 5
_AUC = {"task": pl.String, "model": pl.String, "auc": pl.Float64, "terms": pl.Int64, "positives": pl.Int64}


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
        table = spending.totals(self._scored, "topic_id", "label", extra=(pl.col("biddedness").max(), examples))
        return spending.with_costs_per_conversion(table).select(pl.exclude("queries"), "queries")

    def words(self) -> pl.DataFrame:
        return spending.with_costs_per_conversion(spending.by_word(self.report.terms))

    def terms(self) -> pl.DataFrame:
        columns = ("term", "topic_id", "label", "added", "excluded", *MEASURES, "biddedness")
        return spending.with_costs_per_conversion(self._scored.select(columns))

    def converting(self) -> pl.DataFrame:
        """Terms that converted, of which no close variant is bid on, and that nobody has excluded."""
        self.report.require("conversions", "says which terms converted")
        self.report.require("added", "says which terms are bid on")
        terms = self._not_bid(self.report).filter(pl.col("conversions") > 0).select("term", *MEASURES)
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
        """The terms not yet bid on, by the chance that they become added as terms did between two reports."""
        if self.earlier is None:
            raise UpwellError("To predict which terms get added, name two reports of different dates.")
        terms, (examples, _) = self._not_bid(self.report), self._transitions
        features = self._features(self.earlier, terms, self._end(self.report))
        chances = pl.Series(examples.predict(list(examples.features), features)).round(4)
        table = terms.select("term", *MEASURES, chance=chances)
        return table.sort("chance", "term", descending=[True, False])

    def models(self) -> pl.DataFrame:
        """The AUC of each model on topics that it did not see, beside ranking by volume alone."""
        tasks = {"added": (self._examples, self._grouped)}
        if self.earlier is not None:
            tasks["becomes added"] = self._transitions
        rows = []
        for task, (examples, terms) in tasks.items():
            blocks = list(examples.features)
            scores = {" + ".join(blocks[:size]): examples.held_out(blocks[:size]) for size in range(1, len(blocks) + 1)}
            if volume := _volumes(terms):
                scores = {"volume only": terms[volume[0]].to_numpy()} | scores
            sizes = len(terms), int(examples.labels.sum())
            rows += [(task, model, examples.auc(values), *sizes) for model, values in scores.items()]
        return pl.DataFrame(rows, _AUC, orient="row")

    def scored(self, topics: pl.DataFrame) -> pl.DataFrame:
        """A workspace's topics, by the highest chance that one of their queries is bid on."""
        queries = topics.select("topic_id", term="queries").explode("term").drop_nulls()
        queries = queries.with_columns(
            pl.col("term").str.to_lowercase(), key=fingerprints(queries["term"], self.language)
        )
        blocks = [name for name in self._examples.features if name != "volume"]
        chances = self._examples.predict(blocks, self._features(self.report, queries, None))
        best = (
            queries.with_columns(chance=chances)
            .group_by("topic_id")
            .agg(
                biddedness=pl.col("chance").max().round(4),
                likeliest=pl.col("term").get(pl.col("chance").arg_max()),
                already_bid=pl.col("key").is_in(self.report.bid_keys(self.language).implode()).any(),
            )
        )
        shown = topics.select("topic_id", "kind", "label", "searches", "significant", "^forecast_.*$")
        table = shown.join(best, on="topic_id", how="left", maintain_order="left")
        return table.sort("biddedness", descending=True, nulls_last=True, maintain_order=True)

    @cached_property
    def target(self) -> float | None:
        """The cost per conversion to judge by: the one given, or else that of the listed terms."""
        cost, conversions = (float(self.report.terms[name].sum()) for name in ("cost", "conversions"))
        return self.target_cpa or (cost / conversions if cost and conversions else None)

    @cached_property
    def _grouped(self) -> pl.DataFrame:
        return self._with_topics(spending.costliest_first(self.report.terms, "term"))

    @cached_property
    def _scored(self) -> pl.DataFrame:
        chances: Array = np.full(len(self._grouped), np.nan)
        try:
            if self.report.has("added"):
                chances = self._examples.held_out(list(self._examples.features))
        except TooFewExamplesError as error:
            note(f"No biddedness. {error}")
        return self._grouped.with_columns(biddedness=pl.Series(chances, nan_to_null=True).round(4))

    @cached_property
    def _examples(self) -> Examples:
        self.report.require("added", "biddedness is learned from")
        terms = self._grouped
        features = self._features(self.report, terms, None)
        if "series" in features:
            seen = features["series"][:, -1].count_nonzero()
            note(f"The workspace has the early series of {seen:,} of the report's {len(terms):,} terms.")
        return Examples(features, terms["added"].to_numpy(), terms["topic_id"].rank("dense").to_numpy())

    @cached_property
    def _transitions(self) -> tuple[Examples, pl.DataFrame]:
        """Terms not bid on in the earlier report, as they were known then, labelled by the later one."""
        assert self.earlier is not None
        for report in (self.earlier, self.report):
            report.require("added", "says which terms are bid on")
        later = self.report.terms.select("term", label_later="added")
        # A term that the later report does not list has no known status.
        terms = self._with_topics(self._not_bid(self.earlier).join(later, on="term", maintain_order="left"))
        features = self._features(self.earlier, terms, self._end(self.earlier))
        return Examples(features, terms["label_later"].to_numpy(), terms["topic_id"].rank("dense").to_numpy()), terms

    def _features(self, known: Report, terms: pl.DataFrame, before: int | None) -> Features:
        features = {"text": text_features(known.terms["term"], terms["term"])}
        if self.early_series is not None:
            features["series"] = count_features(self.early_series(terms["key"], before))
        if volumes := [name for name in _volumes(terms) if self.report.has(name) and known.has(name)]:
            features["volume"] = count_features(terms.select(volumes))
        return features

    def _with_topics(self, terms: pl.DataFrame) -> pl.DataFrame:
        return terms.hstack(cluster(terms["term"], language=self.language).drop("query"))

    def _not_bid(self, report: Report) -> pl.DataFrame:
        return report.terms.remove(pl.col("excluded") | pl.col("key").is_in(report.bid_keys(self.language).implode()))

    @staticmethod
    def _end(report: Report) -> int | None:
        return report.days.stop * DAY if report.days else None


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


def _volumes(terms: pl.DataFrame) -> list[str]:
    return [name for name in ("impressions", "clicks") if name in terms.columns and not terms[name].has_nulls()]

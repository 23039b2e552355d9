"""Learns from an account's reports what it bids on, and applies that to terms and topics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from upwell.actions.ads import spending
from upwell.actions.ads.biddedness import Examples, Features, TooFewExamplesError, count_features, text_features
from upwell.actions.ads.report import MEASURES, Report
from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.grouping.cluster import cluster
from upwell.text.keys import fingerprints

EarlySeries = Callable[[pl.Series, int | None], pl.DataFrame]
"""The early series of some keys, from the searches before a time."""

_AUC = {"task": pl.String, "model": pl.String, "auc": pl.Float64, "terms": pl.Int64, "positives": pl.Int64}


@dataclass(frozen=True)
class Bidding:
    report: Report
    language: str
    earlier: Report | None
    early_series: EarlySeries | None

    def next(self) -> pl.DataFrame:
        """The terms not yet bid on, by the chance that they become added as terms did between two reports."""
        if self.earlier is None:
            raise UpwellError("To predict which terms get added, name two reports of different dates.")
        terms, (examples, _) = self.report.not_bid(self.language), self._transitions
        features = self._features(self.earlier, terms, self.report.end)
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

    def rising(self, topics: pl.DataFrame) -> pl.DataFrame:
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
    def _grouped(self) -> pl.DataFrame:
        return self._with_topics(spending.costliest_first(self.report.terms, "term"))

    @cached_property
    def terms(self) -> pl.DataFrame:
        """The report's terms with their topics, and their `biddedness` where it can be learned."""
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
        terms = self._with_topics(self.earlier.not_bid(self.language).join(later, on="term", maintain_order="left"))
        features = self._features(self.earlier, terms, self.earlier.end)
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


def _volumes(terms: pl.DataFrame) -> list[str]:
    return [name for name in ("impressions", "clicks") if name in terms.columns and not terms[name].has_nulls()]

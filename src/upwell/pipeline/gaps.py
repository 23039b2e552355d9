"""Gathers the evidence of how well each rising topic is answered."""

import numpy as np
import polars as pl

from upwell.actions.gaps import failures, results
from upwell.actions.gaps.ranking import rank
from upwell.actions.gaps.results import Judges
from upwell.arrays import Array
from upwell.clock import DAY
from upwell.feedback import note, warn
from upwell.logs.noise import Cleaned
from upwell.numbering import Numbering
from upwell.pipeline.topics import Analysis, Listing, ranked
from upwell.text.keys import fingerprints
from upwell.text.personal import MASKED
from upwell.topics import labels
from upwell.topics.request import LIVE_KINDS, main_horizon

_JUDGED_DAYS = 7
_MOST_ASKED, _QUERIES_ASKED, _ORDINARY_TOPICS = 50, 3, 20


def gaps(analysis: Analysis, judges: Judges) -> pl.DataFrame:
    analysis.view.require_warmed_up()
    listing = analysis.listing(analysis.kinds.filter(pl.col("kind").is_in(LIVE_KINDS)))
    table, blind = gaps_of(analysis, listing, analysis.finished(listing), judges)
    if blind:
        others = judges.searcher or judges.model
        advice = "" if others else " --engine, --relevance or --catalog can judge topics without it."
        (note if others else warn)(f"This log cannot show which searches failed: {blind}.{advice}")
    return table


def gaps_of(
    analysis: Analysis, listing: Listing, topics: pl.DataFrame, judges: Judges
) -> tuple[pl.DataFrame, str | None]:
    """The gaps among a listing's finished topics, and why the log shows no failure if it cannot."""
    tallies, size = _tallies(analysis, listing.rows), len(topics)
    if not (blind := failures.why_blind(tallies)):
        distinct = ((listing.table["users"] + listing.table["anonymous"]) / listing.table["searches"]).fill_nan(1)
        topics = topics.hstack(failures.failure_rates(tallies, distinct))
    if judges.searcher is not None:
        found = judges.ask_engine(_queries_to_ask(analysis, listing, topics))
        topics = topics.hstack(results.engine_rates(found, size))
        if "none_relevant" in found.columns and judges.candidates is None:
            topics = topics.hstack(results.rates(found.rename({"none_relevant": "rate"}), size, "model"))
    if judges.candidates is not None:
        topics = topics.hstack(results.rates(_placed(analysis, listing, judges.score_candidates()), size, "model"))
    return rank(ranked(topics), main_horizon(topics.columns)), blind


def _tallies(analysis: Analysis, rows: Array) -> pl.DataFrame:
    view, since = analysis.view, analysis.timeline.before(_JUDGED_DAYS)
    wanted = Numbering()
    wanted.add(analysis.timeline.keys[rows >= 0])
    places = np.append(rows[rows >= 0], failures.OTHERS).astype(np.int64)

    def tally(cleaned: Cleaned) -> pl.DataFrame:
        searches = cleaned.searches.filter(pl.col("time") >= since)
        searches = searches.with_columns(row=places[wanted.find(searches["key"].to_numpy())])
        return failures.tally(searches, view.period.counted)

    spans = view.spans(min(since // DAY, view.days[-1].day))
    return pl.concat(view.each_span(tally, "Judging searches", spans, failures.OUTCOME_COLUMNS))


def _queries_to_ask(analysis: Analysis, listing: Listing, topics: pl.DataFrame) -> pl.DataFrame:
    """The top queries of the most important topics and, in later rows, of ordinary ones to compare with."""
    timeline = analysis.timeline
    important = ranked(topics.with_columns(row=listing.table["row"]))["row"].head(_MOST_ASKED)
    people = timeline.sums("people", min(timeline.periods, _JUDGED_DAYS))
    people[listing.table["topic"].to_numpy()] = 0
    largest = np.argsort(-people, kind="stable")[:_ORDINARY_TOPICS]
    ordinary = analysis.listing(analysis.unclassified(largest[people[largest] > 0], "ordinary"))
    searches = [
        listing.recent.searches.filter(pl.col("row").is_in(important.implode())),
        ordinary.recent.searches.with_columns(pl.col("row") + len(topics)),
    ]
    typed = labels.phrasings(pl.concat(searches, how="diagonal").with_columns(recent="count"), analysis.show_rare)
    most = pl.when(pl.col("row") < len(topics)).then(_QUERIES_ASKED).otherwise(1)
    # Nobody typed a mask, so what the engine finds for one says nothing.
    typed = typed.filter("shared", ~pl.col("query").str.contains(MASKED))
    return typed.filter(pl.int_range(pl.len()).over("row") < most).select("row", "query", "searches")


def _placed(analysis: Analysis, listing: Listing, scored: pl.DataFrame) -> pl.DataFrame:
    """Each scored query's `row`, `searches` and `rate`."""
    keys = fingerprints(scored["query"], analysis.view.manifest.language)
    members = listing.recent.searches.group_by("row", "number").agg(searches=pl.col("count").sum())
    members = members.with_columns(key=analysis.timeline.keys[members["number"].to_numpy()])
    placed = scored.select(rate="none_relevant", key=keys).join(members, on="key", how="left")
    if placed["row"].null_count() == len(placed):
        warn("No query among the candidates is in a rising topic; their query column must hold the words typed.")
    return placed.with_columns(pl.col("row").fill_null(failures.OTHERS), pl.col("searches").fill_null(1))

"""One topic in detail."""

import re

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.errors import UpwellError
from upwell.pipeline.novelty import keys_series
from upwell.pipeline.recent import recent_searches
from upwell.pipeline.topics import Analysis
from upwell.text.keys import fingerprints, topic_ids
from upwell.topics import labels
from upwell.topics.timeline import Timeline


def resolve(analysis: Analysis, name: str) -> int:
    """The number of the topic that has a key with this fingerprint, or this query."""
    analysis.view.require_searches()
    as_query = topic_ids(fingerprints(pl.Series([name]), analysis.view.manifest.language))[0]
    ids = [name, as_query] if re.fullmatch("[0-9a-fA-F]{16}", name) else [as_query]
    for topic in analysis.timeline.topics_of_ids(ids):
        if topic >= 0:
            return int(topic)
    raise UpwellError(f"No topic has the id or query {name!r}; `upwell topics` lists ids.")


def topic_series(analysis: Analysis, name: str, step: int, span: int | None) -> pl.DataFrame:
    members = analysis.timeline.topics == resolve(analysis, name)
    return keys_series(analysis.view, pl.Series(analysis.timeline.keys[members]), step, span)


def members(analysis: Analysis, name: str) -> pl.DataFrame:
    """A row for each key of a topic that may be shown, most searched first, and one that sums up the others."""
    topic, timeline = resolve(analysis, name), analysis.timeline
    numbers = np.flatnonzero(timeline.topics == topic)
    since = max(int(timeline.first_seen[topic]), analysis.view.detailed_from * DAY)
    searches = recent_searches(analysis.view, timeline, numbers, since).searches
    phrased = labels.phrasings(searches.with_columns(row="number", recent="count"), analysis.show_rare)
    texts = phrased.filter("shared").unique("row", keep="first").select("query", number="row")
    shown = searches.drop("query").join(texts, on="number", how="left")
    shown = shown.with_columns(number=pl.when(pl.col("query").is_not_null()).then("number"))
    table = shown.group_by("number", "query").agg(
        searches=pl.col("count").sum(),
        users=pl.when(bool(timeline.site["users"].sum())).then(
            pl.col("user").replace(0, None).drop_nulls().n_unique().cast(pl.Int64)
        ),
        first_seen=pl.col("time").min(),
    )
    table = table.join(_reasons(timeline, numbers), on="number", how="left")
    table = table.join(texts.select(via="number", matched="query"), on="via", how="left")
    hidden = f"({len(numbers) - len(texts):,} too rare to show)"
    return table.sort(pl.col("query").is_null(), -pl.col("searches"), "query").select(
        pl.lit(f"{timeline.keys[topic]:016x}").alias("topic_id"),
        pl.col("query").fill_null(hidden),
        "searches", "users", "first_seen", "reason",
        matched=pl.when(pl.col("via") != pl.col("number")).then(pl.col("matched").fill_null(labels.UNLABELLED)),
    )  # fmt: skip


def _reasons(timeline: Timeline, numbers: Array) -> pl.DataFrame:
    """Why each key is a member. One that grouping alone would not have put with the earliest was named by a person."""
    latest = timeline.latest_changes(numbers)
    via = timeline.via[numbers]
    moved = (latest["via"].to_numpy() != via) | ((via == numbers) & (latest["topic"] != latest["topic"][0]).to_numpy())
    reason = pl.when(pl.Series(moved)).then(pl.lit("named in upwell.toml")).otherwise(pl.col("reason").cast(pl.String))
    return latest.select("number", via=via, reason=reason)

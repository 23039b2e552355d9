"""Decides which of a workspace's topics are due an alert."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from upwell.actions.alerts.alert import Alert, compose, is_due, last_alert
from upwell.actions.alerts.rules import Rules
from upwell.arrays import Array
from upwell.pipeline.live import Live
from upwell.pipeline.view import View
from upwell.topics.kinds import FALSE_DISCOVERY_RATE
from upwell.topics.request import Request, main_horizon
from upwell.topics.timeline import Timeline

_STILL_SEARCHED_DAYS = 3
_SECOND_LOOK_AT = 1.1
"""A topic that was passed over is looked at again once it is this many times larger."""


class Lookout:
    """Watches all searches, or one segment's. Daily totals pick the suspects, and single searches settle them."""

    def __init__(self) -> None:
        self._live: Live | None = None
        self._passed_over: dict[int, float] = {}

    def look(self, view: View, request: Request, rules: Rules, earlier: Sequence[Alert]) -> Iterator[Alert]:
        before = self._live and self._live.analysis.view
        if self._live is None or self._live.analysis.view.settings != view.settings:
            self._live = Live(view, request)
        else:
            self._live.update(view)
        analysis, segment = self._live.analysis, ",".join(map("=".join, view.settings.segments))
        if not before or (before.settings, before.days[-1].day) != (view.settings, view.days[-1].day):
            self._passed_over.clear()
        timeline = analysis.timeline
        alerted = _by_topic(timeline, [alert for alert in earlier if alert.segment == segment])
        suspects = self._suspects(self._live.kinds, timeline, rules, alerted)
        if suspects.is_empty():
            return
        listing = analysis.listing(suspects)
        fresh = (pl.col("last_seen") >= timeline.before(_STILL_SEARCHED_DAYS)) | (pl.col("kind") == "falling")
        listing = listing.only(pl.col("significant") & ~pl.col("bursty") & fresh)
        if listing.table.is_empty():
            return
        topics = analysis.finished(listing).with_columns(topic=listing.table["topic"])
        horizon = main_horizon(topics.columns)
        for topic in rules.choose(topics, horizon, view.manifest.language).sort("stake", descending=True).to_dicts():
            last = last_alert(alerted[topic["topic"]], topic["kind"], timeline.now, timeline.period.days)
            if is_due(last, topic["last_7d"], rules.again_at):
                yield compose(
                    topic,
                    horizon=horizon,
                    now=timeline.now,
                    segment=segment,
                    last=last,
                    occasion=len(alerted[topic["topic"]]),
                    salt=view.manifest.salt,
                )

    def warm_up(self) -> None:
        """Read and fit what an alert needs now, so that the first one does not wait for it."""
        if self._live is not None:
            analysis = self._live.analysis
            largest = np.argmax(analysis.timeline.sums("people", 1), keepdims=True)
            analysis.finished(analysis.listing(analysis.unclassified(largest, "surging")))

    def _suspects(
        self, kinds: pl.DataFrame, timeline: Timeline, rules: Rules, alerted: dict[int, list[Alert]]
    ) -> pl.DataFrame:
        kinds = kinds.filter(pl.col("chance") <= FALSE_DISCOVERY_RATE, pl.col("kind").is_in(rules.kinds))
        if kinds.is_empty():
            return kinds
        sizes, due = _at_most_last_week(timeline, kinds["topic"].to_numpy()), []
        for (topic, kind), size in zip(kinds.select("topic", "kind").rows(), sizes.tolist(), strict=True):
            last, key = (last_alert(alerted[topic], kind, timeline.now, timeline.period.days), timeline.keys[topic])
            grown = size > _SECOND_LOOK_AT * self._passed_over.get(int(key), -1)
            due.append(grown and is_due(last, size, rules.again_at))
            if due[-1]:
                self._passed_over[int(key)] = size
        return kinds.filter(due)


def _at_most_last_week(timeline: Timeline, topics: Array) -> Array:
    periods = min(timeline.periods, max(1, 7 // timeline.period.days) + (timeline.elapsed < 1))
    return np.asarray(timeline.counts("searches", timeline.rows_of(topics), len(topics), periods).sum(axis=1))


def _by_topic(timeline: Timeline, alerts: Sequence[Alert]) -> defaultdict[int, list[Alert]]:
    """Earlier alerts by the topic that their id resolves to now, so that a merge raises no second alert."""
    grouped = defaultdict[int, list[Alert]](list)
    topics = timeline.topics_of_ids([alert.topic_id for alert in alerts])
    for topic, alert in zip(topics.tolist(), alerts, strict=True):
        grouped[topic].append(alert)
    return grouped

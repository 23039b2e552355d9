"""Decides which topics are new, surging or falling, and how far chance explains each."""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.topics.surges import Shift, SurgeTest, baseline_periods, windows_tried
from upwell.topics.timeline import Timeline
from upwell.topics.traffic import ordinary_traffic

NEW_FOR_DAYS = 28
FALSE_DISCOVERY_RATE = 0.05

_WORTH_LISTING = 0.002
"""An older topic this unlikely is listed even where, among so many topics, it is not significant."""
_HALF_LIFE_DAYS = 3


def classify(timeline: Timeline) -> pl.DataFrame:
    """A row for each topic with a kind.

    `topic, kind`; `chance`, the share of false alarms among topics with evidence this strong; `significant`;
    `observed` and `expected` people in the last `window` periods; and `stake`, the people a period beyond the usual.
    """
    step = timeline.period.days
    last = min(timeline.periods, baseline_periods(step) + windows_tried(step)[-1] + 1)
    site = timeline.site.tail(last)
    topics = np.flatnonzero(timeline.sums("people", last) >= 2)
    people = timeline.counts("people", timeline.rows_of(topics), len(topics), last)
    if not site["people"].sum():
        topics, people, site = topics[:0], people[:0], site.with_columns(people=1)
    unit = _searches_in_a_visit(timeline, people)
    traffic = ordinary_traffic(people / unit, site["people"].to_numpy() / unit)
    test = SurgeTest(people / unit, traffic, _unlisted(site) / unit, step, timeline.elapsed)
    rise, fall = test.rises(), test.falls()

    first_seen, novel = timeline.first_seen[topics], timeline.novel[topics]
    is_new = novel & (first_seen >= timeline.before(NEW_FOR_DAYS))
    arrival = _chance_of_late_arrival(timeline, first_seen, test, unit)
    rising = np.where(is_new, np.minimum(1, 2 * np.minimum(arrival, rise.chance)), rise.chance)
    rise_rate, fall_rate = _false_discovery_rates(rising), _false_discovery_rates(fall.chance)

    pace, usual = _recent_pace(test, rise), _recent_pace(test, fall)
    young = novel & (first_seen >= timeline.before(NEW_FOR_DAYS, 2))
    surging = _worth_listing(rise, rise_rate) & (pace[0] > 1.25 * pace[1]) | young & _still_growing(test)
    falling = _worth_listing(fall, fall_rate) & (usual[0] < 0.8 * usual[1])
    # A topic can be above last month and below last week; the shorter window tells what is happening now.
    falling &= ~is_new & (~surging | (fall.window < rise.window))
    shift = Shift(*np.where(falling, fall, rise))
    chance = np.where(falling, fall_rate, rise_rate)
    table = {
        "topic": topics,
        "kind": np.select([is_new, falling, surging], ["new", "falling", "surging"], ""),
        "chance": chance,
        "significant": chance <= FALSE_DISCOVERY_RATE,
        "observed": shift.observed * unit,
        "expected": shift.expected * unit,
        "window": shift.window.astype(np.int64),
        "stake": np.where(falling, usual[1] - usual[0], pace[0] - pace[1] * ~is_new) * unit,
    }
    return pl.DataFrame(table, schema_overrides={"kind": pl.String}).filter(pl.col("kind") != "")


def _searches_in_a_visit(timeline: Timeline, people: Array) -> float:
    """Without user ids, searches come in clumps: one person tries again, or a top list repeats an entry.

    The usual size of a rare topic's appearance measures that, so that a clump counts as one piece of evidence.
    """
    site = timeline.site
    rare = people[(people > 0).sum(axis=1) <= 3]
    if 2 * site["users"].sum() > site["people"].sum() or len(rare) < 20:
        return 1.0
    return max(1.0, float(np.median(rare[rare > 0])))


def _unlisted(site: pl.DataFrame) -> Array:
    """Any real period of many keys has some searched once. If it has none, it lists only the top."""
    return np.where(site["keys"] >= 20, np.maximum(site["least"].to_numpy() - 1, 0), 0)


def _chance_of_late_arrival(timeline: Timeline, first_seen: Array, test: SurgeTest, unit: float) -> Array:
    """The chance that an old topic's every search would fall in the traffic since it was first seen."""
    people, level = timeline.site["people"].to_numpy(), test.traffic.level
    remembered = timeline.history_keys * people.sum() / len(timeline.keys)
    earlier = (people[: -len(level)].sum() + remembered) / unit
    since = np.cumsum(level[::-1])[::-1]
    first = np.clip(timeline.period_of(first_seen) - (timeline.periods - len(level)), 0, len(level) - 1)
    return np.asarray((since[first] / (since[0] + earlier)) ** test.counts.sum(axis=1))


def _false_discovery_rates(chances: Array) -> Array:
    """Benjamini and Hochberg's adjusted p-values."""
    order = np.argsort(chances)[::-1]
    rates = np.empty(len(chances))
    rates[order] = np.minimum.accumulate(chances[order] * len(chances) / np.arange(len(chances), 0, -1))
    return rates


def _worth_listing(shift: Shift, rates: Array) -> Array:
    return (rates <= FALSE_DISCOVERY_RATE) | (shift.chance <= _WORTH_LISTING)


def _recent_pace(test: SurgeTest, shift: Shift) -> tuple[Array, Array]:
    """People a period now, and what the usual share would bring: means that weigh the latest periods most."""
    level = test.traffic.level
    ages = np.arange(len(level))[::-1]
    weights = 0.5 ** (ages * (1 / _HALF_LIFE_DAYS if test.period_days == 1 else 1.5))
    weights /= weights.sum() - (1 - test.elapsed) * weights[-1]
    exposure = np.concatenate([[np.inf], np.cumsum(level[::-1])])[shift.window.astype(np.int64)]
    return test.counts @ weights, shift.expected / exposure * (level @ weights)


def _still_growing(test: SurgeTest) -> Array:
    week = 7 + (test.elapsed < 1) if test.period_days == 1 else 1
    now, then = slice(-week, None), slice(-2 * week, -week)
    counts, level = test.counts[:, now].sum(axis=1), test.traffic.level
    before = test.counts[:, then].sum(axis=1) * level[now].sum() / max(level[then].sum(), 1e-9)
    return np.asarray((counts >= 5) & (counts > before + np.sqrt(counts + before)))

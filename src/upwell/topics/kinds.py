"""Decides which topics are new, surging or falling, and how far chance explains each."""

from bisect import bisect_left

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.discoveries import false_discovery_rates
from upwell.parallel import in_order
from upwell.topics.surges import Shift, SurgeTest, baseline_periods, windows_tried
from upwell.topics.timeline import Timeline
from upwell.topics.traffic import MOST_STEADY, ordinary_traffic

NEW_FOR_DAYS = 28
FALSE_DISCOVERY_RATE = 0.05

_WORTH_LISTING = 0.002
"""An older topic this unlikely is listed even where, among so many topics, it is not significant."""
_HALF_LIFE_DAYS = 3
_LEAST_TO_SURGE, _LEAST_TO_FALL = 3, 10
_ENOUGH_WITNESSES = 10
_NEVER_TWICE = (0.7, 0.9)
_TOPICS_AT_ONCE = 50_000


def classify(timeline: Timeline, suspects: Array | None = None) -> pl.DataFrame:
    """A row for each topic with a kind; given `suspects`, only for those topics and the largest.

    `topic, kind`; `p_value`, and `chance`, the share of false alarms among topics with evidence this strong;
    `observed` and `expected` people in the stretch that is the evidence, which begins at `evidence_from`; and
    `stake`, the people a period beyond the usual.
    """
    step = timeline.period.days
    widest = windows_tried(step)[-1] + 1
    last = min(timeline.periods, baseline_periods(step) + widest)
    site, totals = timeline.site.tail(last), timeline.sums("people", last)
    is_new = timeline.novel & (timeline.first_seen >= timeline.before(NEW_FOR_DAYS))
    # Topics too small to show anything are not worked through, but count among those tested.
    telling = (totals >= _LEAST_TO_FALL) | (timeline.sums("people", min(last, widest)) >= _LEAST_TO_SURGE)
    topics, tested = np.flatnonzero(telling | (is_new & (totals >= 2))), int((totals >= 2).sum())
    if suspects is not None:
        # The largest topics are needed in any case, as they tell how busy the site was.
        largest = topics[np.argsort(-totals[topics], kind="stable")[: 2 * MOST_STEADY]]
        topics = topics[np.isin(topics, np.concatenate([suspects, largest]))]
    del totals, telling
    rows_of_keys = timeline.rows_of(topics)
    people = timeline.counts("people", rows_of_keys, len(topics), last)
    debuts = _debuts(timeline, rows_of_keys, people.shape)
    unit = _searches_in_a_clump(timeline, people)
    people /= unit
    traffic = ordinary_traffic(people, np.maximum(site["people"].to_numpy(), not len(topics)) / unit)

    def weigh(start: int) -> pl.DataFrame:
        rows = slice(start, start + _TOPICS_AT_ONCE)
        test = SurgeTest(people[rows], debuts[rows] / unit, traffic, _unlisted(site) / unit, step, timeline.elapsed)
        return _evidence(timeline, topics[rows], is_new[topics[rows]], test, unit)

    evidence = pl.concat(in_order(weigh, range(0, max(1, len(topics)), _TOPICS_AT_ONCE)))
    return _decide(evidence, tested)


def _evidence(timeline: Timeline, topics: Array, is_new: Array, test: SurgeTest, unit: float) -> pl.DataFrame:
    """For each topic, the case that it is rising and the case that it is falling."""

    def case(shift: Shift, sign: int) -> pl.Series:
        pace, usual = _recent_pace(test, shift)
        periods_ago = (shift.window - 1 + test.elapsed + 0.25 * timeline.period.counted) * test.period_days
        columns = {
            "p_value": shift.chance,
            "observed": shift.observed * unit,
            "expected": shift.expected * unit,
            "evidence_from": timeline.now - (periods_ago * DAY).astype(np.int64),
            "stake": sign * (pace - usual) * unit,
            "lasts": _still_so(test, shift, sign),
        }
        return pl.DataFrame(columns).to_struct()

    first_seen, rise = timeline.first_seen[topics], test.rises()
    arrival = _chance_of_late_arrival(timeline, first_seen, test, unit)
    # A new topic has no usual share. It may be news for coming so late, or for a burst after a stray first search.
    whole_life = np.minimum(1, 2 * np.minimum(arrival, rise.chance)), test.counts.sum(axis=1), 0 * arrival
    rise = Shift(*np.where(is_new, [*whole_life, np.full(len(topics), test.counts.shape[1])], rise))
    young = timeline.novel[topics] & (first_seen >= timeline.before(NEW_FOR_DAYS, 2))
    columns = {"topic": topics, "is_new": is_new, "growing": young & _still_growing(test)}
    return pl.DataFrame(
        columns | {"rise": case(rise, 1), "fall": case(test.falls(), -1), "could_fall": test.could_fall()}
    )


def _decide(evidence: pl.DataFrame, tested: int) -> pl.DataFrame:
    def rated(case: str, among: int) -> pl.Series:
        fields = evidence[case].struct.unnest()
        chance = false_discovery_rates(fields["p_value"].to_numpy(), among)
        unlikely = (pl.col("chance") <= FALSE_DISCOVERY_RATE) | (pl.col("p_value") <= _WORTH_LISTING)
        return fields.with_columns(chance=chance).with_columns(pl.col("lasts") & unlikely).to_struct(case)

    rise, fall = pl.col("rise"), pl.col("fall")
    falling = fall.struct["lasts"] & ~pl.col("is_new")
    kind = pl.when("is_new").then(pl.lit("new")).when(falling).then(pl.lit("falling"))
    kind = kind.when(rise.struct["lasts"] | pl.col("growing")).then(pl.lit("surging"))
    table = evidence.with_columns(rated("rise", tested), rated("fall", int(evidence["could_fall"].sum())))
    table = table.select("topic", kind=kind, case=pl.when(falling).then(fall).otherwise(rise))
    return table.drop_nulls("kind").unnest("case").drop("lasts")


def by_distinct_users(topics: pl.DataFrame) -> pl.DataFrame:
    """Settle `chance` and `significant`, given the distinct `witnesses` behind each row's evidence.

    Daily totals count a person once for each day and wording. Where only a few people did all that searching, the
    evidence is cut down to what they amount to.
    """
    few = (pl.col("witnesses") < _ENOUGH_WITNESSES) & (pl.col("kind") != "falling")
    weight = pl.when(few).then((pl.col("witnesses") / pl.col("observed")).clip(0, 1)).otherwise(1)
    p_value = pl.col("p_value").clip(1e-300)
    chance = (pl.col("chance").clip(1e-300) * p_value ** (weight - 1)).clip(0, 1)
    return topics.with_columns(chance=chance, significant=(chance <= FALSE_DISCOVERY_RATE).fill_null(False))


def _debuts(timeline: Timeline, rows: Array, shape: tuple[int, ...]) -> Array:
    """Each key's first search, which is no evidence: one-off queries gather round a topic because it is there.

    In a log where hardly anything is typed twice they are all there is, and count.
    """

    def period(first_seen: Array) -> Array:
        periods: Array = timeline.period_of(first_seen).clip(max=timeline.periods - 1)
        return periods - (timeline.periods - shape[1])

    # Keys are numbered in order of first sight.
    start = bisect_left(timeline.first_seen, 0, key=lambda time: int(period(np.array(time))))
    chosen = start + np.flatnonzero(rows[start:] >= 0)
    debuts = np.zeros(shape, np.float32)
    np.add.at(debuts, (rows[chosen], period(timeline.first_seen[chosen])), np.float32(1))
    share = (len(rows) - start) / max(1, int(timeline.site["people"].tail(shape[1]).sum()))
    debuts *= np.float32(np.interp(share, _NEVER_TWICE, (1, 0)))
    return debuts


def _searches_in_a_clump(timeline: Timeline, people: Array) -> float:
    """Without user ids, searches come in clumps, as one person tries again. A clump is one piece of evidence.

    Its size is that around the average search for something rare: in an hour, or in a period that is counted whole.
    """
    if 2 * timeline.site["users"].sum() > timeline.site["people"].sum():
        return 1.0
    if timeline.period.counted:
        # The latest periods are left out, as what is rare until then may be the news.
        rare = people[((people > 0).sum(axis=1) <= 3) & (people[:, -1] == 0)]
        sizes = weights = rare[rare > 0]
    else:
        small = pl.concat(table.filter(pl.col("people") <= 10) for table in timeline.totals(people.shape[1]))
        weights = small["people"].to_numpy()
        sizes = weights / np.bitwise_count(small["hours"].to_numpy())
    if len(sizes) < 20:
        return 1.0
    most = np.quantile(sizes, 0.9)
    return max(1.0, float(np.average(np.minimum(sizes, most), weights=np.minimum(weights, most))))


def _unlisted(site: pl.DataFrame) -> Array:
    """Any real period of many keys has some searched once. If it has none, it lists only the top."""
    return np.where(site["keys"] >= 20, np.maximum(site["least"].to_numpy() - 1, 0), 0)


def _chance_of_late_arrival(timeline: Timeline, first_seen: Array, test: SurgeTest, unit: float) -> Array:
    """The chance that an old topic's searches would all fall in the traffic since it was first seen.

    The first search is what made it a candidate, so only the later ones are evidence.
    """
    people, level = timeline.site["people"].to_numpy(), test.traffic.level
    remembered = timeline.history_keys * people.sum() / len(timeline.keys)
    earlier = (people[: -len(level)].sum() + remembered) / unit
    since = np.cumsum(level[::-1])[::-1]
    first = np.clip(timeline.period_of(first_seen) - (timeline.periods - len(level)), 0, len(level) - 1)
    later = test.counts.sum(axis=1) - np.maximum(test.debuts.sum(axis=1), 1)
    return np.asarray((since[first] / (since[0] + earlier)) ** np.maximum(later, 0))


def _usual_share(test: SurgeTest, shift: Shift) -> Array:
    exposure = np.concatenate([[0], np.cumsum(test.traffic.level[::-1])])[shift.window.astype(np.int64)]
    return np.asarray(shift.expected / np.maximum(exposure, 1e-9))


def _still_so(test: SurgeTest, shift: Shift, sign: int) -> Array:
    """Whether the latest periods bear a shift out: a spike that is over is no longer a surge."""
    latest = (3 if test.period_days == 1 else 1) + (test.elapsed < 1)
    periods = np.clip(shift.window, 1, latest).astype(np.int64) - 1
    counts = np.cumsum(test.counts[:, : -latest - 1 : -1], axis=1)[np.arange(len(periods)), periods]
    expected = _usual_share(test, shift) * np.cumsum(test.traffic.level[::-1])[periods]
    return np.asarray(counts > 1.25 * expected if sign > 0 else counts <= 0.8 * expected)


def _recent_pace(test: SurgeTest, shift: Shift) -> tuple[Array, Array]:
    """People a period now, and what the usual share would bring: means that weigh the latest periods most."""
    level = test.traffic.level
    ages = np.arange(len(level))[::-1]
    weights = 0.5 ** (ages * (1 / _HALF_LIFE_DAYS if test.period_days == 1 else 1.5))
    weights /= weights.sum() - (1 - test.elapsed) * weights[-1]
    return test.counts @ weights, _usual_share(test, shift) * (level @ weights)


def _still_growing(test: SurgeTest) -> Array:
    week = 7 + (test.elapsed < 1) if test.period_days == 1 else 1
    now, then = slice(-week, None), slice(-2 * week, -week)
    counts, level = test.counts[:, now].sum(axis=1), test.traffic.level
    before = test.counts[:, then].sum(axis=1) * level[now].sum() / max(level[then].sum(), 1e-9)
    return np.asarray((counts >= 5) & (counts > before + np.sqrt(counts + before)))

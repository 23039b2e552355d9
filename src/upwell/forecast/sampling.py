"""Chooses the past topics and moments to learn from, in bounded numbers and without regard to their outcomes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY, HOUR
from upwell.forecast.cases import PERIODS, Lessons
from upwell.forecast.horizons import Axis
from upwell.forecast.lineage import Lineage
from upwell.forecast.past import Past

_MOST_TOPICS, _MOST_AT_A_MOMENT = 6000, 300
_LAGS = np.unique(np.concatenate([np.arange(1, 43), np.geomspace(43, 730, 30).astype(int)]))
"""Each of the latest periods, and ever fewer of the older ones."""
_ORDINARY = 0.15
"""The weight of a topic that is neither new nor surging."""

LONGEST_LAG = int(_LAGS[-1])
PHASE = 6 * HOUR


def lots(keys: Array, salt: int = 0) -> Array:
    """A fixed number above 0 and up to 1 for each fingerprint: SplitMix64's finaliser."""
    mixed = keys.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((mixed >> np.uint64(11)) + 1) / 2.0**53)


def entry_bars(people: Array, keys: Array) -> tuple[Array, Array]:
    """The topics that have passed their bar, and the bars: the people that each needs before it is learned from.

    Bars are drawn by lot, so low that large topics are well represented and so high that few topics ever pass.
    As a bar looks only at what came before the moment, topics that then grew are not favoured.
    """
    possible = np.flatnonzero(people >= 2)
    draws = lots(keys[possible]) ** 3
    bars = np.maximum(2, draws * _threshold(people[possible] / draws, _MOST_TOPICS))
    passing = people[possible] >= bars
    return possible[passing], bars[passing]


def moments(start: int, now: int, axis: Axis, detailed_from: int) -> list[int]:
    """Starts of periods before `now`. Where single searches are at hand, they move through the hours of the day."""
    chosen = now - axis.step * _LAGS
    if not axis.period.counted:
        chosen -= np.where(chosen >= detailed_from + 3 * DAY, chosen // DAY * PHASE % DAY, 0)
    return sorted(chosen[chosen > start + axis.step // 2].tolist())


@dataclass(frozen=True)
class Sample:
    """Some topics' keys, numbered as in `past` and `lineage`."""

    past: Past
    lineage: Lineage
    keys: Array
    bars: Array
    last_days: dict[int, int]
    """For each moment to learn from, the last day of which it knows."""

    def lessons(self, horizons: Collection[int]) -> Lessons:
        origins = self.last_days or [self.past.site.start]
        return Lessons.joined([self._lessons_at(origin, horizons) for origin in origins])

    def _lessons_at(self, origin: int, horizons: Collection[int]) -> Lessons:
        past, size = self.past, self.lineage.size
        known = int(np.searchsorted(past.first_seen, origin))
        topics = self.lineage.topics(self.last_days.get(origin, 0))
        topics[known:] = -1
        chosen, weights = self._choose(origin, topics)
        places = np.full(size + 1, -1)
        places[chosen] = np.arange(len(chosen))
        rows = places[topics]
        later = rows[self.lineage.heirs(known)]
        return Lessons(
            past.cases(origin, rows, len(chosen), horizons),
            weights,
            {horizon: past.outcomes(origin, later, len(chosen), horizon) for horizon in horizons},
            {horizon: np.full(len(chosen), past.site.ahead(origin, horizon)) for horizon in horizons},
        )

    def _choose(self, origin: int, topics: Array) -> tuple[Array, Array]:
        """Topics with enough people at a moment, and weights that favour those that looked new or surging."""
        past, axis, size = self.past, self.past.axis, self.lineage.size
        month = max(1, PERIODS // axis.period.days)
        starts = origin - axis.step * np.array([2 * month + 2, month, max(1, axis.week // 2)])
        longer, lately, latest = (past.by_period.total(topics, size, start, origin, "people") for start in starts)
        chosen = np.flatnonzero((lately >= self.bars) & (past.site.logged(axis.edges(origin, 1))[0] > 0))

        site = past.site.before(np.array(origin)) - past.site.before(starts)
        expected = (longer - latest)[chosen] * site[2] / max(site[0] - site[2], 1)
        surging = latest[chosen] > 1.5 * expected + 2 * np.sqrt(expected + 1)
        born = past.first_seen[chosen]
        young = born >= max(starts[1], past.site.start + (origin - past.site.start) // 4)
        users = past.by_period.total(topics, size, starts[1], origin, "new_users")[chosen]
        alone = (users == 1) & (starts[1] >= past.users_from)
        likeness = np.where((young | surging) & ~alone, 1, _ORDINARY)

        # Priority sampling: busy topics are likelier to be drawn, and weigh less for it.
        priority = likeness * np.log2(2 + latest[chosen])
        ranks = priority / lots(self.keys[chosen], origin // DAY)
        threshold = _threshold(ranks, _MOST_AT_A_MOMENT)
        drawn = ranks > threshold
        weights = (likeness * np.maximum(1, threshold / priority))[drawn]
        return chosen[drawn], weights * likeness[drawn].sum() / max(weights.sum(), 1e-9)


def _threshold(ranks: Array, most: int) -> float:
    """The value that so many ranks exceed."""
    return float(np.partition(ranks, -most - 1)[-most - 1]) if len(ranks) > most else 0.0

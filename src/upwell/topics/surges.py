"""Tests whether each topic's recent share of traffic is far from its usual one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from upwell.arrays import Array
from upwell.topics.traffic import Traffic

FAR_ABOVE, FAR_BELOW = 1.5, 0.5

_PRIOR_COUNT = 0.5
_PRIOR_PERIODS = 4
_LEAST_TO_MISS = 30
_WILDEST_SWING = 9


class Shift(NamedTuple):
    """For each topic, the strongest evidence in one direction."""

    chance: Array
    """The p-value, allowing for the number of windows tried."""
    observed: Array
    expected: Array
    window: Array
    """In periods."""


@dataclass(frozen=True)
class SurgeTest:
    counts: Array
    """Independent searches: topics by periods."""
    debuts: Array
    """Those of them that are no evidence of a rise."""
    traffic: Traffic
    unlisted: Array
    """For each period, the most that a topic without a count may have had. Above zero only in top lists."""
    period_days: int
    elapsed: float

    @property
    def baseline_periods(self) -> int:
        return baseline_periods(self.period_days)

    def rises(self) -> Shift:
        return self._strongest(rising=True)

    def falls(self) -> Shift:
        return self._strongest(rising=False)

    def could_fall(self) -> Array:
        """Topics so small that even silence would not be unusual are no tests of falling."""
        return np.asarray(self.counts.sum(axis=1) >= _LEAST_TO_MISS)

    def _strongest(self, rising: bool) -> Shift:
        nothing = np.zeros(len(self.counts))
        best = Shift(nothing + 1, nothing, nothing, nothing)
        windows = [size + (self.elapsed < 1) for size in windows_tried(self.period_days)]
        windows = [1] * (rising and self.elapsed < 1) + windows
        tested = [shift for window in windows if (shift := self._test(window, rising)) is not None]
        for shift in tested:
            best = Shift(*np.where(shift.chance < best.chance, shift, best))
        # The windows overlap, so they amount to fewer tries than their number.
        return best._replace(chance=np.minimum(1, best.chance * max(1, len(tested) / 2)))

    def _test(self, window: int, rising: bool) -> Shift | None:
        level, periods = self.traffic.level, len(self.traffic.level)
        recent = np.arange(max(0, periods - window), periods)
        before = np.arange(max(0, recent[0] - self.baseline_periods), recent[0])
        before = before[level[before] > 0]
        if len(before) < min(window, 3) or not level[recent].any():
            return None
        exposure = level[recent].sum()
        if window == 1 and self.elapsed < 1:
            # A topic may have its hour, so part of a day must beat what a whole day would bring.
            exposure = max(exposure, float(np.median(level[before[-7:]])))

        counts = self.counts[:, before]
        observed = self.counts[:, recent].sum(axis=1)
        if rising:
            counts = np.where(counts == 0, self.unlisted[before] / 2, counts)
        else:
            observed = np.where(self.counts[:, recent] == 0, self.unlisted[recent], self.counts[:, recent]).sum(axis=1)
        share, seen = self._usual_share(counts, before, recent, rising)
        expected, clumping = share * exposure, _clumping(counts, level[before], self.traffic.drift, rising)
        size = 1 / (clumping / seen + self.traffic.drift)
        evidence = observed - self.debuts[:, recent].sum(axis=1) * rising
        chance = _tail(evidence / clumping, expected / clumping, size, rising)
        far = observed >= FAR_ABOVE * expected if rising else observed <= FAR_BELOW * expected
        return Shift(
            np.where(far & (rising | self.could_fall()), chance, 1), observed, expected, np.full(len(chance), window)
        )

    def _usual_share(self, counts: Array, before: Array, recent: Array, rising: bool) -> tuple[Array, Array]:
        """Of the readings of "usual", the one that makes the change smallest; and the count behind it."""
        level = self.traffic.level[before]
        seen = counts.sum(axis=1) + _PRIOR_COUNT
        readings = [seen / level.sum()]
        same_weekday = np.isin(before % 7, recent % 7)
        if self.period_days == 1 and len(recent) < 7 and same_weekday.sum() >= 2 * len(recent):
            # The median week, so that one earlier spike does not pass for a weekly habit.
            weeks = (recent[0] - 1 - before[same_weekday]) // 7
            by_week = np.equal.outer(weeks, np.unique(weeks))
            habit = (counts[:, same_weekday] @ by_week + _PRIOR_COUNT * (not rising)) / (level[same_weekday] @ by_week)
            readings.append(np.median(habit, axis=1))
        if not rising:
            # The end of a spike is no fall below the usual.
            readings.append(2 * np.median(counts / level, axis=1))
        return np.maximum(np.max(readings, axis=0) if rising else np.min(readings, axis=0), 1e-15), seen


def windows_tried(period_days: int) -> tuple[int, ...]:
    return {1: (1, 2, 4, 7, 14), 7: (1, 2, 4)}.get(period_days, (1, 2))


def baseline_periods(period_days: int) -> int:
    return 28 if period_days == 1 else 12


def _clumping(counts: Array, level: Array, drift: float, rising: bool) -> Array:
    """How many times more each topic varies than its count and the site's drift explain, and at least 1.

    It is measured between neighbouring periods, so that a steady climb does not count as noise.
    """
    pair = counts[:, 1:] + counts[:, :-1]
    split = level[1:] / (level[1:] + level[:-1])
    variance = pair * split * (1 - split) * (1 + drift * pair / 4)
    squares = (counts[:, 1:] - pair * split) ** 2 / np.maximum(variance, 1e-9)
    # A past spike makes another less surprising, but says little about how far a topic may sink.
    squares = squares if rising else np.minimum(squares, _WILDEST_SWING)
    return np.asarray(np.maximum(1, (squares.sum(axis=1) + _PRIOR_PERIODS) / ((pair > 0).sum(axis=1) + _PRIOR_PERIODS)))


def _tail(observed: Array, mean: Array, size: Array, upper: bool) -> Array:
    """The negative binomial's chance of a count at least, or at most, that observed."""
    if upper:
        return np.asarray(betainc(np.maximum(observed, 1e-9), size, mean / (mean + size)))
    return np.asarray(betainc(size, observed + 1, size / (mean + size)))

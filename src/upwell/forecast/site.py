"""The whole site's traffic: its rhythm, and the stretches that the log missed."""

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.forecast.horizons import Axis

_LEAST_TO_MISS = 5
"""A period with fewer searches expected than this may be empty by chance."""
_LEAST_SHORTFALL, _SPREADS = 0.2, 3.5


@dataclass(frozen=True)
class Site:
    axis: Axis
    times: Array
    """From the first search to T."""
    searches: Array
    """The running total at each of `times`."""
    _logged: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    @property
    def start(self) -> int:
        return int(self.times[0])

    @property
    def now(self) -> int:
        return int(self.times[-1])

    def before(self, times: Array) -> Array:
        return np.asarray(np.interp(times - self.start, self.times - self.start, self.searches))

    def between(self, edges: Array) -> Array:
        """The searches between `edges`, the latest first."""
        return np.diff(self.before(edges))[::-1]

    def logged(self, edges: Array) -> Array:
        """For each period between `edges`, the latest first: the share of its searches that the log caught.

        It is below 1 before the log starts, in an outage, and in a period whose count was taken early.
        """
        step = self.axis.step
        phase = int(edges[0] % step)
        if phase not in self._logged:
            first = self.start - (self.start - phase) % step
            ends = np.arange(first + step, self.now + 1, step)
            shares = _logged_shares(self.between(np.append(first, ends))[::-1], self.axis.week)
            shares[:1] = 1 - (self.start - first) / step
            self._logged[phase] = np.append(first, ends), np.append(0, shares)
        return np.interp(edges[:0:-1], *self._logged[phase])

    def logged_ahead(self, origin: int, horizon: int) -> float:
        """The share of a horizon's searches that the log caught."""
        periods = min(-(-horizon // self.axis.step), (self.now - origin) // self.axis.step)
        edges = self.axis.edges(origin + periods * self.axis.step, periods)
        return float(self.logged(edges).mean()) if periods else 1.0

    def ahead(self, origin: int, horizon: int) -> float:
        """The searches over a horizon, made up for any outage."""
        logged = self.between(np.array([origin, origin + horizon]))[0]
        return float(logged / max(self.logged_ahead(origin, horizon), 1e-9))

    def hourly_rhythm(self, origin: int, horizon: int) -> float:
        """How busy this part of the day was over the last week, where 1 is average."""
        starts = origin - DAY * np.arange(1, 8)
        if horizon >= DAY or self.axis.period.counted:
            return 1.0
        starts = starts[starts >= self.start]
        part, whole = ((self.before(starts + length) - self.before(starts)).sum() for length in (horizon, DAY))
        return float((part + 2) / (whole * horizon / DAY + 2))


def _logged_shares(searches: Array, week: int) -> Array:
    """A period is cut short if it falls further below the ones before it than this site's periods ever do."""
    usual = _usual(searches.tolist(), week)
    telling = usual >= _LEAST_TO_MISS
    shares = np.divide(searches, usual, out=np.ones(len(usual)), where=telling)
    changes = np.abs(np.log(shares[telling & (shares > 0)]))
    # The median of a normal's size is 0.675 of its deviation.
    spread = np.median(changes) / 0.675 if len(changes) >= 4 else 0.25
    limit = np.exp(-_SPREADS * np.sqrt(spread**2 + 1 / np.maximum(usual, 1)))
    return np.where(shares < np.minimum(limit, 1 - _LEAST_SHORTFALL), shares, 1.0)


def _usual(searches: list[float], week: int) -> Array:
    """The lower of the latest periods' median and the weekday's, leaving out periods of total outage."""
    usual, latest = np.zeros(len(searches)), list[float]()
    weekdays: list[list[float]] = [[] for _ in range(week)]
    for index, count in enumerate(searches):
        same_day = weekdays[index % week]
        if latest:
            usual[index] = min(median(latest[-max(3, week) :]), median(same_day[-3:] or latest))
        if count or usual[index] < _LEAST_TO_MISS or not same_day:
            latest.append(count)
            same_day.append(count)
    return usual

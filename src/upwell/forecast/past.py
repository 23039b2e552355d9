"""Looks at topics from any earlier moment."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY, HOUR, MINUTE
from upwell.forecast.cases import HOURS, MINUTE_SLICES, PERIODS, Cases
from upwell.forecast.horizons import Axis
from upwell.forecast.ledger import Ledger
from upwell.forecast.outlook import Outlook
from upwell.forecast.site import Site

SLICE = 5 * MINUTE

_SEASON = {1: 10, 7: 2, 30: 1}
"""How many periods a yearly event may come earlier or later."""
LEAST_LOGGED = 0.75


@dataclass(frozen=True)
class Past:
    """The counts of some keys up to T. `rows` arguments say which row each key counts in, or -1."""

    site: Site
    first_seen: Array
    by_period: Ledger
    """Exact at midnights, and since `detailed_from` at T's time of day too."""
    by_slice: Ledger
    """Exact to five minutes since `detailed_from`; before that, to the hour and only around some moments."""
    detailed_from: int
    users_from: int
    """Since when users can be told apart across days and wordings."""
    remembered: float
    """The searches that a history stands for."""

    @property
    def axis(self) -> Axis:
        return self.site.axis

    def cases(self, origin: int, rows: Array, size: int, horizons: Collection[int]) -> Cases:
        axis, site, ledger = self.axis, self.site, self.by_period
        born = self.births(rows, size, origin)
        edges = axis.edges(origin, PERIODS)
        caught = site.logged(edges)
        # Filling in must not give a topic a past before its birth, unless the log itself starts later.
        possible = (edges[:0:-1] > born[:, None]) | (edges[:0:-1] <= site.start)
        searches, people, wordings, spells = (
            _mended(counts, caught, possible)
            for counts in ledger.slices(rows, size, edges, "searches", "people", "wordings", "spells")
        )
        week = origin - axis.week * axis.step
        new_users, repeat_users = (
            ledger.total(rows, size, week, origin, name) + (0 if week >= self.users_from else np.nan)
            for name in ("new_users", "repeat_users")
        )
        logged, calm = (ledger.total(rows, size, edges[0], origin, name) for name in ("logged", "searches"))
        until_birth, until_now = site.before(born), site.before(np.array(origin))
        traffic = _mended(site.between(edges), caught, np.ones(PERIODS))
        outlook = Outlook.of(traffic[: max(1, int((edges[1:] > site.start).sum()))][::-1], axis.step == DAY)
        return Cases(
            axis,
            np.full(size, origin),
            (origin - born) / axis.step,
            np.full(size, (origin - site.start) / axis.step),
            (self.remembered + until_birth) / max(self.remembered + float(until_now), 1),
            searches,
            people,
            wordings,
            spells,
            np.broadcast_to(traffic, searches.shape),
            *self._within_days(origin, rows, size),
            np.where(logged > calm + 1e-6, logged, 0),
            new_users,
            repeat_users,
            *self._a_year_ago(origin, rows, size),
            previous={horizon: self.searches(rows, size, origin - horizon, origin) for horizon in horizons},
            last_year={horizon: self._last_year(rows, size, origin, horizon) for horizon in horizons},
            outlook={
                horizon: np.full(size, outlook.searches(horizon / axis.step) * site.hourly_rhythm(origin, horizon))
                for horizon in horizons
            },
        )

    def births(self, rows: Array, size: int, origin: int) -> Array:
        born = np.full(size + 1, origin - 1)
        np.minimum.at(born, rows, self.first_seen)
        return born[:size]

    def outcomes(self, origin: int, rows: Array, size: int, horizon: int) -> Array:
        """The searches over a horizon, made up for any short outage; NaN if too much of it is unknown."""
        too_fine = horizon < 6 * HOUR and origin < self.detailed_from
        if origin + horizon > self.site.now or too_fine:
            return np.full(size, np.nan)
        logged = self.site.logged_ahead(origin, horizon)
        return self.searches(rows, size, origin, origin + horizon) / (logged if logged >= LEAST_LOGGED else np.nan)

    def searches(self, rows: Array, size: int, start: int, end: int) -> Array:
        """A part of a period counts pro rata, unless single searches tell better."""
        part = (end - start) % self.axis.step
        if not part:
            return self.by_period.total(rows, size, start, end)
        if not self.axis.period.counted:
            whole = self.by_period.total(rows, size, start + part, end)
            return whole + self.by_slice.total(rows, size, start, start + part)
        whole = self.by_period.total(rows, size, start + part, end)
        earlier = self.by_period.total(rows, size, start + part - self.axis.step, start + part)
        return np.asarray(whole + earlier * part / self.axis.step)

    def _within_days(self, origin: int, rows: Array, size: int) -> tuple[Array, Array, Array]:
        if self.axis.period.counted:
            return np.zeros((size, 0)), np.zeros((size, 0)), np.zeros((size, 0))
        edges = origin + HOUR * np.arange(-HOURS, 1)
        [hours] = self.by_slice.slices(rows, size, edges, "searches")
        [minutes] = self.by_slice.slices(rows, size, origin + SLICE * np.arange(-MINUTE_SLICES, 1), "searches")
        if origin <= self.detailed_from:
            minutes = np.repeat(hours[:, :1] / MINUTE_SLICES, MINUTE_SLICES, axis=1)
        return hours, np.broadcast_to(self.site.between(edges[-25:]), (size, 24)), minutes

    def _a_year_ago(self, origin: int, rows: Array, size: int) -> tuple[Array, Array, Array]:
        axis, then = self.axis, origin - self.axis.year
        if then < self.site.start:
            return np.full(size, np.nan), np.full(size, np.nan), np.full(size, np.nan)
        leeway = _SEASON[axis.period.days]
        edges = axis.edges(then + leeway * axis.step, 2 * leeway + axis.week)
        [season] = self.by_period.slices(rows, size, edges, "searches")
        start, end = then + 2 * leeway * axis.step, origin - 2 * leeway * axis.step
        between = self.by_period.total(rows, size, start, end) * axis.step / (end - start)
        return season[:, leeway : leeway + axis.week].sum(axis=1), between, season.max(axis=1)

    def _last_year(self, rows: Array, size: int, origin: int, horizon: int) -> Array:
        then, step = origin - self.axis.year, self.axis.step
        if then + DAY <= self.site.start or horizon > self.axis.year:
            return np.full(size, np.nan)
        end = then + horizon // step * step
        part = self.by_period.total(rows, size, end, end + step) * (horizon % step) / step
        return np.asarray(self.by_period.total(rows, size, then, end) + part)


def _mended(counts: Array, caught: Array, possible: Array) -> Array:
    """Adds to each period the share that the log missed, at the rate of what it caught in and around it."""
    index = np.arange(len(caught))
    if not len(gaps := index[caught < 1]):
        return counts
    nearness = 0.6 ** np.abs(index[:, None] - gaps) + 6 * (index[:, None] == gaps)
    rates = counts @ nearness / np.maximum((caught * possible) @ nearness, 1e-12)
    counts = counts.copy()
    counts[..., gaps] += rates * (1 - caught[gaps]) * possible[..., gaps]
    return counts

"""What a model is shown: topics as they stood at some moments and, to learn from, what came next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np

from upwell.arrays import Array
from upwell.forecast.horizons import Axis

T = TypeVar("T")

PERIODS, HOURS, MINUTE_SLICES = 28, 48, 12
"""How many periods, hours and five-minute slices a case looks back."""


@dataclass(frozen=True)
class Cases:
    """One row for each topic and moment. Matrices run back in time: column 0 ends at the moment.

    Periods that the log missed are filled in from their neighbours. NaN stands for what the log cannot tell.
    """

    axis: Axis
    origin: Array
    age: Array
    """In periods since first sight."""
    span: Array
    """In periods since the log began."""
    lateness: Array
    """The share of the site's traffic that came before first sight. Near 0, the topic may be older than the log."""
    searches: Array
    people: Array
    wordings: Array
    spells: Array
    """Hours in which a wording was searched."""
    site: Array
    hours: Array
    """Searches by hour. This and the next two have no columns in a log of counts by period."""
    site_hours: Array
    minutes: Array
    bursts: Array
    """For a bursty topic, its searches over these periods as logged, bursts and all. For others, 0."""
    new_users: Array
    """In the last week."""
    repeat_users: Array
    year_ago: Array
    """The searches in the week before this moment last year."""
    year_rate: Array
    """Searches a period between last year's season and this one."""
    season_peak: Array
    """The most searches in a period around this moment last year."""
    previous: dict[int, Array]
    """By horizon: the searches in as long a stretch before the moment, as logged."""
    last_year: dict[int, Array]
    """By horizon: the searches in the same stretch a year earlier."""
    outlook: dict[int, Array]
    """By horizon: the searches that the whole site can expect, given its level and rhythm."""

    def __len__(self) -> int:
        return len(self.origin)


@dataclass(frozen=True)
class Lessons:
    """Past cases with their outcomes."""

    cases: Cases
    weights: Array
    outcomes: dict[int, Array]
    """By horizon: the searches that followed, or NaN where the log does not show them all."""
    traffic: dict[int, Array]
    """By horizon: the whole site's searches that followed."""

    def __getitem__(self, chosen: Array) -> "Lessons":
        rows = np.arange(len(self.weights))[chosen]
        # Lessons are in time order, so a choice is often a run of them, which needs no copy.
        part = slice(rows[0], rows[-1] + 1) if len(rows) and (np.diff(rows) == 1).all() else rows
        return _combined([self], lambda arrays: arrays[0][part])

    @staticmethod
    def joined(parts: Sequence["Lessons"]) -> "Lessons":
        return _combined(parts, np.concatenate)

    def known(self, horizon: int) -> Array:
        return ~np.isnan(self.outcomes[horizon])

    def at(self, horizon: int) -> "Lessons":
        return self[self.known(horizon)]

    def surprise(self, horizon: int) -> Array:
        """How many times as busy as expected the site turned out to be."""
        return np.asarray(np.clip((self.traffic[horizon] + 10) / (self.cases.outlook[horizon] + 10), 0.2, 5))

    def thinned(self, most: int) -> "Lessons":
        """At most so many draws, evenly spaced by weight. Each weighs as much as those it stands for."""
        if len(self.weights) <= most:
            return self
        ends = np.cumsum(self.weights)
        drawn, times = np.unique(np.searchsorted(ends, (np.arange(most) + 0.5) * ends[-1] / most), return_counts=True)
        return replace(self[drawn], weights=times * ends[-1] / most)

    def latest(self) -> Array:
        """Marks the latest third, to be held out: whole moments, unless there is only one."""
        origins = self.cases.origin
        later = origins > np.quantile(origins, 2 / 3, method="lower")
        later = later if later.any() else origins == origins.max()
        return np.asarray(np.arange(len(origins)) % 3 == 0 if later.all() else later)


def _combined(parts: Sequence[T], combine: Callable[[list[Array]], Array]) -> T:
    """Applies a function to the like arrays of several cases or lessons, however deep they lie."""
    first: Any = parts[0]
    every: Sequence[Any] = parts
    if isinstance(first, dict):
        first = {horizon: combine([part[horizon] for part in every]) for horizon in first}
    elif isinstance(first, Cases | Lessons):
        columns = ([getattr(part, field.name) for part in every] for field in fields(first))
        first = type(first)(*(_combined(column, combine) for column in columns))
    elif not isinstance(first, Axis):
        first = combine(list(every))
    return cast(T, first)

"""Forecasts for a table of topics, from models that were fitted at the last of some fixed log times."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from upwell.arrays import Array
from upwell.clock import DAY, format_duration
from upwell.errors import choose
from upwell.forecast.calendar import Calendar
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.evidence import Evidence, Reader
from upwell.forecast.intervals import rounded
from upwell.forecast.ladder import Ladder, fit, horizons_needed
from upwell.forecast.models import MODELS
from upwell.forecast.persistence import learn_persistence, persistence
from upwell.forecast.protocol import Learned
from upwell.forecast.seasons import is_seasonal
from upwell.grouping.engine import GROUPING_VERSION
from upwell.pipeline.recent import recent_searches
from upwell.pipeline.view import View
from upwell.topics.request import Request
from upwell.topics.timeline import Timeline
from upwell.workspace.derived import day_digests
from upwell.workspace.models import kept_fit


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices are small, so more threads would only spin, and their sums would depend on their number."""
    with threadpool_limits(1, "blas"):
        yield


@one_thread()
def forecast_columns(
    view: View, timeline: Timeline, table: pl.DataFrame, rows: Array, request: Request
) -> pl.DataFrame:
    """`model, persistence, seasonal`, and `forecast_H, low_H, high_H, extrapolated_H` for each horizon.

    Row `i` is of the keys whose entry in `rows` is `i`.
    """
    choose(MODELS, request.model, "forecast model")
    forecaster = Forecaster(view, Calendar(timeline), request)
    ladder, lasting = forecaster.ladder(request.model), forecaster.kept("persistence", learn_persistence)
    parts = []
    for cases in forecaster.cases(table, rows):
        columns = {
            "model": pl.Series(ladder.answered_by(cases), dtype=pl.String),
            "persistence": pl.Series(persistence(lasting, cases)).round(2),
            "seasonal": pl.Series(is_seasonal(cases)),
        }
        for horizon, band in forecaster.bands(ladder, cases).items():
            columns |= {f"{column.name}_{format_duration(horizon)}": column for column in band}
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)


def reader(view: View, timeline: Timeline) -> Reader:
    def read(numbers: Array, since: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        recent = recent_searches(view, timeline, numbers, since)
        return recent.searches.drop("query"), recent.site_hours

    return Reader(read, view.detailed_from * DAY)


@dataclass(frozen=True)
class Forecaster:
    """Forecasts as of T with any model. Lessons are gathered only if a model has yet to be fitted."""

    view: View
    calendar: Calendar
    request: Request
    keeps_fits: bool = True
    """False where a date is visited only once."""
    _fits: dict[object, Learned] = field(default_factory=dict)

    @cached_property
    def lengths(self) -> dict[int, int]:
        """For each horizon asked for, its length on the forecasts' axis."""
        axis = self.calendar.axis
        return {horizon: axis.length(horizon) for horizon in self.request.horizons or axis.usual_horizons}

    def cases(self, table: pl.DataFrame, rows: Array) -> Sequence[Cases]:
        evidence = Evidence(self.calendar, reader(self.view, self.calendar.timeline))
        needed = horizons_needed(self.calendar.axis, self.lengths.values())
        return list(evidence.cases(rows, table["bursty"].to_numpy(), needed))

    def ladder(self, model: str) -> Ladder:
        return Ladder(self.calendar.axis, model, self._fitted)

    def _fitted(self, name: str, rung: int) -> Learned:
        def learn(lessons: Lessons) -> Learned:
            nearer = lessons.cases.axis.nearer(rung)
            return fit(name, lessons, rung, self._fitted(name, nearer) if nearer else {})

        return self.kept((name, rung), learn)

    def bands(self, ladder: Ladder, cases: Cases) -> dict[int, pl.DataFrame]:
        """By horizon: `forecast, low, high, extrapolated`."""
        bands = ladder.bands(cases, self.lengths.values())
        tables = {}
        for horizon, length in self.lengths.items():
            columns = dict(zip(("forecast", "low", "high"), rounded(bands[length]), strict=True))
            marks = np.full(len(cases), ladder.is_extrapolated(length))
            tables[horizon] = pl.DataFrame(columns | {"extrapolated": marks})
        return tables

    def kept(self, name: object, learn: Callable[[Lessons], Learned]) -> Learned:
        def fresh() -> Learned:
            return learn(self.lessons)

        if name not in self._fits:
            self._fits[name] = kept_fit(self.view.store, (self._facts, name), fresh) if self.keeps_fits else fresh()
        return self._fits[name]

    @cached_property
    def lessons(self) -> Lessons:
        if not self.calendar.learned_periods:
            # Within its first day a log has no moment to learn from, so these are empty.
            return Evidence(self.calendar, reader(self.view, self.calendar.timeline)).lessons()
        then = self.calendar.after(self.calendar.learned_periods)
        view = replace(self.view, settings=replace(self.view.settings, as_of=(self._last_day + 1) * DAY))
        return Evidence(then, reader(view, then.timeline)).lessons()

    @cached_property
    def _last_day(self) -> int:
        return self.calendar.last_day_before(self.calendar.start_of(self.calendar.learned_periods))

    @cached_property
    def _facts(self) -> object:
        """All that the lessons depend on."""
        view, request = self.view, self.request
        searches = [digest for day, digest in day_digests(view.parts).items() if day <= self._last_day][-1:]
        reading = (view.settings.keep, view.settings.segments, view.period, view.novel_from, view.manifest.history)
        grouping = view.manifest.history, request.method, request.semantic, GROUPING_VERSION
        return searches, self._last_day, reading, grouping

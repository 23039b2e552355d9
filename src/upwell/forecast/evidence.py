"""Turns a timeline's daily totals and latest single searches into cases and lessons."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR
from upwell.forecast.cases import PERIODS, Cases, Lessons
from upwell.forecast.horizons import Axis
from upwell.forecast.ledger import Ledger, entries_of_searches, gathered, spread
from upwell.forecast.lineage import Lineage, positions
from upwell.forecast.past import SLICE, Past
from upwell.forecast.sampling import LONGEST_LAG, Sample, entry_bars, moments
from upwell.forecast.site import Site
from upwell.topics.timeline import Timeline

_DETAILED_DAYS = range(9, 36)
_MOST_DETAILED_SEARCHES = 1_000_000
_ROWS_AT_ONCE = 50_000
_LEAST_IN_A_BURST, _TIMES_USUAL_IN_A_BURST = 3, 3


@dataclass(frozen=True)
class Calendar:
    """Puts a timeline's times on the forecasts' axis."""

    timeline: Timeline

    @cached_property
    def axis(self) -> Axis:
        return Axis(self.timeline.period)

    @property
    def now(self) -> int:
        return int(self.starts(np.array(self.timeline.periods))) if self.counted else self.timeline.now

    @property
    def counted(self) -> bool:
        return self.timeline.period.counted

    def starts(self, periods: Array) -> Array:
        return self.timeline.start // DAY * DAY + periods * self.axis.step

    def placed(self, times: Array) -> Array:
        if not self.counted:
            return times
        return self.starts(np.minimum(self.timeline.period_of(times), self.timeline.periods - 1))

    def last_day_before(self, origin: int) -> int:
        if not self.counted:
            return (origin - 1) // DAY
        periods = (origin - int(self.starts(np.array(0)))) // self.axis.step
        start = self.timeline.period.after(self.timeline.start, periods) // DAY
        return start - (self.timeline.period.days + 1) // 2

    def site(self, hours: pl.DataFrame | None = None) -> Site:
        """`hours` (`hour, site`) adds detail to the latest days."""
        timeline = self.timeline
        ends = self.starts(np.arange(1, timeline.periods + 1))
        searches = timeline.site["searches"].to_numpy()
        if hours is not None and len(hours) and not self.counted:
            first = int(hours["hour"][0]) // 24 * 24
            hourly = np.bincount(hours["hour"] - first, hours["site"], -(-self.now // HOUR) - first)
            searches = np.concatenate([searches[ends <= first * HOUR], hourly])
            ends = np.concatenate([ends[ends <= first * HOUR], (first + 1 + np.arange(len(hourly))) * HOUR])
        start = int(self.placed(np.array(timeline.start)))
        times = np.append(start, np.minimum(ends, self.now)[ends > start])
        return Site(self.axis, times, np.append(0, np.cumsum(searches)[ends > start]))


@dataclass(frozen=True)
class Plan:
    """What to read, so that the cost is bounded however long and busy the log is."""

    calendar: Calendar

    @cached_property
    def detailed_from(self) -> int:
        """The midnight since which single searches are read. A busy site has enough of them in a few days."""
        timeline = self.calendar.timeline
        if self.calendar.counted and (timeline.period.days > 1 or not timeline.site["users"].sum()):
            return self.calendar.now + DAY
        within_budget = int((timeline.site["searches"].reverse().cum_sum() <= _MOST_DETAILED_SEARCHES).sum())
        days = min(max(within_budget, _DETAILED_DAYS[0]), _DETAILED_DAYS[-1])
        return (self.calendar.now // DAY - days) * DAY

    @cached_property
    def bars(self) -> Array:
        """By key: its topic's entry bar, which is infinite unless the topic is learned from."""
        timeline = self.calendar.timeline
        people = timeline.sums("people", min(timeline.periods, LONGEST_LAG + PERIODS))
        bars = entry_bars(people, timeline.keys)
        return np.where(people >= bars, bars, np.inf)[timeline.topics]  # type: ignore[no-any-return]

    @property
    def studied(self) -> Array:
        return np.isfinite(self.bars)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Evidence:
    plan: Plan
    searches: pl.DataFrame
    """`time, number, user, count` since `plan.detailed_from`, for the keys studied and those asked about."""
    site: Site

    def lessons(self, horizons: Collection[int]) -> Lessons:
        calendar, studied = self.plan.calendar, self.plan.studied
        timeline = calendar.timeline
        origins = moments(self.site.start, calendar.now, calendar.axis.step, self.plan.detailed_from)
        return Sample(
            self._past(studied, timeline.topics, origins, timeline.periods),
            Lineage.of(timeline.tables("changes"), studied),
            timeline.keys[studied],
            self.plan.bars[studied],
            {origin: calendar.last_day_before(origin) for origin in origins},
        ).lessons(horizons)

    def cases(self, rows: Array, bursty: Array, horizons: Collection[int]) -> Iterator[Cases]:
        """The cases at T, some rows at a time. `rows` gives each key's row or -1, and `bursty` marks rows."""
        calendar, asked = self.plan.calendar, rows >= 0
        axis, periods = calendar.axis, calendar.timeline.periods
        reach = max(PERIODS, max(horizons) // axis.step) + 2
        reach = max(reach, axis.year // axis.step + PERIODS) if periods * axis.step >= axis.year else reach
        past = self._past(asked, rows, [], min(periods, reach), np.append(bursty, False)[rows])
        for first in range(0, max(1, len(bursty)), _ROWS_AT_ONCE):
            size, shifted = min(_ROWS_AT_ONCE, len(bursty) - first), rows[asked] - first
            yield past.cases(
                calendar.now, np.where((shifted >= 0) & (shifted < size), shifted, -1), size, horizons
            )

    def _past(
        self, chosen: Array, topics: Array, origins: list[int], periods: int, bursty: Array | None = None
    ) -> Past:
        calendar, since = self.plan.calendar, self.plan.detailed_from
        timeline, numbers = calendar.timeline, np.flatnonzero(chosen)
        searches = self.searches.filter(chosen[self.searches["number"].to_numpy()])
        number = searches["number"].to_numpy()
        searches = searches.with_columns(
            time=calendar.placed(searches["time"].to_numpy()),
            key=positions(numbers, number),
            topic=topics[number],
        ).filter(pl.col("time") >= since)
        if bursty is not None and bursty.any():
            searches = _without_bursts(searches.with_columns(bursty=bursty[numbers[searches["key"]]]))
        entries, totals = entries_of_searches(searches), self._totals(chosen, periods)
        by_slice, time_of_day = Ledger.of(), calendar.now % DAY
        if not calendar.counted:
            days = [
                origin + shift * DAY
                for origin in origins
                for shift in (-2, -1, 0)
                if origin < since + 2 * DAY
            ]
            hourly = spread(totals.filter(pl.col("time").is_in(days)), list(range(0, DAY + 1, HOUR)))
            by_slice = Ledger.of(hourly, gathered(entries, SLICE, calendar.now))
        totals = spread(totals, [0, time_of_day, DAY]) if time_of_day else totals.drop("hours")
        site = timeline.site
        # Before the log's start there is nobody to have missed.
        users_from = -(2**62) if since <= self.site.start else since
        return Past(
            self.site,
            calendar.placed(timeline.first_seen[numbers]),
            Ledger.of(totals, gathered(entries, DAY, calendar.now)),
            by_slice,
            since,
            users_from if site["users"].sum() else 2**62,
            timeline.history_keys * int(site["searches"].sum()) / len(timeline.keys),
        )

    def _totals(self, chosen: Array, periods: int) -> pl.DataFrame:
        """The daily totals of the last so many periods, up to where single searches take over."""
        calendar, numbers = self.plan.calendar, np.flatnonzero(chosen)
        table = pl.concat(
            table.filter(chosen[table["number"].to_numpy()]) for table in calendar.timeline.totals(periods)
        )
        return table.select(
            "searches",
            "people",
            "hours",
            time=calendar.starts(table["period"].to_numpy() + calendar.timeline.periods - periods),
            key=positions(numbers, table["number"].to_numpy()),
            wordings=pl.repeat(1, len(table)),
        ).filter(pl.col("time") < self.plan.detailed_from)


def _without_bursts(searches: pl.DataFrame) -> pl.DataFrame:
    """Of a bursty topic, only the searches between its bursts tell what is to come."""
    count, hour = pl.col("count").sum(), pl.col("time") // HOUR
    usual = count.over("topic") / (7 * 24)
    in_hour = count.over("topic", hour)
    in_burst = (in_hour >= _LEAST_IN_A_BURST) & (in_hour >= _TIMES_USUAL_IN_A_BURST * usual)
    return searches.filter(~(pl.col("bursty") & in_burst))

"""Turns a timeline's daily totals and latest single searches into cases and lessons.

What is read is bounded, however long and busy the log is.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR
from upwell.forecast.calendar import Calendar
from upwell.forecast.cases import PERIODS, Cases, Lessons
from upwell.forecast.ledger import Ledger, entries_of_searches, gathered, spread
from upwell.forecast.lineage import Lineage, positions
from upwell.forecast.past import SLICE, Past
from upwell.forecast.sampling import LONGEST_LAG, PHASE, Sample, entry_bars, moments

_MOST_SEARCHES, _MOST_TOTALS = 1_000_000, 3_000_000
_LEAST_DETAILED_DAYS, _MOST_DETAILED_DAYS = 3, 48
"""The last refit is under 8 days old and `compact` keeps 56, so compacting changes no forecast."""
_ROWS_AT_ONCE = 50_000
_NO_ROWS = np.zeros(0, bool)
_LEAST_IN_A_BURST, _TIMES_USUAL_IN_A_BURST = 3, 3


@dataclass(frozen=True)
class Reader:
    searches: Callable[[Array, int], tuple[pl.DataFrame, pl.DataFrame]]
    """For some keys' numbers and a time, the searches since (`time, number, user, count`) and `hour, site`."""
    earliest: int
    """Before this midnight, only daily totals are left."""


@dataclass(frozen=True)
class Evidence:
    calendar: Calendar
    read: Reader

    def lessons(self) -> Lessons:
        """A sample of earlier topics, with outcomes at every rung."""
        calendar, timeline = self.calendar, self.calendar.timeline
        periods = self._affordable("keys", _MOST_TOTALS, 2 * PERIODS, LONGEST_LAG + PERIODS)
        topics, bars = entry_bars(timeline.sums("people", min(timeline.periods, periods)), timeline.keys)
        studied = timeline.rows_of(topics) >= 0

        since = self._detailed_from(_LEAST_DETAILED_DAYS + 4, min(periods, _MOST_DETAILED_DAYS))
        earliest = calendar.start_of(max(0, timeline.periods - periods + PERIODS // 2))
        origins = moments(max(earliest, calendar.start_of(0)), calendar.now, calendar.axis, since)
        return Sample(
            self._past(studied, timeline.topics, periods + self._year, since, PHASE, origins),
            Lineage.of(timeline.tables("changes"), studied),
            timeline.keys[studied],
            bars[np.searchsorted(topics, timeline.topics[studied])],
            {origin: calendar.last_day_before(origin) for origin in origins},
        ).lessons(calendar.axis.rungs)

    def cases(self, rows: Array, bursty: Array, horizons: Collection[int]) -> Iterator[Cases]:
        """The cases at T, some rows at a time. `rows` gives each key's row or -1, and `bursty` marks rows."""
        calendar, asked = self.calendar, rows >= 0
        periods = max(max(horizons) // calendar.axis.step, PERIODS + self._year) + 2
        since = self._detailed_from(_LEAST_DETAILED_DAYS, PERIODS + 1)
        past = self._past(asked, rows, periods, since, DAY, bursty=bursty)
        for first in range(0, max(1, len(bursty)), _ROWS_AT_ONCE):
            size, shifted = min(_ROWS_AT_ONCE, len(bursty) - first), rows[asked] - first
            shifted = np.where((shifted >= 0) & (shifted < size), shifted, -1)
            yield past.cases(calendar.now, shifted, size, horizons)

    @property
    def _year(self) -> int:
        """In periods, if the log is that old."""
        year = self.calendar.axis.year // self.calendar.axis.step
        return year if self.calendar.timeline.periods >= year else 0

    def _affordable(self, measure: str, budget: int, least: int, most: int) -> int:
        """How many of the latest periods fit a budget."""
        totals = self.calendar.timeline.site[measure].reverse().cum_sum()
        return most if totals[-1] <= budget else min(max(int((totals <= budget).sum()), least), most)

    def _detailed_from(self, least: int, most: int) -> int:
        """The midnight since which single searches are read. Counts by period are read only for their users."""
        calendar = self.calendar
        if calendar.counted and (calendar.axis.step > DAY or not calendar.timeline.site["users"].sum()):
            return calendar.now + DAY
        days = self._affordable("searches", _MOST_SEARCHES, least, most)
        return max((calendar.now // DAY - days) * DAY, self.read.earliest)

    def _past(
        self,
        chosen: Array,
        topics: Array,
        periods: int,
        since: int,
        grain: int,
        origins: Collection[int] = (),
        bursty: Array = _NO_ROWS,
    ) -> Past:
        """The chosen keys' last so many periods, to be looked at from T or whole grains before it."""
        calendar, timeline, numbers = self.calendar, self.calendar.timeline, np.flatnonzero(chosen)
        searches, site_hours = self.read.searches(numbers, since)
        number = searches["number"].to_numpy()
        searches = searches.with_columns(
            time=calendar.placed(searches["time"].to_numpy()), key=positions(numbers, number), topic=topics[number]
        ).filter(pl.col("time") >= since)
        searches = searches.with_columns(weight=_burst_weights(searches, bursty) if bursty.any() else 1.0)
        entries, totals = entries_of_searches(searches), self._totals(chosen, periods, since)

        by_slice = Ledger.of()
        if not calendar.counted:
            days = [origin // DAY * DAY + shift * DAY for origin in origins for shift in (-2, -1, 0)]
            hourly = spread(totals.filter(pl.col("time").is_in(days)), list(range(0, DAY + 1, HOUR)))
            by_slice = Ledger.of(hourly, gathered(entries, SLICE, calendar.now))
            totals = spread(totals, sorted({0, *range(calendar.now % grain, DAY, grain), DAY}))
        site = calendar.site(site_hours)
        # Before the log's start there is nobody to have missed.
        users_from = -(2**62) if since <= site.start else since
        return Past(
            site,
            calendar.placed(timeline.first_seen[numbers]),
            Ledger.of(totals.drop("hours", strict=False), gathered(entries, grain, calendar.now)),
            by_slice,
            since,
            users_from if timeline.site["users"].sum() else 2**62,
            timeline.history_keys * int(timeline.site["searches"].sum()) / len(timeline.keys),
        )

    def _totals(self, chosen: Array, periods: int, until: int) -> pl.DataFrame:
        """The daily totals of the last so many periods, up to where single searches take over."""
        timeline = self.calendar.timeline
        periods = min(periods, timeline.periods)
        tables = [table.filter(chosen[table["number"].to_numpy()]) for table in timeline.totals(periods)]
        # After a long silence there are none.
        table = pl.concat(tables or [next(timeline.totals(timeline.periods)).clear()])
        return table.select(
            "searches",
            "people",
            "hours",
            logged="searches",
            time=self.calendar.starts(table["period"].to_numpy() + timeline.periods - periods),
            key=positions(np.flatnonzero(chosen), table["number"].to_numpy()),
            spells=pl.col("hours").bitwise_count_ones(),
            wordings=pl.repeat(1, len(table)),
        ).filter(pl.col("time") < until)


def _burst_weights(searches: pl.DataFrame, bursty: Array) -> pl.Series:
    """A bursty topic's bursts say little of what is to come, so each hour of them counts as its square root."""
    count = pl.col("count").sum()
    usual, in_hour = count.over("topic") / (7 * 24), count.over("topic", pl.col("time") // HOUR)
    in_burst = (in_hour >= _LEAST_IN_A_BURST) & (in_hour >= _TIMES_USUAL_IN_A_BURST * usual)
    is_bursty = pl.Series(bursty[searches["topic"].to_numpy()])
    return searches.select(pl.when(in_burst & is_bursty).then(in_hour**-0.5).otherwise(1)).to_series()

"""Puts a timeline's times on the forecasts' axis, and says when models are refitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR
from upwell.forecast.horizons import Axis
from upwell.forecast.site import Site
from upwell.topics.timeline import Timeline

_REFITS_WHILE_A_LOG_DOUBLES, _LONGEST_BETWEEN_REFITS = 16, 8


@dataclass(frozen=True)
class Calendar:
    timeline: Timeline

    @cached_property
    def axis(self) -> Axis:
        return Axis(self.timeline.period)

    @property
    def now(self) -> int:
        return self.start_of(self.timeline.periods) if self.counted else self.timeline.now

    @property
    def counted(self) -> bool:
        return self.timeline.period.counted

    def start_of(self, period: int) -> int:
        return int(self.starts(np.array(period)))

    def starts(self, periods: Array) -> Array:
        return np.asarray(self.timeline.start // DAY * DAY + periods * self.axis.step)

    def placed(self, times: Array) -> Array:
        if not self.counted:
            return times
        return self.starts(np.minimum(self.timeline.period_of(times), self.timeline.periods - 1))

    def last_day_before(self, origin: int) -> int:
        if not self.counted:
            return (origin - 1) // DAY
        periods = (origin - self.start_of(0)) // self.axis.step
        start = self.timeline.period.after(self.timeline.start, periods) // DAY
        return start - (self.timeline.period.days + 1) // 2

    @property
    def learned_periods(self) -> int:
        """The whole periods up to the last refit. A young log is refitted after each, an older one less often."""
        whole = self.timeline.periods - (self.timeline.elapsed < 1)
        spacing = 1 << max(0, (whole // _REFITS_WHILE_A_LOG_DOUBLES).bit_length() - 1)
        return whole - whole % min(spacing, _LONGEST_BETWEEN_REFITS)

    def after(self, periods: int) -> "Calendar":
        """As things stood after the log's first so many periods, before anybody's edits."""
        timeline = self.timeline
        now = timeline.period.after(timeline.start, periods) if self.counted else self.start_of(periods)
        return Calendar(timeline.rewound(self.last_day_before(self.start_of(periods)), now))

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

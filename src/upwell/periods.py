"""Whether a log holds single searches, or counts by day, week or month."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from upwell.clock import DAY, HOUR, MINUTE, to_datetime

_MONTH_DAYS = 30


@dataclass(frozen=True)
class Period:
    days: int
    """1, 7 or 30."""
    counted: bool
    """Each time stands for the whole period that it starts."""

    @classmethod
    def of(cls, days: Sequence[tuple[int, int]]) -> "Period":
        """From the first and last time on each day that has searches."""
        # Local midnights fall on a quarter hour of UTC, and a clock change moves them by an hour.
        if not days or any(last - first not in (0, DAY - HOUR) or first % (15 * MINUTE) for first, last in days):
            return cls(1, counted=False)
        gaps = [later - earlier for (earlier, _), (later, _) in pairwise(days)]
        if any(HOUR < gap % DAY < DAY - HOUR for gap in gaps):
            return cls(1, counted=False)
        whole_days = [round(gap / DAY) for gap in gaps]
        if gaps and min(whole_days) >= 28 and all(_starts_or_ends_month(first) for first, _ in days):
            return cls(_MONTH_DAYS, counted=True)
        return cls(7 if gaps and all(gap % 7 == 0 for gap in whole_days) else 1, counted=True)

    @property
    def name(self) -> str:
        return {1: "day", 7: "week", _MONTH_DAYS: "month"}[self.days]

    def end(self, start: int) -> int:
        """The moment just after all that a row at this time counts."""
        return self.after(start, 1) if self.counted else start + 1

    def after(self, start: int, periods: int) -> int:
        if self.days != _MONTH_DAYS:
            return start + periods * self.days * DAY
        # The middle of a month names it whatever the time zone, and whether its first or last day is given.
        middle = to_datetime(start + 14 * DAY).replace(day=15)
        year, month = divmod(middle.year * 12 + middle.month - 1 + periods, 12)
        return start + (middle.replace(year=year, month=month + 1) - middle).days * DAY


def _starts_or_ends_month(time: int) -> bool:
    return to_datetime(time + 2 * DAY).day <= 3

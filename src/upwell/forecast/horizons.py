"""The horizons that models learn, and the time axis that they learn them on."""

from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY, HOUR, MINUTE
from upwell.periods import Period

_USUAL = {1: (1, 7, 28), 7: (1, 4, 13), 30: (1, 3, 6)}
_RUNGS = {1: (1, 7, 14, 28, 56, 91, 182, 365), 7: (1, 2, 4, 13, 26, 52), 30: (1, 2, 3, 6, 12)}
_RUNGS_WITHIN_A_DAY = (30 * MINUTE, 2 * HOUR, 6 * HOUR, 12 * HOUR)
_IN_A_YEAR = {1: 365, 7: 52, 30: 12}
_MONTH = 365.25 / 12 * DAY


@dataclass(frozen=True)
class Axis:
    """Time on which all periods are equally long: a month is 30 days, and a count stands at its period's start."""

    period: Period

    @property
    def step(self) -> int:
        return self.period.days * DAY

    @property
    def year(self) -> int:
        return _IN_A_YEAR[self.period.days] * self.step

    @property
    def week(self) -> int:
        """In periods: seven days, or the one period that stands for them."""
        return max(1, 7 // self.period.days)

    @property
    def usual_horizons(self) -> tuple[int, ...]:
        return tuple(periods * self.step for periods in _USUAL[self.period.days])

    @property
    def rungs(self) -> tuple[int, ...]:
        """The horizons that are learned. They are fixed, so that no forecast depends on which others were asked for."""
        within = () if self.period.counted else _RUNGS_WITHIN_A_DAY
        return (*within, *(periods * self.step for periods in _RUNGS[self.period.days]))

    def nearer(self, rung: int) -> int | None:
        """The next rung towards that of one period."""
        return None if rung == self.step else self.rungs[self.rungs.index(rung) + (1 if rung < self.step else -1)]

    def length(self, horizon: int) -> int:
        """A horizon on this axis. In monthly counts 28d to 31d are one month, and 365d is twelve."""
        months = round(horizon / _MONTH)
        if self.period.days == 30 and months and abs(horizon - months * _MONTH) <= (2.5 + months / 2) * DAY:
            return months * self.step
        return horizon

    def edges(self, origin: int, periods: int) -> Array:
        """The bounds of so many periods up to `origin`, oldest first."""
        return origin + self.step * np.arange(-periods, 1)

"""Forecasts the whole site's traffic. Topics are forecast as shares of it."""

from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array

_SMOOTHINGS = np.array([0.3, 0.6, 1.0])
_LEAST_GROWTH, _MOST_GROWTH = 0.1, 0.3
_WEEK = 7


@dataclass(frozen=True)
class Outlook:
    level: float
    weekdays: Array
    """How busy each of the next days usually is, where 1 is average."""
    growth: float

    @classmethod
    def of(cls, searches: Array, daily: bool) -> "Outlook":
        """From the site's latest periods, oldest first."""
        logs = np.log1p(searches)
        weekdays = _weekday_effects(logs) if daily else np.zeros(_WEEK)
        logs = logs - weekdays[np.arange(-len(logs), 0) % _WEEK]
        return cls(float(np.expm1(max(_level(logs), 0))), np.exp(weekdays), _growth(logs) if daily else 0)

    def searches(self, periods: float) -> float:
        """Over so many periods. Growth slows, and ends after a week."""
        coming = self.weekdays[: int(np.ceil(periods))].mean()
        return float(self.level * periods * coming * (1 + min(periods, _WEEK)) ** (2 * self.growth))


def _weekday_effects(logs: Array) -> Array:
    """In logarithms, from tomorrow on. They are shrunk as far as the weeks disagree about them."""
    if len(logs) < 2 * _WEEK:
        return np.zeros(_WEEK)
    # Against the week around each day, so that a trend does not pass for rhythm.
    around = np.convolve(logs, np.ones(_WEEK) / _WEEK, "valid")
    deviations, weekday = logs[3:-3] - around, np.arange(3 - len(logs), -3) % _WEEK
    days = np.bincount(weekday)
    effects = np.bincount(weekday, deviations) / days
    noise = ((deviations - effects[weekday]) ** 2).sum() / (len(deviations) - _WEEK) / days.mean()
    doubt = 1 + 4 / (len(deviations) - _WEEK)
    return np.asarray((effects - effects.mean()) * max(0, 1 - doubt * noise / max(effects.var(), 1e-12)))


def _level(logs: Array) -> float:
    """Exponential smoothing, at the speeds that have lately foretold the next period best."""
    levels, errors = np.full(len(_SMOOTHINGS), logs[0]), np.full(len(_SMOOTHINGS), 1e-6)
    for value in logs[1:]:
        errors = 0.85 * errors + (value - levels) ** 2
        levels += _SMOOTHINGS * (value - levels)
    return float(np.average(levels, weights=(errors.min() / errors) ** 3))


def _growth(logs: Array) -> float:
    """A day's growth, as far as it has been steep over both the last week and the last days."""
    if len(logs) < _WEEK + 2:
        return 0
    now, lately, week_ago = logs[-2:].mean(), logs[-4:-2].mean(), logs[-9:-7].mean()
    return float(np.clip(min((now - week_ago) / _WEEK, (now - lately) / 2 + 0.05) - _LEAST_GROWTH, 0, _MOST_GROWTH))

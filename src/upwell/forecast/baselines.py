"""The simple models that any other must beat."""

import numpy as np

from upwell.forecast.cases import Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.protocol import Forecaster


def zero(lessons: Lessons, horizon: int) -> Forecaster:
    """Nobody searches again: the volume paper's baseline."""
    return lambda cases: np.zeros(len(cases))


def last(lessons: Lessons, horizon: int) -> Forecaster:
    """The next stretch is like the last one of the same length."""
    return lambda cases: cases.previous[horizon]


def last_year(lessons: Lessons, horizon: int) -> Forecaster:
    """The same stretch a year earlier; the last stretch where the log is not that old."""
    return lambda cases: np.where(
        np.isnan(cases.last_year[horizon]), cases.previous[horizon], cases.last_year[horizon]
    )


def count(lessons: Lessons, horizon: int) -> Forecaster:
    return lambda cases: expected_searches(cases, horizon)


def szabo_huberman(lessons: Lessons, horizon: int) -> Forecaster:
    """Later popularity is a constant multiple of earlier: Szabo and Huberman's model, fitted in logarithms."""
    growth = np.log1p(lessons.outcomes[horizon]) - np.log1p(lessons.cases.previous[horizon])
    shift = np.average(growth, weights=lessons.weights)
    return lambda cases: np.expm1(np.log1p(cases.previous[horizon]) + shift)

"""The default model."""

from collections.abc import Callable

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.features import features
from upwell.forecast.regression import Scaler, ridge, with_constant


def auto(lessons: Lessons, horizon: int) -> Callable[[Cases], Array]:
    def table(cases: Cases) -> Array:
        return np.column_stack(list(features(cases, horizon).values()))

    scaler = Scaler.of(table(lessons.cases), lessons.weights)
    errors = np.log1p(lessons.outcomes[horizon]) - np.log1p(expected_searches(lessons.cases, horizon))
    slopes = ridge(with_constant(scaler(table(lessons.cases))), errors, lessons.weights, 30)
    return lambda cases: np.expm1(
        np.log1p(expected_searches(cases, horizon)) + with_constant(scaler(table(cases))) @ slopes
    )

"""The chance that a topic lasts."""

from collections.abc import Callable

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.features import features
from upwell.forecast.regression import Scaler, logistic, sigmoid, with_constant

_PENALTY = 10


def persisted(cases: Cases, one_week: Array, two_weeks: Array) -> Array:
    """Whether the week after next had a search, and at least half as many as the last week."""
    return two_weeks - one_week >= _bar(cases) - 1e-9  # type: ignore[no-any-return]


def learn_persistence(lessons: Lessons) -> Callable[[Cases], Array]:
    """The chance of persisting: the count model's odds, corrected by a logistic regression."""
    axis = lessons.cases.axis
    week = axis.week * axis.step

    def odds(cases: Cases) -> Array:
        later = expected_searches(cases, 2 * week) - expected_searches(cases, week)
        return 1.5 * np.log((np.maximum(later, 0) + 0.05) / _bar(cases)) - 0.5  # type: ignore[no-any-return]

    def table(cases: Cases) -> Array:
        return np.column_stack([odds(cases), *features(cases, week).values()])

    known = lessons[lessons.known(week) & lessons.known(2 * week)]
    if not len(known.cases):
        return lambda cases: sigmoid(odds(cases))
    seen = table(known.cases)
    scaler = Scaler.of(seen, known.weights)
    happened = persisted(known.cases, known.outcomes[week], known.outcomes[2 * week])
    slopes = logistic(with_constant(scaler(seen)), happened, known.weights, _PENALTY, odds(known.cases))
    return lambda cases: sigmoid(odds(cases) + with_constant(scaler(table(cases))) @ slopes)


def _bar(cases: Cases) -> Array:
    return np.maximum(1, cases.searches[:, : cases.axis.week].sum(axis=1) / 2)  # type: ignore[no-any-return]

"""The chance that a topic lasts."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.features import features
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import centred, logistic, ranges_of, sigmoid, with_constant

_PENALTY = 150


def persisted(cases: Cases, one_week: Array, two_weeks: Array) -> Array:
    """Whether the week after next had a search, and at least half as many as the last week."""
    return two_weeks - one_week >= _bar(cases) - 1e-9


def learn_persistence(lessons: Lessons) -> Learned:
    """A logistic regression that corrects the count model's odds."""
    week = _week(lessons.cases)
    known = lessons[lessons.known(week) & lessons.known(2 * week)]
    if not len(known.cases):
        return {}
    seen = _table(known.cases)
    ranges = ranges_of(seen, known.weights)
    happened = persisted(known.cases, known.outcomes[week], known.outcomes[2 * week])
    # A topic that lasted only because the whole site grew gets no credit for it.
    start = seen[:, 0] + np.log(known.surprise(2 * week))
    design = with_constant(centred(seen, ranges))
    return {"ranges": ranges, "slopes": logistic(design, happened, known.weights, _PENALTY, start)}


def persistence(learned: Learned, cases: Cases) -> Array:
    table = _table(cases)
    correction = with_constant(centred(table, learned["ranges"])) @ learned["slopes"] if learned else 0
    return sigmoid(table[:, 0] + correction)


def _table(cases: Cases) -> Array:
    """The count model's odds, and then the features."""
    week = _week(cases)
    later = expected_searches(cases, 2 * week) - expected_searches(cases, week)
    odds = 0.7 * np.log((np.maximum(later, 0) + 0.2) / _bar(cases)) - 0.3
    return np.column_stack([odds, *features(cases).values()])


def _week(cases: Cases) -> int:
    return cases.axis.week * cases.axis.step


def _bar(cases: Cases) -> Array:
    return np.asarray(np.maximum(1, cases.searches[:, : cases.axis.week].sum(axis=1) / 2))

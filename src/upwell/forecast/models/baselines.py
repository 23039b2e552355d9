"""The simple models that any other must beat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import searches_of


@dataclass(frozen=True)
class Rule:
    """A model that learns nothing, and so answers for any horizon directly."""

    rule: Callable[[Cases, int], Array]

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        return {}

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        return self.rule(cases, horizon)


def zero(cases: Cases, horizon: int) -> Array:
    """Nobody searches again: the volume paper's baseline."""
    return np.zeros(len(cases))


def last(cases: Cases, horizon: int) -> Array:
    """The next stretch is like the last one of the same length."""
    return cases.previous[horizon]


def last_year(cases: Cases, horizon: int) -> Array:
    """The same stretch a year earlier; the last stretch where the log is not that old."""
    return np.where(np.isnan(cases.last_year[horizon]), cases.previous[horizon], cases.last_year[horizon])


class SzaboHuberman:
    """Later popularity is a constant multiple of earlier, fitted in logarithms."""

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        known = lessons.at(horizon)
        growth = np.log1p(known.outcomes[horizon]) - np.log1p(known.cases.previous[horizon])
        return {"growth": np.array(growth @ known.weights / max(known.weights.sum(), 1e-9))}

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        return searches_of(np.log1p(cases.previous[horizon]) + learned["growth"])

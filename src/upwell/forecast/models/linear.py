"""The volume paper's regressions, and the ARMA features that it leaves to future work."""

from dataclasses import replace

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.models.baselines import SzaboHuberman
from upwell.forecast.models.design import as_choice, design_of, designs, tuned
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import logistic, ridge, searches_of, sigmoid, with_constant

_PENALTY = 3
"""Slices that are nearly always empty would otherwise get wild slopes."""


def least_squares(matrix: Array, outcomes: Array, weights: Array, logged: bool = True) -> Array:
    penalties = np.append(1e-9, np.full(matrix.shape[1], _PENALTY))
    return ridge(with_constant(matrix), np.log1p(outcomes) if logged else outcomes, weights, penalties)


def fitted_searches(matrix: Array, slopes: Array, logged: bool = True) -> Array:
    fitted = with_constant(matrix) @ slopes
    return searches_of(fitted) if logged else np.maximum(fitted, 0)


class Linear:
    """Least squares on the design matrix. T1, ε and raw or log are chosen on held-out lessons."""

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        def learn(choice: Learned, some: Lessons) -> Learned:
            design = design_of(choice)
            matrix = design.matrix(some.cases)
            return {"slopes": least_squares(matrix, some.outcomes[horizon], some.weights, design.logged)}

        every = [one._replace(logged=logged) for logged in (True, False) for one in designs(lessons.cases)]
        return tuned(list(map(as_choice, every)), learn, self.forecast, lessons.at(horizon), horizon)

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        design = design_of(learned)
        return fitted_searches(design.matrix(cases), learned["slopes"], design.logged)


class Logistic:
    """The chance that a topic recurs, on the design matrix, weighs the growth of those topics that did."""

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        def learn(choice: Learned, some: Lessons) -> Learned:
            recurred = some.outcomes[horizon] > 0
            matrix = with_constant(design_of(choice).matrix(some.cases))
            odds = logistic(matrix, recurred, some.weights, _PENALTY)
            return {"odds": odds} | SzaboHuberman().learn(replace(some, weights=some.weights * recurred), horizon, {})

        choices = list(map(as_choice, designs(lessons.cases)))
        return tuned(choices, learn, self.forecast, lessons.at(horizon), horizon)

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        chance = sigmoid(with_constant(design_of(learned).matrix(cases)) @ learned["odds"])
        return searches_of(chance * np.log1p(np.maximum(SzaboHuberman().forecast(learned, cases, horizon), 1)))


class Arma:
    """Least squares on the latest periods, first and second differences, and moving-average errors."""

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        known = lessons.at(horizon)
        return {"slopes": least_squares(_arma_terms(known.cases), known.outcomes[horizon], known.weights)}

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        return fitted_searches(_arma_terms(cases), learned["slopes"])


def _arma_terms(cases: Cases) -> Array:
    """The differences are between runs of three periods: those of single ones would only repeat the lags."""
    runs = np.log1p(np.add.reduceat(cases.searches[:, :9], [0, 3, 6], axis=1))
    level, errors = cases.searches[:, -1], []
    for searches in cases.searches.T[::-1]:
        errors.append(np.log1p(searches) - np.log1p(level))
        level = level + 0.3 * (searches - level)
    lags = np.log1p(cases.searches[:, :7])
    return np.column_stack([lags, np.diff(runs), np.diff(runs, 2), *errors[-3:], np.log1p(level)])

"""The default model: the count model, times a factor that is learned across topics.

The factor's logarithm is a penalised regression on the features and on bends of them, so with few lessons it is
near 0. Each horizon learns only how it differs from the nearer one, which has more and fresher lessons.
"""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import climbing, expected_searches, sustained
from upwell.forecast.features import circumstances, features
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import centred, ranges_of, ridge, searches_of, sigmoid, with_constant

_FIRST_PENALTY, _LATER_PENALTY = 15, 60
"""For each unit of the errors' spread: the noisier a log, the more lessons it takes to leave the count model."""
_MOST_LESSONS = 7000
_BENDS, _STEPS = 48, 3
_SHARED_LUCK = 0.6
"""How much of the luck that a lesson had at the nearer horizon is taken out of its outcome."""
_LEAST_COUNT = 0.03


class Auto:
    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        known = lessons.at(horizon).thinned(_MOST_LESSONS)
        cases, table = known.cases, _table(known.cases)
        ranges = nearer["ranges"] if nearer else ranges_of(table, known.weights)
        basis, target = _basis(centred(table, ranges), cases), _target(known, horizon)
        factor = np.zeros(len(cases))
        if nearer:
            factor, before = _log_factor(nearer, basis, cases), int(nearer["horizons"][-1])
            if before < horizon:
                luck = _target(known, before) - np.logaddexp(0, _log_count(cases, before) + factor)
                target = target - _SHARED_LUCK * np.nan_to_num(luck)
        start, penalty = _log_count(cases, horizon) + factor, _LATER_PENALTY if nearer else _FIRST_PENALTY
        slopes = _regress(_design(basis, cases, horizon), start, target, known.weights, penalty)
        return {
            "ranges": ranges,
            "horizons": np.array([*nearer.get("horizons", []), horizon]),
            "slopes": np.array([*nearer.get("slopes", []), slopes]),
        }

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        basis = _basis(centred(_table(cases), learned["ranges"]), cases)
        return searches_of(np.logaddexp(0, _log_count(cases, horizon) + _log_factor(learned, basis, cases)))


def _table(cases: Cases) -> Array:
    return np.column_stack(list(features(cases).values()))


def _basis(table: Array, cases: Cases) -> Array:
    """The features; the same as they differ between small and large topics; and bends along fixed directions.

    Sustained demand has slopes of its own, so that it is not taken for the spikes and flukes that most lessons
    are. A clear climb is too rare to learn about, and is mostly left to the count model.
    """
    plain, rng = with_constant(table), np.random.RandomState(0)
    directions = np.vstack([0.7 * rng.normal(size=_BENDS), rng.normal(size=(table.shape[1], _BENDS)) / 3])
    size, bends = 0.7 * np.tanh(0.7 * table[:, :1]), np.abs(plain @ directions) * (3 / np.sqrt(_BENDS))
    trust, steady = 1 - 0.8 * climbing(cases)[:, None], sustained(cases)[:, None]
    fitful = trust * (1 - steady)
    return np.hstack([plain * fitful, plain * (size * fitful), bends * fitful, plain * (1.5 * trust * steady)])


def _design(basis: Array, cases: Cases, horizon: int) -> Array:
    return np.column_stack([basis, *circumstances(cases, horizon).values()])


def _log_count(cases: Cases, horizon: int) -> Array:
    return np.asarray(np.log(expected_searches(cases, horizon) + _LEAST_COUNT * (horizon / cases.axis.step) ** 0.5))


def _log_factor(learned: Learned, basis: Array, cases: Cases) -> Array:
    shared, particular = np.split(learned["slopes"], [basis.shape[1]], axis=1)
    factor = basis @ shared.sum(axis=0)
    for horizon, slopes in zip(learned["horizons"].tolist(), particular, strict=True):
        factor += slopes @ np.array(list(circumstances(cases, horizon).values()))
    return np.asarray(factor)


def _target(lessons: Lessons, horizon: int) -> Array:
    """log(1 + outcome), had the site been as busy as expected. A jump in its traffic teaches nothing of topics."""
    return np.asarray(np.log1p(lessons.outcomes[horizon] / lessons.surprise(horizon)))


def _regress(design: Array, start: Array, target: Array, weights: Array, penalty: float) -> Array:
    """Least squares for log(1 + exp(start + design @ slopes)), by the Gauss-Newton method."""
    slopes = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        fitted = design @ slopes
        gradient = np.maximum(sigmoid(start + fitted), 0.03)
        errors = target - np.logaddexp(0, start + fitted)
        # Large, steady topics err very little, but that says nothing of how the next unusual one will go.
        spread = np.sqrt(np.average(errors**2 + 0.2 * gradient**2, weights=weights))
        slopes = ridge(design, fitted + np.clip(errors / gradient, -30, 30), weights * gradient**2, penalty * spread)
    return slopes

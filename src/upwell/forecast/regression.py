"""Small penalised regressions. They need only NumPy, which keeps `scan` quick to start."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array


def sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)  # type: ignore[no-any-return]


def with_constant(design: Array) -> Array:
    return np.column_stack([np.ones(len(design)), design])


def ridge(design: Array, target: Array, weights: Array, penalty: Array | float) -> Array:
    """The coefficients that minimise the weighted squared error plus `penalty` times their squares."""
    scaled = design * np.sqrt(weights)[:, None]
    gram = scaled.T @ scaled + penalty * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ (weights * target))


def logistic(
    design: Array, happened: Array, weights: Array, penalty: float, offset: Array | float = 0
) -> Array:
    """The coefficients of a penalised logistic regression, by Newton's method."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(8):
        fitted = design @ coefficients
        chance = sigmoid(offset + fitted)
        # The floor keeps a step from overshooting where the model is sure and wrong.
        slope = np.maximum(chance * (1 - chance), 0.02)
        coefficients = ridge(design, fitted + (happened - chance) / slope, weights * slope, penalty)
    return coefficients


@dataclass(frozen=True)
class Scaler:
    """Centres features and holds them to the range seen in training. What is unknown counts as average."""

    mean: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, features: Array, weights: Array) -> "Scaler":
        known = ~np.isnan(features)
        mean = weights @ np.where(known, features, 0) / np.maximum(weights @ known, 1e-12)
        filled = np.where(known, features, mean)
        return cls(mean, filled.min(axis=0), filled.max(axis=0))

    def __call__(self, features: Array) -> Array:
        return np.nan_to_num(np.clip(features, self.low, self.high) - self.mean)


Predict = Callable[[Array], Array]

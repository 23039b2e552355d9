"""Small penalised regressions. They need only NumPy, which keeps `scan` quick to start."""

import numpy as np

from upwell.arrays import Array


def sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)


def with_constant(design: Array) -> Array:
    return np.column_stack([np.ones(len(design)), design])


def ridge(design: Array, target: Array, weights: Array, penalty: Array | float) -> Array:
    """The coefficients that minimise the weighted squared error plus `penalty` times their squares."""
    scaled = design * np.sqrt(weights)[:, None]
    gram = scaled.T @ scaled + penalty * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ (weights * target))


def logistic(design: Array, happened: Array, weights: Array, penalty: float, offset: Array | float = 0) -> Array:
    """The coefficients of a penalised logistic regression, by Newton's method."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(6):
        fitted = design @ coefficients
        chance = sigmoid(offset + fitted)
        # The floor keeps a step from overshooting where the model is sure and wrong.
        slope = np.maximum(chance * (1 - chance), 0.02)
        coefficients = ridge(design, fitted + (happened - chance) / slope, weights * slope, penalty)
    return coefficients


def ranges_of(features: Array, weights: Array) -> Array:
    """Three rows: each feature's mean, least and greatest value."""
    known = ~np.isnan(features)
    mean = weights @ np.where(known, features, 0) / np.maximum(weights @ known, 1e-12)
    filled = np.where(known, features, mean)
    return np.stack([mean, filled.min(axis=0), filled.max(axis=0)])


def centred(features: Array, ranges: Array) -> Array:
    """Features held to the range seen in training, less their mean. What is unknown counts as average."""
    mean, low, high = ranges
    return np.asarray(np.nan_to_num(np.clip(features, low, high) - mean))


def log_error(forecasts: Array, outcomes: Array, weights: Array | None = None) -> float:
    """The root mean squared error of log(1 + searches)."""
    return float(np.sqrt(np.average((np.log1p(forecasts) - np.log1p(outcomes)) ** 2, weights=weights)))


def searches_of(logarithms: Array) -> Array:
    """From log(1 + searches), kept to what is possible."""
    return np.asarray(np.expm1(np.clip(logarithms, 0, 35)))

"""Turns scores into probabilities, by logistic regression on rows that the model did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from upwell.arrays import Array
from upwell.relevance.metrics import log_losses
from upwell.relevance.models.scorers import standardisation

_LEAST_SLOPE = 1e-3


def fit_log_odds(terms: Sequence[Array], relevant: Array) -> tuple[tuple[float, ...], float]:
    """A weight for each term, and an intercept. The first weight is positive, so its order is kept."""
    matrix = np.column_stack(terms)
    centre, scale = standardisation(matrix)
    matrix = np.column_stack([(matrix - centre) / scale, np.ones(len(matrix))])
    # Platt's targets stop a few well-separated rows from claiming certainty.
    hits = relevant.sum()
    targets = np.where(relevant, (hits + 1) / (hits + 2), 1 / (len(relevant) - hits + 2))

    def loss(weights: Array) -> tuple[float, Array]:
        log_odds = matrix @ weights
        return log_losses(log_odds, targets).mean(), (expit(log_odds) - targets) @ matrix / len(matrix)

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(terms)
    found = minimize(loss, np.eye(matrix.shape[1])[0], jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = found[:-1] / scale
    return tuple(map(float, weights)), float(found[-1] - weights @ centre)


def calibrate(scores: Array, relevant: Array) -> tuple[float, float]:
    """The slope and intercept that turn scores into log odds."""
    (slope,), intercept = fit_log_odds([scores], relevant)
    return slope, intercept

"""A count model: recent searches carry on at a fading rate."""

import numpy as np

from upwell.arrays import Array


def forecast_by_rate(searches: Array, elapsed: float, periods: float) -> tuple[Array, Array, Array]:
    weights = 0.5 ** (np.arange(searches.shape[1])[::-1] / 3)
    rate = searches @ weights / (weights.sum() - (1 - elapsed))
    mean = rate * (1 - 0.95**periods) / 0.05
    return mean, np.maximum(0, mean / 2 - np.sqrt(mean)), 2 * mean + np.sqrt(mean)

"""The share of false alarms among many tests."""

import numpy as np

from upwell.arrays import Array


def false_discovery_rates(p_values: Array, tested: int) -> Array:
    """Benjamini and Hochberg's adjusted p-values, for the smallest of `tested` p-values."""
    order = np.argsort(p_values)[::-1]
    rates = np.empty(len(order))
    rates[order] = np.minimum.accumulate(p_values[order] * max(tested, 1) / np.arange(len(order), 0, -1))
    return np.clip(rates, p_values, 1)

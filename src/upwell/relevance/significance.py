"""Intervals and paired tests, with queries (or folds) as the independent units."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

from upwell.arrays import Array


def mean_and_error(totals: Array, sizes: Array | None = None) -> tuple[float, float]:
    """The sum of `totals` over the sum of `sizes` (1 each unless given), and its standard error."""
    sizes = np.ones(len(totals)) if sizes is None else sizes
    mean = float(totals.sum() / sizes.sum())
    if len(totals) < 2:
        return mean, np.nan
    return mean, float(np.std(totals - mean * sizes, ddof=1) / sizes.mean() / np.sqrt(len(totals)))


def interval(totals: Array, sizes: Array | None = None) -> tuple[float, float, float]:
    """The mean of a rate, and the ends of its 95% interval."""
    mean, error = mean_and_error(totals, sizes)
    reach = stdtrit(len(totals) - 1, 0.975) * error
    return mean, float(np.maximum(mean - reach, 0)), float(np.minimum(mean + reach, 1))


def p_values_against(best: int, totals: Sequence[Array], sizes: Array | None = None) -> list[float]:
    """Two-sided paired t-tests of each against the best, adjusted by Holm's method. The best gets NaN."""
    others = np.delete(np.arange(len(totals)), best)
    raw = np.array([_paired_test(totals[other] - totals[best], sizes) for other in others.tolist()])
    order = np.argsort(raw)
    adjusted = np.full(len(totals), np.nan)
    adjusted[others[order]] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)), 1)
    return list(map(float, adjusted))


def _paired_test(differences: Array, sizes: Array | None) -> float:
    mean, error = mean_and_error(differences, sizes)
    if error == 0:
        return float(mean == 0)
    return float(2 * stdtr(len(differences) - 1, -abs(mean / error)))

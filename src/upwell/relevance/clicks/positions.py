"""The position-based click model: a click's chance is its position's `attention` times its pair's `appeal`.

Clicks fall down a list for two reasons: people look less, and the engine put the better results first. Only a
document that one query showed at several positions tells the two apart, so attention is fitted on those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression, minimize

from upwell.arrays import Array

_USUAL_POWER, _POWER_DOUBT = 0.75, 0.2
"""Without evidence, attention is the position's relative click rate to this power."""
_POSITION_DOUBT = 0.15
"""How far the logarithm of one position's attention may be expected to stray from that curve."""


@dataclass(frozen=True)
class Views:
    """A row for each pair of query and document at each position. Both are numbered from 0."""

    pairs: Array
    positions: Array
    shown: Array
    clicks: Array

    def by_pair(self, values: Array) -> Array:
        return np.bincount(self.pairs, values)

    @cached_property
    def click_rates(self) -> Array:
        """By position: above zero, and never rising."""
        shown, clicks = (np.bincount(self.positions, values) for values in (self.shown, self.clicks))
        shown = np.maximum(shown, 1e-9)
        falling = isotonic_regression(clicks / shown, weights=shown, increasing=False)
        return np.asarray(np.maximum(falling.x, 0.5 / (shown.sum() + 1)))


def attention(views: Views) -> Array:
    """How much each position is looked at, with 1 for the first.

    Given a pair's total, its clicks fall on its positions in proportion to views times attention, whatever
    its appeal. This maximises that likelihood, under a prior that shapes the curve where data cannot.
    """
    curve = np.log(views.click_rates / views.click_rates[0])
    moved = ((np.bincount(views.pairs) > 1) & (views.by_pair(views.clicks) > 0))[views.pairs]
    pairs = np.unique(views.pairs[moved], return_inverse=True)[1]
    positions, shown, clicks = views.positions[moved], views.shown[moved], views.clicks[moved]
    totals = np.bincount(pairs, clicks)

    def logarithms(surprises: Array) -> Array:
        return np.asarray((_USUAL_POWER + _POWER_DOUBT * surprises[0]) * curve + _POSITION_DOUBT * surprises[1:])

    def loss(surprises: Array) -> tuple[float, Array]:
        logs = logarithms(surprises)[positions]
        looks = shown * np.exp(logs)
        of_pairs = np.bincount(pairs, looks)
        slopes = np.bincount(positions, looks * (totals / of_pairs)[pairs] - clicks, len(curve))
        gradient = np.concatenate([[_POWER_DOUBT * slopes @ curve], _POSITION_DOUBT * slopes])
        return totals @ np.log(of_pairs) - clicks @ logs + surprises @ surprises / 2, gradient + surprises

    start = np.zeros(len(curve) + 1)
    found = logarithms(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-20, 20)] * len(start)).x)
    return np.asarray(np.exp(found - found[0]))

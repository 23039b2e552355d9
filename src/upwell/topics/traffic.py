"""How busy the site was in each period, apart from the news, and how much topics vary around their share."""

from typing import NamedTuple

import numpy as np

from upwell.arrays import Array

MOST_STEADY = 2000

_LEAST_STEADY = 5
_LEAST_DRIFT, _USUAL_DRIFT = 0.02, 0.1


class Traffic(NamedTuple):
    level: Array
    """For each period, the people that the site would have had if no topic had risen or fallen."""
    drift: float
    """The squared relative change in a topic's share from one stretch to the next that is no news."""


def ordinary_traffic(counts: Array, totals: Array) -> Traffic:
    """`counts` has a row for each topic and `totals` the site's people, for the same periods.

    The total will not do: a topic that drives the site's growth would look steady, and all others falling. So the
    level is what most steady topics agree on, and the total only where too few topics are steady.
    """
    open_periods = totals > 0
    early = np.flatnonzero(open_periods)[: max(1, int(open_periods.sum()) * 2 // 3)]
    steady = counts[(counts[:, early] > 0).mean(axis=1) >= 0.5]
    if len(steady) < _LEAST_STEADY:
        return Traffic(totals.astype(float), _USUAL_DRIFT)
    steady = steady[np.argsort(-steady.sum(axis=1), kind="stable")[:MOST_STEADY]]
    level = _agreed_level(steady, totals.astype(float))
    return Traffic(level, _drift(steady[:, open_periods], level[open_periods]))


def _agreed_level(steady: Array, totals: Array) -> Array:
    """Fits counts as share times level, with outliers clipped and no topic allowed to dominate."""
    level, clipped = totals, steady
    for _ in range(8):
        shares = clipped.sum(axis=1, keepdims=True) / level.sum()
        expected = shares * level
        spread = np.sqrt(expected + _USUAL_DRIFT * expected**2)
        clipped = np.clip(steady, expected - 1.5 * spread, expected + 1.5 * spread + 1)
        weights = 1 / (1 + _USUAL_DRIFT * shares * level.mean())
        # The total counts for a few people, which steadies periods in which these topics had hardly any.
        anchor = 3 / level.mean()
        level = ((weights * clipped).sum(axis=0) + anchor * totals) / ((weights * shares).sum() + anchor)
    return level * np.median(totals[totals > 0] / level[totals > 0])


def _drift(steady: Array, level: Array) -> float:
    width = min(4, steady.shape[1] // 4)
    if width == 0:
        return _USUAL_DRIFT
    edges = np.arange(steady.shape[1] % width, steady.shape[1], width)
    counts, exposure = np.add.reduceat(steady, edges, axis=1) + 0.5, np.add.reduceat(level, edges)
    change, noise = np.diff(np.log(counts / exposure)), 1 / counts[:, 1:] + 1 / counts[:, :-1]
    if (telling := noise < 0.15).sum() < 10:
        return _USUAL_DRIFT
    # The median of a squared normal is 0.455 of its variance.
    variance = np.median(change[telling] ** 2) / 0.455 - np.median(noise[telling])
    return max(_LEAST_DRIFT, float(variance))

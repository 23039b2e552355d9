"""Each pair's appeal, the rate at which it would be clicked in first place, and the grade that earns."""

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import gammainc, gammaincinv

from upwell.arrays import Array
from upwell.relevance.clicks.positions import Views

_EXCELLENT = 0.95
"""The quantile of appeal that stands for an excellent result on this site."""
_GRADES_FROM = (0.2, 0.45, 0.75)
"""Where grades 1, 2 and 3 begin, as shares of an excellent result's appeal."""
_PAIRS_FOR_A_QUANTILE = 20_000


def appraise(views: Views, attention: Array) -> pl.DataFrame:
    """`rating`, `confidence`, and `appeal` with the ends of its 80% interval, for each pair.

    Appeal has a gamma prior around what is usual at the pair's positions. `confidence` is the share of the
    estimate that comes from the pair's own clicks and not from that prior.
    """
    looks, clicks = views.by_pair(views.shown * attention[views.positions]), views.by_pair(views.clicks)
    expected = views.by_pair(views.shown * views.click_rates[views.positions])
    strength = _prior_strength(views, clicks, expected)
    confidence = expected / (expected + strength)
    shapes, rates = clicks + strength, looks / confidence
    appeal = shapes / rates
    cuts = _excellent_appeal(shapes, rates, confidence) * np.array(_GRADES_FROM)
    distinct, places = np.unique(shapes, return_inverse=True)
    low, high = (gammaincinv(distinct, share)[places] / rates for share in (0.1, 0.9))
    estimates = {"confidence": confidence, "appeal": appeal, "low": low, "high": high}
    # The prior alone never makes a document relevant: that would only hand the engine its own ranking back.
    return pl.DataFrame(
        {"rating": np.digitize(appeal, cuts) * (clicks > 0)}
        | {name: np.minimum(values, 1).round(4) for name, values in estimates.items()}
    )


def _prior_strength(views: Views, clicks: Array, expected: Array) -> float:
    """How many clicks the prior is worth: the less pairs differ beyond chance, the more."""
    squares = views.by_pair(views.shown * views.click_rates[views.positions] ** 2)
    # The weights keep a few much-searched pairs from deciding alone.
    weights = 1 / (1 + expected) ** 2
    beyond_chance = weights @ ((clicks - expected) ** 2 - expected + squares)
    # A small log leans towards a strength of 1.
    return float(np.clip((weights @ (expected**2 - squares) + 1) / (max(beyond_chance, 0) + 1), 0.3, 10))


def _excellent_appeal(shapes: Array, rates: Array, weights: Array) -> float:
    """From the pairs' whole distributions, as their means huddle together when clicks are few."""
    some = slice(None, None, 1 + len(shapes) // _PAIRS_FOR_A_QUANTILE)

    def surplus(appeal: float) -> float:
        return float(np.average(gammainc(shapes[some], rates[some] * appeal), weights=weights[some]) - _EXCELLENT)

    return float(brentq(surplus, 0, 1)) if surplus(1) > 0 else 1.0

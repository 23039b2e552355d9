"""80% intervals, from a model's errors on cases that it did not learn from."""

from statistics import NormalDist

import numpy as np

from upwell.arrays import Array

QUANTILES = (0.1, 0.9)

_LEVELS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5.5, 7, 9, 12])
"""Values of log(1 + forecast) at which errors are summed up."""
_PRIOR_CASES = 20
_PRIOR_ERRORS = np.array([NormalDist().inv_cdf((rank + 0.5) / 40) for rank in range(40)])


def spread_of(forecasts: Array, outcomes: Array, weights: Array, periods: float, stretches: float) -> Array:
    """Two rows: for each level of forecast, how far below and above it the outcome falls, in log(1 + searches).

    These are weighted quantiles of the errors at nearby levels. A count model's errors prevail where those are
    few, or where the log has shown only a few `stretches` of so many `periods`, as topics share their surprises.
    """
    levels = np.log1p(forecasts)
    errors = np.log1p(outcomes) - levels
    # Ordinary topics are steadier than live ones, so here they count for less still.
    weights = weights**1.5 * weights.sum() / max((weights**1.5).sum(), 1e-9)
    ends = []
    for level in _LEVELS:
        near = weights * np.exp(-0.5 * ((levels - level) / (0.15 + 0.2 * level)) ** 2)
        prior = _PRIOR_ERRORS * _usual_error(np.expm1(level), periods)
        pooled = np.append(near, np.full(len(prior), (_PRIOR_CASES + near.sum() / stretches) / len(prior)))
        ends.append(np.quantile(np.append(errors, prior), QUANTILES, weights=pooled, method="inverted_cdf"))
    below, above = np.transpose(ends)
    return np.stack([np.minimum(below, 0), np.maximum(above, 0)])


def band_around(forecasts: Array, spread: Array) -> Array:
    """Three rows: the forecasts, and the low and high ends."""
    levels = np.log1p(forecasts)
    low, high = (np.expm1(levels + np.interp(levels, _LEVELS, end)) for end in spread)
    return np.stack([forecasts, np.maximum(low, 0), high])


def rounded(band: Array) -> Array:
    """The forecast to a tenth. The ends are whole searches, as outcomes are."""
    forecasts = band[0].round(1)
    low, high = np.minimum(band[1].round(), np.floor(forecasts)), np.maximum(band[2].round(), forecasts)
    return np.asarray(np.stack([forecasts, low, high]) + 0.0)


def _usual_error(forecast: float, periods: float) -> float:
    """Poisson noise, and a change in demand that grows with the horizon."""
    share = (forecast + 0.3) / (forecast + 1.3)
    return float(np.sqrt(share * (1 - share) + share**2 * (0.8 + 0.12 * np.log1p(periods)) ** 2))

"""The count model: a topic's share of traffic carries on, and what is above its usual share fades."""

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.forecast.cases import Cases

_DOUBT_OF_YOUTH = 0.5
"""A young topic's searches are spread over its age and this many periods more."""


def decayed(counts: Array, half_life: float) -> Array:
    """The mean of each row, with weights that halve every so many columns."""
    weights = 0.5 ** (np.arange(counts.shape[1]) / half_life)
    return np.asarray(counts @ (weights / weights.sum()))


def share(cases: Cases, half_life: float) -> Array:
    return decayed(cases.searches, half_life) / np.maximum(decayed(cases.site, half_life), 1e-9)


def expected_searches(cases: Cases, horizon: int) -> Array:
    half_life, fade = (1.5, 7) if cases.axis.step == DAY else (0.7, 1)
    lately, fades = share(cases, half_life), horizon / cases.axis.step / fade
    usual = np.minimum(lately, share(cases, 10))
    # A topic is noticed for its first few searches, so only beyond those does a short life mean a high rate.
    total, lived = cases.searches.sum(axis=1), 1 - 0.5 ** ((cases.age + _DOUBT_OF_YOUTH) / half_life)
    lately = lately / lived ** (total / (total + 8))
    coming = usual + (lately - usual) * np.log1p(fades) / fades
    return np.asarray(coming * total / (total + 1) * cases.outlook[horizon])

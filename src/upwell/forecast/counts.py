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


def sustained(cases: Cases) -> Array:
    """From 0 to 1: whether many people searched in each of the last three periods."""
    return np.asarray(1 - np.exp(-cases.people[:, :3].min(axis=1) / 6))


def climbing(cases: Cases) -> Array:
    """From 0 to 1: whether sustained demand stood clearly higher in both of the last two periods, and is not down."""
    site = cases.site[:, :4] + 10
    now, before, *earlier = (cases.people[:, :4] * site.mean(axis=1, keepdims=True) / site).T
    lower, base = np.minimum(now, before), np.mean(earlier, axis=0)
    spreads = (lower - base) / np.sqrt(lower + base / 2 + 0.01 * base**2 + 1)
    holding = np.interp(now / (before + 1e-9), (0.8, 1), (0, 1))
    return np.asarray(sustained(cases) * np.interp(spreads, (1, 2.5), (0, 1)) * holding)


def expected_searches(cases: Cases, horizon: int) -> Array:
    half_life, fade = (1.5, 7) if cases.axis.step == DAY else (0.7, 1)
    lately, fades = share(cases, half_life), horizon / cases.axis.step / fade
    held = sustained(cases) * (cases.searches[:, :4] / np.maximum(cases.site[:, :4], 1e-9)).min(axis=1)
    usual = np.minimum(lately, np.maximum(share(cases, 10), 0.8 * held))
    # A topic is noticed for its first few searches, so only beyond those does a short life mean a high rate.
    lived, logged = (1 - 0.5 ** ((time + _DOUBT_OF_YOUTH) / half_life) for time in (cases.age, cases.span))
    total = cases.searches.sum(axis=1)
    lately = lately * (logged / lived) ** (total / (total + 8))
    coming = usual + (lately - usual) * np.log1p(fades) / fades
    searches = coming * total / (total + 1) * cases.outlook[horizon]
    # A climb goes on at about its latest pace, whatever the rest of the site does.
    periods = cases.outlook[horizon] / np.maximum(cases.outlook[cases.axis.step], 1e-9)
    at_pace = decayed(cases.searches, 0.3) * periods / np.sqrt(1 + fades / 4)
    return np.asarray(searches + climbing(cases) * np.maximum(at_pace - searches, 0))

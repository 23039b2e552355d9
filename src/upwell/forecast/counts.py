"""The count model: a topic's recent rate carries on, and what is above its usual rate fades. It learns nothing."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases


def decayed(counts: Array, half_life: float) -> Array:
    """The mean of each row, with weights that halve every so many columns."""
    weights = 0.5 ** (np.arange(counts.shape[1]) / half_life)
    return counts @ (weights / weights.sum())  # type: ignore[no-any-return]


def expected_searches(cases: Cases, horizon: int) -> Array:
    periods = horizon / cases.axis.step
    daily = cases.axis.period.days == 1
    rate = decayed(cases.searches, 1.5 if daily else 0.7)
    usual = np.minimum(rate, decayed(cases.searches, 10))
    fade = 7 if daily else 1
    lasting = fade * np.log1p(periods / fade)
    return (usual * periods + (rate - usual) * lasting) * cases.rhythm[horizon]  # type: ignore[no-any-return]

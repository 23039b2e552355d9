"""Topics that come back every year."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases

_TIMES_USUAL, _SPREADS = 3, 5


def is_seasonal(cases: Cases) -> Array:
    """Whether a topic peaked around this time last year, was far quieter since, and is up again."""
    usual = cases.year_rate
    far_above = _TIMES_USUAL * usual + _SPREADS * np.sqrt(usual + 1)
    lately = cases.searches[:, : 2 * cases.axis.week].max(axis=1)
    return np.asarray((cases.season_peak > far_above) & (lately > 1.5 * usual))

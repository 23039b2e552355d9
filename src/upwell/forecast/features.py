"""What `auto` knows of a case, mostly as logarithms of ratios, so that small and large topics teach each other."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases
from upwell.forecast.counts import decayed


def features(cases: Cases, horizon: int) -> dict[str, Array]:
    base = np.log(decayed(cases.searches, 2) + 0.05)
    named = {f"rate {life}": np.log(decayed(cases.searches, life) + 0.05) - base for life in (0.5, 7, 28)}
    return named | {
        "level": base / 2,
        "people": np.log(decayed(cases.people, 2) + 0.05) - base,
        "wordings": np.log(decayed(cases.wordings, 2) + 0.05) - base,
        "age": np.log1p(np.minimum(cases.age, 28)),
        "lateness": cases.lateness,
    }

"""The ways to scale a signal, each fitted on training rows alone."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from upwell.arrays import Array
from upwell.errors import choose
from upwell.relevance.names import split_names

STEPS = {
    "none": "leave signals as they are",
    "log": "logarithms of skewed signals; zero counts as 0, or as -1 where most values are zero",
    "log-apart": "as log, but zero always counts as -1, and so stays apart from one",
    "zero-indicator": "an extra 0 or 1 for each skewed signal that is mostly zero",
    "z-score": "subtract the mean and divide by the standard deviation",
    "max": "divide by the largest size, where that is above 1",
}
SKEWED_FROM = 3.0
"""An exponential distribution has a skewness of 2; counts of links or clicks have far more."""


@dataclass(frozen=True)
class Scaling:
    """x becomes (log(x / log_unit) - centre) / scale, without the logarithm when `log_unit` is 0."""

    log_unit: float = 0.0
    log_of_zero: float = 0.0
    centre: float = 0.0
    scale: float = 1.0

    def apply(self, values: Array) -> Array:
        values = values.astype(np.float64)
        if self.log_unit:
            values = np.where(values > 0, np.log(np.maximum(values / self.log_unit, 1)), self.log_of_zero)
        return (values - self.centre) / self.scale


def parse_steps(scaling: str) -> frozenset[str]:
    """The steps in a list such as `log,max`. They apply in the order of `STEPS`."""
    steps = frozenset(split_names(scaling))
    for step in sorted(steps):
        choose(STEPS, step, "scaling")
    return steps


def skewness(values: Array) -> float:
    deviations = values.astype(np.float64) - values.mean(dtype=np.float64)
    variance = np.mean(deviations**2)
    return float(np.mean(deviations**2 * deviations) / variance**1.5) if variance else 0.0


def is_skewed(values: Array) -> bool:
    """Whether a logarithm would help: a long right tail, no negative value, and more than two values."""
    if not len(values) or values.min() < 0:
        return False
    return bool(((values > values.min()) & (values < values.max())).any()) and skewness(values) > SKEWED_FROM


def is_mostly_zero(values: Array) -> bool:
    return bool(2 * np.count_nonzero(values) <= len(values))


def fit_scaling(values: Array, steps: Collection[str]) -> Scaling:
    scaling = Scaling()
    if not len(values):
        return scaling
    if ("log" in steps or "log-apart" in steps) and is_skewed(values):
        # The unit is 1 for counts. It keeps the logarithms of fractions from falling below that of zero.
        unit = float(np.quantile(values[values > 0], 0.001, method="lower"))
        scaling = Scaling(unit, -1.0 if "log-apart" in steps or is_mostly_zero(values) else 0.0)
    if "z-score" in steps:
        logged = scaling.apply(values)
        scaling = replace(scaling, centre=float(logged.mean()), scale=float(logged.std()) or 1.0)
    if "max" in steps:
        scaling = replace(scaling, scale=scaling.scale * max(float(np.abs(scaling.apply(values)).max()), 1.0))
    return scaling

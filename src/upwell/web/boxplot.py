"""The geometry of box plots on a shared axis, in per cent of its length."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array


@dataclass(frozen=True)
class Box:
    name: str
    quartiles: list[float]
    """In the data's units."""
    places: list[float]
    """Of the lower whisker, the three quartiles and the upper whisker."""
    outliers: list[float]
    """One for each half per cent of the axis that has any, so that size does not grow with rows."""


@dataclass(frozen=True)
class BoxPlot:
    boxes: list[Box]
    ticks: list[tuple[float, float]]
    """The place and value of each."""


def box_plot(columns: Mapping[str, Array]) -> BoxPlot:
    """Tukey's: whiskers reach the last values within 1.5 times the box's length. No column may be empty."""
    low = min(float(values.min()) for values in columns.values())
    span = max(float(values.max()) for values in columns.values()) - low or 1.0

    def placed(values: Array) -> Array:
        return np.asarray((values - low) / span * 100)

    boxes = []
    for name, values in columns.items():
        first, median, third = quartiles = np.quantile(values, [0.25, 0.5, 0.75])
        inside = (values >= first - 1.5 * (third - first)) & (values <= third + 1.5 * (third - first))
        places = placed(np.array([values[inside].min(), first, median, third, values[inside].max()]))
        outliers = np.unique((placed(values[~inside]) * 2).round() / 2)
        boxes.append(Box(name, quartiles.tolist(), places.round(2).tolist(), outliers.tolist()))
    ticks = _round_numbers(low, span)
    return BoxPlot(boxes, list(zip(placed(ticks).round(2).tolist(), ticks.tolist(), strict=True)))


def _round_numbers(low: float, span: float) -> Array:
    steps = 10 ** np.floor(np.log10(span / 4)) * np.array([1, 2, 5, 10])
    step = steps[span / steps <= 5][0]
    return np.asarray(np.arange(np.ceil(low / step), np.floor((low + span) / step) + 1) * step + 0.0)

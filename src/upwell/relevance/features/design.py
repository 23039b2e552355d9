"""The recipe that turns a table of signals into a matrix of finite numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.files.columns import listing
from upwell.relevance.features.groups import STATISTICS, fill_statistics, query_means
from upwell.relevance.features.scaling import Scaling, fit_scaling, is_mostly_zero, is_skewed
from upwell.relevance.inputs.pairs import PAIR
from upwell.relevance.inputs.signals import CATEGORY, NUMBER
from upwell.relevance.judgements import Judgements
from upwell.relevance.metrics import auc

MOST_LEVELS = 100
MOST_GROUPED = 20
"""Query statistics multiply the width of the matrix, so only the most telling signals get them."""
_LARGEST = 1e37
"""Leaves room for differences in float32."""


@dataclass(frozen=True)
class Feature:
    signal: str
    kind: str = "value"
    """`value`, or a 0 or 1 for `missing`, `positive` or `equals`."""
    level: str = ""
    fill: float = 0.0
    """Stands in for a missing value."""
    scaling: Scaling = field(default_factory=Scaling)

    @property
    def name(self) -> str:
        endings = {"value": "", "equals": f"={self.level}"}
        return self.signal + endings.get(self.kind, f" is {self.kind}")

    def of(self, signal: pl.Series) -> Array:
        if self.kind == "equals":
            return signal.eq_missing(self.level).to_numpy()
        values = signal.to_numpy()
        if self.kind == "missing":
            return np.asarray(np.isnan(values))
        if self.kind == "positive":
            return values > 0
        return self.scaling.apply(np.where(np.isnan(values), self.fill, values)).clip(-_LARGEST, _LARGEST)


@dataclass(frozen=True)
class Design:
    """The matrix has a column for each feature, then for each statistic one for each grouped feature."""

    features: tuple[Feature, ...]
    grouped: tuple[int, ...] = ()
    statistics: tuple[str, ...] = ()

    @property
    def kinds(self) -> dict[str, str]:
        """The signals that the design needs."""
        return {feature.signal: CATEGORY if feature.kind == "equals" else NUMBER for feature in self.features}

    @property
    def owners(self) -> list[str]:
        """The signal behind each column of the matrix."""
        signals = [feature.signal for feature in self.features]
        return signals + [signals[index] for index in self.grouped] * len(self.statistics)

    def is_sound(self) -> bool:
        known = all(feature.kind in ("value", "missing", "positive", "equals") for feature in self.features)
        return known and set(self.statistics) <= set(STATISTICS) and bool(self.grouped) <= bool(self.statistics)

    def matrix(self, signals: pl.DataFrame, starts: Array) -> Array:
        """Query `i` must have the rows `starts[i]:starts[i + 1]`."""
        matrix = np.empty((len(signals), len(self.owners)), np.float32)
        for index, feature in enumerate(self.features):
            matrix[:, index] = feature.of(signals[feature.signal])
        if self.grouped:
            fill_statistics(matrix[:, self.grouped], starts, self.statistics, matrix[:, len(self.features) :])
        return matrix


def fit_design(judgements: Judgements, steps: Collection[str], statistics: Sequence[str] = ()) -> Design:
    """Scaled signals, with the median and a flag for missing values, and `statistics` of each query."""
    features = [feature for signal in judgements.signals for feature in _features(signal, steps)]
    design = _checked(features, judgements)
    if not statistics:
        return design
    return replace(design, grouped=_worth_grouping(design, judgements), statistics=tuple(statistics))


def portable_design(judgements: Judgements) -> Design:
    """Signals as an engine sees them: one document at a time, unscaled, and 0 where missing."""
    features = []
    for signal in judgements.signals:
        features += _levels(signal) if signal.dtype == pl.String else [Feature(signal.name)]
    return _checked(features, judgements)


def _checked(features: Sequence[Feature], judgements: Judgements) -> Design:
    if not features:
        raise UpwellError(f"No value of {listing(judgements.signals.columns)} recurs, so there is nothing to learn.")
    return Design(tuple(features))


def _features(signal: pl.Series, steps: Collection[str]) -> list[Feature]:
    if signal.dtype == pl.String:
        return _levels(signal)
    if signal.name in PAIR:
        # Ids are signals only as the paper has them, which is unscaled.
        return [Feature(signal.name)]
    values = signal.drop_nulls().to_numpy()
    fill = float(np.quantile(values, 0.5, method="lower")) if len(values) else 0.0
    features = [Feature(signal.name, fill=fill, scaling=fit_scaling(values, steps))]
    if signal.null_count():
        features.append(Feature(signal.name, "missing"))
    if "zero-indicator" in steps and is_skewed(values) and is_mostly_zero(values):
        features.append(Feature(signal.name, "positive"))
    return features


def _levels(signal: pl.Series) -> list[Feature]:
    """A flag for each common category. A rare, new or missing one raises no flag."""
    counts = signal.rename("level").drop_nulls().value_counts().filter(pl.col("count") > 1)
    common = counts.sort("count", "level", descending=[True, False])["level"].head(MOST_LEVELS)
    return [Feature(signal.name, "equals", level) for level in common]


def _worth_grouping(design: Design, judgements: Judgements) -> tuple[int, ...]:
    strengths = {}
    for index, feature in enumerate(design.features):
        if feature.kind == "value":
            values = feature.of(judgements.signals[feature.signal])
            relative = values - query_means(values, judgements.starts)
            if np.abs(relative).max() > 1e-9 * np.abs(values).max():
                strengths[index] = np.nan_to_num(abs(auc(relative, judgements.relevant) - 0.5))
    return tuple(sorted(sorted(strengths, key=lambda index: -strengths[index])[:MOST_GROUPED]))

"""Describes judgements before any model sees them: the paper's Table 1, correlations, skew and drift."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.feedback import note, warn
from upwell.files.columns import listing
from upwell.files.output import check_output
from upwell.files.sources import Source
from upwell.relevance.features.scaling import is_skewed, skewness
from upwell.relevance.inputs.labelled import read_labelled
from upwell.relevance.inputs.pairs import Pairs
from upwell.relevance.inputs.reading import Reading, has_labels, read_pairs, rereadable
from upwell.relevance.inputs.signals import choose_signals, parse_signals
from upwell.relevance.judgements import learning_threshold
from upwell.relevance.leaks import find_leaks

_TABLE = {
    **dict.fromkeys(["attribute", "role", "type", "dataset"], pl.String),
    **dict.fromkeys(["rows", "missing", "distinct"], pl.Int64),
    **dict.fromkeys(["mean", "variance", "q1", "median", "q3", "min", "max", "skew"], pl.Float64),
    "skewed": pl.Boolean,
    **dict.fromkeys(["label_correlation", "drift"], pl.Float64),
}
_NOTABLE_DRIFT = 0.1


@dataclass(frozen=True)
class Profile:
    source: str
    queries: int
    roles: dict[str, str]
    """`label`, `id` or `signal`, for each attribute."""
    training: pl.DataFrame
    test: pl.DataFrame | None
    warnings: list[str]

    def table(self) -> pl.DataFrame:
        label = next((self.training[name] for name, role in self.roles.items() if role == "label"), None)
        rows = []
        for column in self.training:
            known = {"attribute": column.name, "role": self.roles[column.name], "type": _type(column)}
            rows.append(known | _summary(column, "training") | {"label_correlation": _correlation(column, label)})
            if self.test is not None and column.name in self.test:
                other = self.test[column.name]
                rows.append(known | _summary(other, "test") | {"drift": drift(column, other)})
        return pl.DataFrame(rows, _TABLE).fill_nan(None)

    def correlations(self) -> pl.DataFrame:
        """Pearson's, between all numeric attributes of the training rows, over the rows that have both."""
        numbers = self.training.select(pl.col(pl.Float64))
        known = numbers.select(pl.all().is_not_null()).to_numpy().astype(float)
        values = numbers.select((pl.all() - pl.all().mean()).fill_null(0)).to_numpy()
        counts, sums = known.T @ known, values.T @ known
        spreads = counts * ((values**2).T @ known) - sums**2
        with np.errstate(divide="ignore", invalid="ignore"):
            matrix = (counts * (values.T @ values) - sums * sums.T) / np.sqrt(spreads * spreads.T)
        heading = "attribute" if "attribute" not in numbers.columns else "(attribute)"
        table = pl.from_numpy(matrix.clip(-1, 1), numbers.columns, orient="row").fill_nan(None)
        return table.insert_column(0, pl.Series(heading, numbers.columns, pl.String))


def describe(
    judgements: Source,
    test: Source | None = None,
    *,
    correlations: bool = False,
    report: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> pl.DataFrame:
    """A row for each attribute of the training rows, and beside it one for the `test` rows.

    Warns when row order or an id predicts the label. `correlations` gives their matrix instead, and `report`
    also writes a page with both, and with box plots before and after each scaling.
    """
    options = Reading(**reading)
    if report is not None:
        check_output(Path(report), [judgements, test, options.signals])
    profile = _profile(judgements, test, options)
    table = profile.table()
    if skewed := table.filter("skewed", role="signal", dataset="training")["attribute"].to_list():
        note(f"Skewed, and so scaled by logarithm: {listing(skewed)}.")
    profile = replace(profile, warnings=profile.warnings + _drift_warnings(table))
    for warning in profile.warnings:
        warn(warning)
    if report is not None:
        from upwell.web.relevance import profile_page

        profile_page(profile, table).save(report)
    return profile.correlations() if correlations else table


def _profile(judgements: Source, test: Source | None, reading: Reading) -> Profile:
    pairs = _read(judgements, reading, reading.label_column is not None)
    kinds = choose_signals(pairs, reading.categorical or ()) if pairs.cells.width else {}
    training, warnings = _attributes(pairs, kinds), []
    roles = {name: "signal" if name in kinds else "id" for name in training.columns}
    if pairs.labels is not None:
        roles[training.columns[0]], grades = "label", pairs.labels.to_numpy()
        relevant = grades >= learning_threshold(grades, reading.relevant_from)
        warnings = find_leaks(pairs, relevant, has_document_ids="doc_id" in pairs.names)
        if relevant.all() or not relevant.any():
            warnings.append(f"{pairs.source} has a single class, so no model can learn from it.")
    other = None
    if test is not None:
        other = _attributes(_read(test, replace(reading, ignore=None, categorical=None), False), kinds)
    return Profile(pairs.source, pairs.keys()["query_id"].n_unique(), roles, training, other, warnings)


def _read(source: Source, reading: Reading, needs_labels: bool) -> Pairs:
    source = rereadable(source)
    if needs_labels or has_labels(source, reading):
        return read_labelled([source], reading)
    pairs = read_pairs(source, reading)
    if not len(pairs):
        raise UpwellError(f"{pairs.source} has no rows.")
    note(f"Found no label column in {pairs.source}.")
    return replace(pairs, cells=pairs.cells.drop(reading.ignore or (), strict=False))


def _attributes(pairs: Pairs, kinds: dict[str, str]) -> pl.DataFrame:
    """The label, the ids (as numbers where they are) and the signals."""
    columns = [] if pairs.labels is None else [pairs.labels.alias(pairs.labels.name or "label")]
    for role, name in pairs.names.items():
        ids = pairs.keys()[role].alias(name)
        numbers = ids.cast(pl.Float64, strict=False)
        columns.append(numbers if numbers.is_finite().fill_null(False).all() else ids)
    return pl.DataFrame([*columns, *parse_signals(pairs, kinds, pl.Float64)])


def _type(column: pl.Series) -> str:
    if column.dtype == pl.String:
        return "text"
    values = column.drop_nulls()
    return "boolean" if values.is_in([0.0, 1.0]).all() else "integer" if (values % 1 == 0).all() else "real"


def _summary(column: pl.Series, dataset: str) -> dict[str, Any]:
    known = column.drop_nulls()
    summary = {"dataset": dataset, "rows": len(column), "missing": column.null_count(), "distinct": known.n_unique()}
    if column.dtype == pl.String or known.is_empty():
        return summary
    values = known.to_numpy()
    quantiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist()
    return {
        **summary,
        **dict(zip(("min", "q1", "median", "q3", "max"), quantiles, strict=True)),
        "mean": known.mean(),
        "variance": known.var(),
        "skew": skewness(values),
        "skewed": is_skewed(values),
    }


def _correlation(column: pl.Series, label: pl.Series | None) -> float | None:
    if label is None or column.dtype == pl.String:
        return None
    both = pl.DataFrame({"column": column, "label": label}).drop_nulls()
    return both.select(pl.corr("column", "label")).item()  # type: ignore[no-any-return]


def drift(training: pl.Series, test: pl.Series) -> float | None:
    """From 0 to 1: the Kolmogorov-Smirnov distance for numbers, and total variation for categories."""
    training, test = training.drop_nulls(), test.drop_nulls()
    if training.dtype != test.dtype or training.is_empty() or test.is_empty():
        return None
    places = pl.concat([training, test]).rank("dense").to_numpy()
    weights: Array = np.repeat([1 / len(training), -1 / len(test)], [len(training), len(test)])
    gaps = np.bincount(places, weights)
    return float(np.abs(gaps).sum() / 2 if training.dtype == pl.String else np.abs(gaps.cumsum()).max())


def _drift_warnings(table: pl.DataFrame) -> list[str]:
    rows = table.group_by("dataset").agg(pl.col("rows").first())["rows"].to_numpy()
    by_chance = 2 * np.sqrt((1 / rows).sum())
    drifted = table.filter(pl.col("drift") > max(_NOTABLE_DRIFT, by_chance), role="signal")["attribute"].to_list()
    return [f"The test rows differ from the training rows in {listing(drifted)}."] if drifted else []

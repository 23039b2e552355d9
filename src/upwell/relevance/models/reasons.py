"""Splits any model's score into what each signal contributed."""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.relevance.features.design import Design
from upwell.relevance.models.scorers import Scorer

_REASONS_SHOWN = 3
_ROWS_TIMES_SIGNALS = 40_000
"""The work that importances may take."""


def effects(scorer: Scorer, design: Design, typical: Array, features: Array, starts: Array) -> dict[str, Array]:
    """How far each signal moves each row's score from a typical row's. They add up to the whole distance.

    Signals are switched from typical to actual one by one, then back in the same order, and the two changes
    averaged. That is the Shapley value wherever signals interact at most in pairs.
    """
    owners, baseline = np.array(design.owners), np.broadcast_to(typical, features.shape)
    mixed = np.array(baseline, order="C")
    before = scorer.score(mixed, starts)
    found = {signal: np.zeros(len(features)) for signal in design.kinds}
    for goal, weight in ((features, 0.5), (baseline, -0.5)):
        for signal, effect in found.items():
            columns = np.flatnonzero(owners == signal)
            if (mixed[:, columns] != goal[:, columns]).any():
                mixed[:, columns] = goal[:, columns]
                after = scorer.score(mixed, starts)
                effect += weight * (after - before)
                before = after
    return found


def importances(scorer: Scorer, design: Design, typical: Array, features: Array, starts: Array) -> dict[str, float]:
    """Each signal's share of the mean size of all effects."""
    found = effects(scorer, design, typical, features, starts)
    sizes = {signal: float(np.abs(effect).mean()) for signal, effect in found.items()}
    total = sum(sizes.values()) or 1.0
    return {signal: sizes[signal] / total for signal in sorted(sizes, key=lambda signal: -sizes[signal])}


def rows_for_importances(design: Design) -> int:
    return int(np.clip(_ROWS_TIMES_SIGNALS // len(design.kinds), 150, 1_000))


def in_words(found: dict[str, Array], signals: pl.DataFrame) -> pl.Series:
    """Each row's largest effects, as in `bm25 = 12.5 (+0.84); brand = acme (-0.31)`."""
    names, matrix = list(found), np.column_stack(list(found.values()))
    largest = np.argsort(-np.abs(matrix), axis=1, kind="stable")[:, :_REASONS_SHOWN]

    def reason(row: int, index: int) -> str:
        value = signals[row, names[index]]
        shown = "missing" if value is None else value if isinstance(value, str) else f"{value:g}"
        return f"{names[index]} = {shown} ({matrix[row, index]:+.2g})"

    texts = [
        "; ".join(reason(row, index) for index in indexes if abs(matrix[row, index]) > 1e-9)
        for row, indexes in enumerate(largest.tolist())
    ]
    return pl.Series("reasons", texts, pl.String)

"""Judged pairs as models see them: without ids, and in an order that depends only on their content."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import xxhash

from upwell.arrays import Array, run_starts
from upwell.errors import UpwellError
from upwell.feedback import counted, note
from upwell.relevance.inputs.pairs import Pairs
from upwell.relevance.inputs.reading import Reading
from upwell.relevance.inputs.signals import choose_signals, parse_signals


@dataclass(frozen=True)
class Judgements:
    """Each query's rows stand together."""

    queries: Array
    signals: pl.DataFrame
    grades: Array
    relevant_from: float
    source_rows: Array
    """Where each row stood in its source."""

    def __len__(self) -> int:
        return len(self.grades)

    @cached_property
    def relevant(self) -> Array:
        return self.grades >= self.relevant_from

    @cached_property
    def starts(self) -> Array:
        """Query `i` has the rows `starts[i]:starts[i + 1]`."""
        return run_starts(self.queries)

    @cached_property
    def numbers(self) -> Array:
        """Each row's query, counted from 0."""
        return np.repeat(np.arange(self.query_count), np.diff(self.starts))

    @property
    def query_count(self) -> int:
        return len(self.starts) - 1

    def where(self, kept: Array) -> "Judgements":
        signals = self.signals.filter(pl.Series(kept))
        return Judgements(self.queries[kept], signals, self.grades[kept], self.relevant_from, self.source_rows[kept])

    def folds(self, count: int) -> Array:
        """Each row's fold. Queries with something relevant are dealt out first, so that folds are alike."""
        barren = np.add.reduceat(self.relevant, self.starts[:-1]) == 0
        dealt = np.argsort(np.argsort(barren, kind="stable"))
        return np.asarray(dealt[self.numbers] % count)


def judgements_of(pairs: Pairs, reading: Reading) -> Judgements:
    assert pairs.labels is not None
    signals = parse_signals(pairs, choose_signals(pairs, reading.categorical or ()))
    grades = pairs.labels.to_numpy()
    threshold = learning_threshold(grades, reading.relevant_from)
    _require_two_classes(pairs.source, grades, threshold)
    queries = pairs.query_numbers()
    if queries.max() == 0:
        raise UpwellError(f"{pairs.source} has only one query; checking a model takes at least two.")
    order = _content_order(queries, signals, grades)
    judgements = Judgements(queries[order], signals[order], grades[order], threshold, order)
    note(
        f"Read {counted(len(grades), 'judgement')} of {counted(judgements.query_count, 'query', 'queries')} "
        f"with {counted(signals.width, 'signal')}; {judgements.relevant.mean():.1%} are relevant "
        f"(grade {threshold:g} or more)."
    )
    return judgements


def relevance_threshold(grades: Array, chosen: float | None) -> float:
    """Grade 1 and up is relevant, as in trec_eval. On a scale from 0 to 1, the upper half is."""
    if chosen is not None:
        return float(chosen)
    return 0.5 if grades.max() <= 1 and (grades % 1 != 0).any() else 1.0


def learning_threshold(grades: Array, chosen: float | None) -> float:
    """On a scale that starts above 0, such as 1 to 5, the lowest grade is the irrelevant one."""
    threshold, levels = relevance_threshold(grades, chosen), np.unique(grades)
    return float(levels[1]) if chosen is None and len(levels) > 1 and levels[0] >= 1 else threshold


def _require_two_classes(source: str, grades: Array, threshold: float) -> None:
    lowest, highest = grades.min(), grades.max()
    if lowest == highest:
        raise UpwellError(f"{source} has a single class: every label is {lowest:g}. Add rows of the other class.")
    if not lowest < threshold <= highest:
        raise UpwellError(
            f"{source} has a single class: its labels run from {lowest:g} to {highest:g}, and relevant means "
            f"{threshold:g} or more. Set the lowest relevant grade with --relevant-from."
        )


def _content_order(queries: Array, signals: pl.DataFrame, grades: Array) -> Array:
    """Row order and ids can leak labels, and would steer sampling and folds; a hash of the content cannot."""
    rows = fingerprints(np.column_stack([grades, *map(_as_floats, signals)]))
    totals = np.zeros(queries.max() + 1, np.uint64)
    np.add.at(totals, queries, rows)
    return np.lexsort((rows, queries, totals[queries]))


def _as_floats(signal: pl.Series) -> Array:
    if signal.dtype == pl.String:
        hashes = {text: xxhash.xxh32_intdigest(text.encode()) >> 8 for text in signal.drop_nulls().unique()}
        signal = signal.replace_strict(hashes, default=None, return_dtype=pl.Float32)
    return signal.fill_null(np.inf).to_numpy()


def fingerprints(matrix: Array) -> Array:
    """A hash of each row as float32, by the finaliser of SplitMix64."""
    hashes = np.zeros(len(matrix), np.uint64)
    for column in matrix.T:
        # Adding zero makes -0.0 and 0.0 the same bits.
        hashes += (column.astype(np.float32) + np.float32(0)).view(np.uint32) + np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ (hashes >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes = (hashes ^ (hashes >> 27)) * np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> 31
    return hashes

"""How a row compares with the other candidates of its query."""

from collections.abc import Sequence

import numpy as np

from upwell.arrays import Array
from upwell.compiled import kernel

STATISTICS = (
    "above mean", "mean", "spread", "minimum", "maximum", "below maximum", "above minimum", "z-score", "rank",
    "ties",
)  # fmt: skip
"""In the order in which the kernel computes them. Rank and ties are shares of the query's rows."""
PAPER_STATISTICS = STATISTICS[:2]


def fill_statistics(values: Array, starts: Array, statistics: Sequence[str], out: Array) -> None:
    """Write each statistic of each column of `values` to `out`, one statistic after another."""
    wanted = np.array([STATISTICS.index(name) for name in statistics], np.int64)
    numbers = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    block = np.empty((len(values), len(wanted)), np.float32)
    for index, column in enumerate(np.ascontiguousarray(values.T, np.float64)):
        _statistics(column, np.lexsort((column, numbers)), starts, wanted, block)
        out[:, index :: values.shape[1]] = block


@kernel
def _statistics(values: Array, order: Array, starts: Array, wanted: Array, out: Array) -> None:
    for query in range(len(starts) - 1):
        first, end = starts[query], starts[query + 1]
        size, low, high = end - first, values[order[first]], values[order[end - 1]]
        # Summing in sorted order gives the same bits however the rows were shuffled.
        total = squares = 0.0
        for place in range(first, end):
            total += values[order[place]] - low
            squares += (values[order[place]] - low) ** 2
        mean, spread = low + total / size, max(squares / size - (total / size) ** 2, 0.0) ** 0.5
        tie = tie_end = first
        for place in range(first, end):
            value = values[order[place]]
            if place == tie_end:
                tie = place
                while tie_end < end and values[order[tie_end]] == value:
                    tie_end += 1
            z_score = (value - mean) / spread if spread else 0.0
            rank, ties = ((tie + tie_end) / 2 - first) / size, (tie_end - tie - 1) / size
            found = (value - mean, mean, spread, low, high, high - value, value - low, z_score, rank, ties)
            for slot in range(len(wanted)):
                out[order[place], slot] = found[wanted[slot]]


def query_means(values: Array, starts: Array) -> Array:
    """For each row, the mean over its query."""
    sizes = np.diff(starts)
    return np.repeat(np.add.reduceat(values, starts[:-1]) / sizes, sizes)

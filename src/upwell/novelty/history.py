"""Remembers which strings were seen, in about three bytes each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, to_mask
from upwell.errors import UpwellError
from upwell.novelty.bloom import Layer, lanes_needed, zeroed_lanes
from upwell.parallel import in_order
from upwell.text.hashing import hash_strings

DEFAULT_CAPACITY = 10_000_000
DEFAULT_ERROR_RATE = 1e-4
MOST_CAPACITY = 50_000_000_000

Strings = Iterable[str | None] | Any
"""A list, or a NumPy, pandas, Polars or Arrow column."""

_STRINGS_AT_ONCE = 1 << 17
_FIRST_LAYER_SHARE, _LATER_LAYERS_SHARE = 0.75, 0.15


class History:
    """A Bloom filter: it never forgets a string, and wrongly claims at most `error_rate` of those it never saw.

    Past `capacity` it adds layers, each twice as large and tighter, so that the rate holds for all together.
    """

    def __init__(
        self,
        capacity: int = DEFAULT_CAPACITY,
        error_rate: float = DEFAULT_ERROR_RATE,
        *,
        layers: Sequence[Layer] = (),
        allocate: Callable[[int], Array] = zeroed_lanes,
    ) -> None:
        if not 1 <= capacity <= MOST_CAPACITY:
            raise UpwellError(f"A capacity of {capacity:,} is out of range; give 1 to {MOST_CAPACITY:,} keys.")
        if not 1e-7 <= error_rate <= 0.5:
            raise UpwellError(f"An error rate of {error_rate} is out of range; give 1e-7 to 0.5.")
        self.capacity, self.error_rate = int(capacity), error_rate
        self.layers, self._allocate = list(layers), allocate
        if not self.layers:
            self._grow()

    def __len__(self) -> int:
        """The number of distinct strings added, less the few that it took for known ones."""
        return sum(layer.count for layer in self.layers)

    def __contains__(self, string: str) -> bool:
        return bool(self.contains([string])[0])

    @property
    def nbytes(self) -> int:
        return sum(layer.lanes.nbytes for layer in self.layers)

    def add(self, strings: Strings) -> None:
        """Remember strings exactly as they are. Nulls are skipped."""
        for hashes in in_order(lambda batch: hash_strings(batch.drop_null()), _batches(strings)):
            self.add_hashes(hashes)

    def contains(self, strings: Strings) -> pl.Series:
        """Whether each string was added. A null never was."""

        def check(batch: pa.Array) -> Array:
            return self.contains_hashes(hash_strings(batch)) & to_mask(batch.is_valid())

        return pl.Series("seen", np.concatenate([np.empty(0, bool), *in_order(check, _batches(strings))]))

    def add_hashes(self, hashes: Array) -> None:
        for full in self.layers[:-1]:
            hashes = hashes[~full.contains(hashes)]
        while len(hashes := hashes[self.layers[-1].add(hashes) :]):
            if len(hashes := hashes[~self.layers[-1].contains(hashes)]):
                self._grow()

    def contains_hashes(self, hashes: Array) -> Array:
        found = self.layers[0].contains(hashes)
        for layer in self.layers[1:]:
            found |= layer.contains(hashes)
        return found

    def _grow(self) -> None:
        depth = len(self.layers)
        # 1/2 + 1/6 + 1/12 + ... is 1, and shrinks slowly enough that late layers stay compact.
        share = _LATER_LAYERS_SHARE / (depth * (depth + 1)) if depth else _FIRST_LAYER_SHARE
        capacity = self.capacity << depth
        self.layers.append(Layer(self._allocate(lanes_needed(capacity, self.error_rate * share)), capacity))


def _batches(strings: Strings) -> Iterator[pa.Array]:
    if isinstance(strings, str | bytes):
        raise UpwellError("History takes a column of strings; put a single one in a list.")
    try:
        if not isinstance(strings, pa.Array | pa.ChunkedArray):
            column = strings if isinstance(strings, pl.Series) else pl.Series(values=strings)
            strings = column.to_arrow(compat_level=pl.CompatLevel.newest())
        for start in range(0, len(strings), _STRINGS_AT_ONCE):
            yield strings.slice(start, _STRINGS_AT_ONCE).cast(pa.large_string())
    except (TypeError, pa.ArrowException) as error:
        raise UpwellError(f"History takes a column of strings ({str(error).splitlines()[0]}).") from error

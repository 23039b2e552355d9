"""Cuts queries into tokens and remembers two numbers for each distinct one."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from upwell.arrays import Array, read_only, strings_from_buffers
from upwell.compiled import kernel
from upwell.numbering import Numbering
from upwell.text.hashing import U64, xxh64

# A log of identifiers never stops bringing new tokens, so past this size the table starts afresh.
_MOST_TOKENS = 3_000_000


class Tokens(NamedTuple):
    data: Array
    starts: Array
    ends: Array
    hashes: Array
    row_ends: Array

    def texts(self, chosen: Array) -> pa.Array:
        lengths = self.ends[chosen] - self.starts[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.arange(offsets[-1]) + np.repeat(self.starts[chosen] - offsets[:-1], lengths)
        return strings_from_buffers(self.data[positions], offsets)


def split(data: Array, offsets: Array) -> Tokens:
    """Part strings at ASCII spaces and control characters, lowering ASCII capitals."""
    text = data[offsets[0] : offsets[-1]]
    rows = len(offsets) - 1
    most = (len(text) + rows) // 2 + 2
    lowered = np.empty(len(text), np.uint8)
    edges, hashes, row_ends = np.empty(2 * most, np.int64), np.empty(most, U64), np.empty(rows, np.int64)
    count = _split(text, offsets - offsets[0], lowered, read_only(lowered), edges, hashes, row_ends)
    return Tokens(lowered, edges[0 : 2 * count : 2], edges[1 : 2 * count : 2], hashes[:count], row_ends)


def distinct(hashes: Array) -> tuple[Array, Array]:
    """Where each distinct hash first stands, and which of those each hash is."""
    numbers, first = Numbering().add(hashes)
    return first, numbers


class TokenTable:
    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._numbering = Numbering()
        self._values = np.zeros((1 << 12, 2), U64)

    def look_up(self, hashes: Array) -> tuple[Array, Array]:
        """The values of each token, and the positions of tokens that have none."""
        numbers = self._numbering.find(hashes)
        return self._values.take(numbers, axis=0, mode="clip"), np.flatnonzero(numbers < 0)

    def insert(self, hashes: Array, values: Array) -> None:
        if len(self._numbering) > _MOST_TOKENS:
            self._clear()
        numbers, _ = self._numbering.add(hashes)
        if len(self._numbering) > len(self._values):
            self._values = np.resize(self._values, (2 * len(self._numbering), 2))
        self._values[numbers] = values


@kernel
def _split(
    text: Array, offsets: Array, lowered: Array, readable: Array, edges: Array, hashes: Array, row_ends: Array
) -> int:
    for at in range(len(text)):
        lowered[at] = text[at] + (32 if 65 <= text[at] <= 90 else 0)
    # Every position is written and only edges are kept, which spares the processor a guess at each byte.
    count = U64(0)
    for row in range(len(row_ends)):
        inside = False
        for position in range(U64(offsets[row]), U64(offsets[row + 1])):
            edges[count] = position
            count += U64((text[position] > 32) != inside)
            inside = text[position] > 32
        edges[count] = offsets[row + 1]
        count += U64(inside)
        row_ends[row] = count >> U64(1)
    tokens = np.int64(count >> U64(1))
    for token in range(tokens):
        hashes[token] = xxh64(readable, edges[2 * token], edges[2 * token + 1])
    return tokens  # type: ignore[return-value]

"""Cuts queries into tokens and remembers two numbers for each distinct one."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from upwell.arrays import Array, read_only, strings_from_buffers
from upwell.compiled import kernel, load_word, prefetch, trailing_zeros
from upwell.text.hashing import U64, avalanche, load_up_to_seven

# A log of identifiers never stops bringing new tokens, so past this size the table starts afresh.
_MOST_SLOTS = 1 << 22
_AHEAD = 16
_EACH_BYTE = U64(0x0101010101010101)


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
    """Part strings at ASCII spaces and control characters."""
    text = data[offsets[0] : offsets[-1]]
    rows = len(offsets) - 1
    most = np.count_nonzero(text <= 32) + rows + 1
    starts, ends, hashes = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, U64)
    row_ends = np.empty(rows, np.int64)
    count = _split(text, offsets - offsets[0], starts, ends, hashes, row_ends)
    return Tokens(text, starts[:count], ends[:count], hashes[:count], row_ends)


class TokenTable:
    """Open addressing. A slot is a token's hash, which is never zero, and its two values."""

    def __init__(self) -> None:
        self._slots, self._count = np.zeros((1 << 12, 3), U64), 0

    def look_up(self, hashes: Array) -> tuple[Array, Array]:
        """The values of each token, and the positions of tokens that have none."""
        values, unknown = np.empty((len(hashes), 2), U64), np.empty(len(hashes), np.int64)
        return values, unknown[: _probe(self._slots, read_only(hashes), values, unknown, False)]

    def insert(self, hashes: Array, values: Array) -> None:
        if 2 * (self._count + len(hashes)) > len(self._slots):
            kept = self._slots[self._slots[:, 0] != 0] if len(self._slots) < _MOST_SLOTS else self._slots[:0]
            hashes, values = np.concatenate([kept[:, 0], hashes]), np.concatenate([kept[:, 1:], values])
            self._slots, self._count = np.zeros((2 << len(hashes).bit_length(), 3), U64), 0
        self._count += _probe(self._slots, read_only(hashes), values, np.empty(len(hashes), np.int64), True)


@kernel
def _probe(slots: Array, hashes: Array, values: Array, unknown: Array, inserting: bool) -> int:
    mask, count = U64(len(slots) - 1), 0
    for token in range(len(hashes)):
        if token + _AHEAD < len(hashes):
            prefetch(slots, np.int64(hashes[token + _AHEAD] & mask) * 3)
        slot = hashes[token] & mask
        while slots[slot, 0] != hashes[token] and slots[slot, 0]:
            slot = (slot + U64(1)) & mask
        if not slots[slot, 0]:
            unknown[count] = token
            count += 1
        if inserting:
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = hashes[token], values[token, 0], values[token, 1]
        else:
            values[token, 0], values[token, 1] = slots[slot, 1], slots[slot, 2]
    return count


@kernel
def _split(text: Array, offsets: Array, starts: Array, ends: Array, hashes: Array, row_ends: Array) -> int:
    """Looks at eight bytes at a time. These hashes are never stored, so they can be of the cheapest kind."""
    count = 0
    for row in range(len(row_ends)):
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            start, state, taken = at, U64(0), 8
            while taken == 8:
                left = len(text) - at
                word = load_word(text, at) if left >= 8 else load_up_to_seven(text, at, left)
                # The high bit of the first byte that is below 33 is the lowest bit set here.
                spaces = (word - _EACH_BYTE * U64(33)) & ~word & (_EACH_BYTE * U64(128))
                taken = min(trailing_zeros(spaces) >> 3, end - at)
                mask = ((U64(1) << U64(4 * taken)) << U64(4 * taken)) - U64(1)
                state = avalanche(state ^ (word & mask))
                at += taken
            starts[count], ends[count], hashes[count] = start, at, state | U64(state == 0)
            count += at > start
            at += 1
        row_ends[row] = count
    return count

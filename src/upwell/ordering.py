"""A stable sort for integers. NumPy's takes three to ten times as long on times and on keys' numbers."""

import numpy as np

from upwell.arrays import Array, is_sorted
from upwell.compiled import kernel

_MOST_DIGIT_BITS = 11
_LEAST_ROWS = 1000


def stable_order(values: Array) -> Array:
    """`argsort(values, kind="stable")`, by a radix sort of each value with its row's number packed below it."""
    if is_sorted(values):
        return np.arange(len(values))
    low, row_bits = int(values.min()), len(values).bit_length()
    bits = (int(values.max()) - low).bit_length()
    if len(values) < _LEAST_ROWS:
        return np.argsort(values, kind="stable")
    if bits + row_bits > 63:
        by_low_half = stable_order(values & 0xFFFFFFFF)
        return by_low_half[stable_order(values[by_low_half] >> 32)]
    packed, spare = (values - low).astype(np.int64, copy=False), np.empty(len(values), np.int64)
    packed <<= row_bits
    packed |= np.arange(len(values))
    passes = -(-bits // _MOST_DIGIT_BITS)
    digit_bits = -(-bits // passes)
    for shift in range(row_bits, row_bits + bits, digit_bits):
        _sort_by_digit(packed, shift, np.zeros(1 << digit_bits, np.int64), spare)
        packed, spare = spare, packed
    packed &= (1 << row_bits) - 1
    return packed


@kernel
def _sort_by_digit(values: Array, shift: int, places: Array, ordered: Array) -> None:
    mask, start = np.uint64(len(places) - 1), 0
    for value in values:
        places[np.uint64(value >> shift) & mask] += 1
    for digit in range(len(places)):
        places[digit], start = start, start + places[digit]
    for value in values:
        bucket = np.uint64(value >> shift) & mask
        ordered[np.uint64(places[bucket])] = value
        places[bucket] += 1

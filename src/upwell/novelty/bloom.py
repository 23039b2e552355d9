"""One layer of the history: a Bloom filter that keeps each key within one 64-byte cache line.

A block is sixteen 32-bit lanes, and a key sets one bit in each. docs/workspace.md specifies which.
"""

import math
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array, read_only
from upwell.compiled import inner, kernel, prefetch

U32, U64 = np.uint32, np.uint64
LANES = 16
_AHEAD = 24
_REMIX = U64(0x9E3779B97F4A7C15)
# The fractional parts of the cube roots of the first 16 primes, made odd.
_MULTIPLIERS = np.array(
    [int(prime ** (1 / 3) % 1 * 2**32) | 1 for prime in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53)],
    U32,
)


@dataclass
class Layer:
    lanes: Array
    capacity: int
    count: int = 0

    def add(self, hashes: Array) -> int:
        """Add hashes until the layer is full, and return how many of them it took."""
        taken, added = _add(np.asarray(self.lanes), read_only(hashes), self.capacity - self.count)
        self.count += added
        return taken

    def contains(self, hashes: Array) -> Array:
        found = np.empty(len(hashes), bool)
        _contains(read_only(self.lanes), read_only(hashes), found)
        return found


def lanes_needed(capacity: int, error_rate: float) -> int:
    """The size at which a full layer answers wrongly at this rate."""
    low, high = 0.0, 256.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if false_positive_rate(middle) <= error_rate else (low, middle)
    return LANES * math.ceil(capacity / low)


def false_positive_rate(keys_per_block: float) -> float:
    """Blocks fill unevenly, so the rate is averaged over a Poisson number of keys."""
    chance, rate = math.exp(-keys_per_block), 0.0
    for keys in range(1, int(2 * keys_per_block) + 60):
        chance *= keys_per_block / keys
        rate += chance * (1 - (31 / 32) ** keys) ** LANES
    return rate


def zeroed_lanes(size: int) -> Array:
    """Lanes in memory, starting on a cache line."""
    room = np.zeros(size + LANES, U32)
    return room[-room.ctypes.data % 64 // 4 :][:size]


@inner
def _first_lane(value: np.uint64, blocks: np.uint64) -> np.uint64:
    low = ((value & U64(0xFFFFFFFF)) * blocks) >> U64(32)
    return (((value >> U64(32)) * blocks + low) >> U64(32)) * U64(LANES)


@inner
def _bit(value: np.uint64, lane: int) -> np.uint32:
    seed = U32((value * _REMIX) >> U64(32))
    return U32(U32(1) << (U32(seed * _MULTIPLIERS[lane]) >> U32(27)))


@kernel
def _add(lanes: Array, hashes: Array, room: int) -> tuple[int, int]:
    blocks, added = U64(len(lanes) // LANES), 0
    for row in range(len(hashes)):
        if added == room:
            return row, added
        if row + _AHEAD < len(hashes):
            prefetch(lanes, np.int64(_first_lane(hashes[row + _AHEAD], blocks)))
        value, unset = hashes[row], U32(0)
        first = _first_lane(value, blocks)
        for lane in range(LANES):
            unset = U32(unset | (_bit(value, lane) & ~lanes[first + U64(lane)]))
            lanes[first + U64(lane)] |= _bit(value, lane)
        added += unset != 0
    return len(hashes), added


@kernel
def _contains(lanes: Array, hashes: Array, found: Array) -> None:
    blocks = U64(len(lanes) // LANES)
    for row in range(len(hashes)):
        if row + _AHEAD < len(hashes):
            prefetch(lanes, np.int64(_first_lane(hashes[row + _AHEAD], blocks)))
        value, unset = hashes[row], U32(0)
        first = _first_lane(value, blocks)
        for lane in range(LANES):
            unset = U32(unset | (_bit(value, lane) & ~lanes[first + U64(lane)]))
        found[row] = unset == 0

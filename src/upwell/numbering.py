"""A hash table that numbers 64-bit hashes in the order in which they first appear."""

import numpy as np

from upwell.arrays import Array, read_only
from upwell.compiled import inner, kernel, prefetch

U64 = np.uint64
_AHEAD = 32
_AMPLE = 1 << 21
"""Spare room makes probes short and growth rare; a table larger than this gives some of it up to save memory."""
_SPREAD = U64(0x9E3779B97F4A7C15)
_HIGH, _LOW = U64(0xFFFFFFFF00000000), U64(0xFFFFFFFF)


class Numbering:
    """Each slot holds half of a hash and its number, so a probe seldom touches more than one cache line."""

    def __init__(self, expected: int = 0) -> None:
        self._count = 0
        self._allocate(expected)

    def __len__(self) -> int:
        return self._count

    @property
    def hashes(self) -> Array:
        """The distinct hashes, by number."""
        return self._hashes[: self._count]

    def add(self, hashes: Array) -> tuple[Array, Array]:
        """The number of each hash, and the positions at which new ones first stood."""
        room = len(self._hashes) - self._count
        if room >= len(hashes):
            return self._probe(hashes, adding=True)
        # Many of the hashes may be known, so the room that is left is used before the table grows.
        if room >= len(hashes) // 4 > 0:
            (early, first), (late, later_first) = self.add(hashes[:room]), self.add(hashes[room:])
            return np.concatenate([early, late]), np.concatenate([first, later_first + room])
        known, self._count = self.hashes, 0
        self._allocate(len(known) + max(len(hashes), len(known) // 2, min(len(known), _AMPLE)))
        for start in range(0, len(known), 1 << 20):
            self._probe(known[start : start + (1 << 20)], adding=True)
        return self._probe(hashes, adding=True)

    def find(self, hashes: Array) -> Array:
        """The number of each hash, or -1."""
        return self._probe(hashes, adding=False)[0]

    def _allocate(self, room: int) -> None:
        self._slots = np.zeros(room + max(room // 4, min(room, _AMPLE)) + 2, U64)
        self._hashes = np.empty(room, U64)

    def _probe(self, hashes: Array, adding: bool) -> tuple[Array, Array]:
        numbers, first = np.empty(len(hashes), np.int64), np.empty(len(hashes) * adding, np.int64)
        added = _probe(self._slots, self._hashes, self._count, read_only(hashes), adding, numbers, first)
        self._count += added
        return numbers, first[:added]


@inner
def _home(value: np.uint64, size: np.uint64) -> np.uint64:
    return (((value * _SPREAD) >> U64(32)) * size) >> U64(32)


@kernel
def _probe(slots: Array, known: Array, count: int, hashes: Array, adding: bool, numbers: Array, first: Array) -> int:
    size, added = U64(len(slots)), 0
    for row in range(len(hashes)):
        if row + _AHEAD < len(hashes):
            prefetch(slots, np.int64(_home(hashes[row + _AHEAD], size)))
            prefetch(known, np.int64(slots[_home(hashes[row + _AHEAD // 2], size)] & _LOW) - 1)
        value = hashes[row]
        slot = _home(value, size)
        tag = value << U64(32)
        while slots[slot] and (slots[slot] & _HIGH != tag or known[(slots[slot] & _LOW) - U64(1)] != value):
            slot = slot + U64(1) if slot + U64(1) < size else U64(0)
        if adding and not slots[slot]:
            known[count + added] = value
            first[added] = row
            added += 1
            slots[slot] = tag | U64(count + added)
        numbers[row] = np.int64(slots[slot] & _LOW) - 1
    return added

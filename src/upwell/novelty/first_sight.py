"""When each key was first searched for, and whether that made it novel."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.numbering import Numbering


class Sighted(NamedTuple):
    numbers: Array
    """Each search's key, numbered in order of first sight."""
    first: Array
    """The positions of the searches that were the first for their key."""
    novel: Array
    """Whether each search's key is novel."""


class FirstSights:
    """Follows a log in time order."""

    def __init__(self, novel_from: int, in_history: Callable[[Array], Array] | None, expected: int = 0) -> None:
        self._novel_from, self._in_history = novel_from, in_history
        self._numbering = Numbering(expected)
        self._novel = np.zeros(0, bool)

    def __len__(self) -> int:
        return len(self._numbering)

    @property
    def keys(self) -> Array:
        """By number."""
        return self._numbering.hashes

    def find(self, keys: Array) -> Array:
        """The number of each key, or -1."""
        return self._numbering.find(keys)

    def observe(self, keys: Array, times: Array) -> Sighted:
        """Take in searches that are in time order, and later than all before."""
        numbers, first = self._numbering.add(keys)
        novel = times[first] >= self._novel_from
        if self._in_history is not None:
            novel[novel] = ~self._in_history(keys[first[novel]])
        self._novel = appended(self._novel, len(self) - len(first), novel)
        return Sighted(numbers, first, self._novel[numbers])


def appended(store: Array, used: int, values: Array) -> Array:
    """`store` with `values` after its first `used` items. It doubles when full, so appending stays linear."""
    if used + len(values) > len(store):
        larger = np.empty(max(2 * used, used + len(values)), store.dtype)
        larger[:used] = store[:used]
        store = larger
    store[used : used + len(values)] = values
    return store

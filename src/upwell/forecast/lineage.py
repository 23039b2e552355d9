"""Which topic each key was in at an earlier time, and which topic each later key joined."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from upwell.arrays import Array


def positions(numbers: Array, wanted: Array, otherwise: Array | int = -1) -> Array:
    """Where each of `wanted` stands in the sorted `numbers`."""
    found = np.searchsorted(numbers, wanted)
    return np.where(np.append(numbers, -1)[found] == wanted, found, otherwise)


@dataclass(frozen=True)
class Lineage:
    """The membership log of some keys, which are renumbered from 0, still in order of first sight."""

    size: int
    day: Array
    key: Array
    topic: Array
    via: Array

    @classmethod
    def of(cls, changes: Iterable[pl.DataFrame], chosen: Array) -> "Lineage":
        """`chosen` marks the keys to follow, by number."""
        numbers = np.flatnonzero(chosen)
        log = pl.concat(
            table.select("day", "number", "topic", "via").filter(chosen[table["number"].to_numpy()])
            for table in changes
        )
        key = positions(numbers, log["number"].to_numpy())
        topic, via = (positions(numbers, log[name].to_numpy(), key) for name in ("topic", "via"))
        return cls(len(numbers), log["day"].to_numpy(), key, topic, via)

    def topics(self, day: int) -> Array:
        """Each key's topic at the end of a day."""
        topics, known = np.arange(self.size), np.searchsorted(self.day, day, side="right")
        topics[self.key[:known]] = self.topic[:known]
        return _followed(topics)

    def heirs(self, known: int) -> Array:
        """Each of the first `known` keys itself; for a later key, the one it descends from, or else its founder.

        A key descends from what it joined on its first day, so later merges change nothing.
        """
        return _followed(np.concatenate([np.arange(known), self._parents[known:]]))

    @cached_property
    def _parents(self) -> Array:
        parents = np.arange(self.size)
        # Of several rows for one key, NumPy assigns the last.
        parents[self.key[::-1]] = np.where(self.via < self.key, self.via, np.minimum(self.topic, self.key))[::-1]
        return parents


def _followed(links: Array) -> Array:
    for _ in range(len(links).bit_length()):
        if np.array_equal(further := links[links], links):
            break
        links = further
    return links

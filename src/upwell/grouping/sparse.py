"""Ragged arrays, sparse vectors, and the inverted index that finds a vector's neighbours."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from upwell.arrays import Array
from upwell.compiled import kernel
from upwell.ordering import stable_order
from upwell.parallel import in_order, thread_count

T = TypeVar("T")

_SMALLEST_SLICE, _LARGEST_SLICE = 4096, 1 << 19


def in_slices(work: Callable[[slice], T], count: int) -> list[T]:
    """Run `work` over slices of `count` independent rows on every core; the results come in order."""
    if count < 2 * _SMALLEST_SLICE:
        return [work(slice(0, count))]
    step = min(max(count // (4 * thread_count()) + 1, _SMALLEST_SLICE), _LARGEST_SLICE)
    return list(in_order(work, (slice(at, min(at + step, count)) for at in range(0, count, step))))


def starts_of(sizes: Array) -> Array:
    """Where each of several runs starts when they are laid end to end, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def descending(values: Array) -> Array:
    """The stable order of numbers that are not negative, from the largest, in single precision."""
    return stable_order(np.int32(0x7FFFFFFF) - values.astype(np.float32).view(np.int32))


def best_of_each(groups: Array, scores: Array) -> Array:
    """For each group that occurs, the position of its highest score; the earliest wins a tie."""
    size = int(groups.max(initial=-1)) + 1
    highest, first = np.full(size, -np.inf, scores.dtype), np.full(size, len(groups))
    np.maximum.at(highest, groups, scores)
    winners = np.flatnonzero(scores == highest[groups])
    np.minimum.at(first, groups[winners], winners)
    return first[first < len(groups)]


class Ragged(NamedTuple):
    """Row `i` is `items[starts[i]:starts[i + 1]]`."""

    starts: Array
    items: Array

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    def sizes(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> Array:
        """The row of each item."""
        return np.repeat(np.arange(self.rows, dtype=np.int32), self.sizes())

    def part(self, rows: slice) -> "Ragged":
        starts = self.starts[rows.start : rows.stop + 1]
        return Ragged(starts - starts[0], self.items[starts[0] : starts[-1]])

    def take(self, rows: Array, most: int | None = None) -> "Ragged":
        """These rows, each cut to at most `most` items."""
        first = self.starts[rows]
        sizes = self.starts[rows + 1] - first
        sizes = sizes if most is None else np.minimum(sizes, most)
        starts = starts_of(sizes)
        return Ragged(starts, self.items[np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes)])

    def where(self, kept: Array) -> "Ragged":
        """The same rows with only some of their items."""
        return Ragged(starts_of(kept)[self.starts], self.items[kept])

    @staticmethod
    def stack(parts: Sequence["Ragged"]) -> "Ragged":
        sizes = np.concatenate([part.sizes() for part in parts])
        return Ragged(starts_of(sizes), np.concatenate([part.items for part in parts]))


ENTRY = np.dtype([("column", np.int32), ("value", np.float32)])
"""The item of a sparse vector. A `Ragged` of these is a sparse matrix."""


def entries(columns: Array, values: Array | float) -> Array:
    made = np.empty(len(columns), ENTRY)
    made["column"], made["value"] = columns, values
    return made


class Index(NamedTuple):
    """Of its `rows`, those that use column `i` are `postings[lists[i, 0]:lists[i, 1]]`."""

    lists: Array
    postings: Array
    rows: int

    def cut(self, depth: int) -> "Index":
        """The same index with at most `depth` rows for a column."""
        return self._replace(lists=np.minimum(self.lists, self.lists[:, :1] + depth))


def invert(vectors: Ragged, order: Array, columns: int, depth: int, least: float = 0.0) -> Index:
    """For each column, the first `depth` of the rows in `order` that give it more than `least`.

    Cutting the lists short is what keeps a word that stands in every query from costing quadratic time.
    """
    room = starts_of(np.minimum(np.bincount(vectors.items["column"], minlength=columns), depth))
    index = Index(np.repeat(room[:-1, None], 2, axis=1), np.empty(room[-1], ENTRY), vectors.rows)
    _invert(*vectors, order, least, room, index.lists, index.postings)
    return index


def neighbours(vectors: Ragged, rows: Array, own: Array, index: Index, most: int, floor: float) -> tuple[Array, Array]:
    """Pairs of each of `rows` with the `most` indexed rows, but for its `own`, of highest dot product."""

    def search(part: slice) -> tuple[Array, Array]:
        probes = rows[part]
        found = np.full((len(probes), most), -1, np.int32)
        sums, met = np.zeros(index.rows, np.float32), np.empty(index.rows + 1, np.int32)
        best = np.empty(most, np.float32)
        _neighbours(*vectors, probes, own[part], index.lists, index.postings, floor, sums, met, best, found)
        at = np.flatnonzero(found.ravel() >= 0)
        return probes[at // most], found.ravel()[at].astype(np.int64)

    left, right = zip(*in_slices(search, len(rows)), strict=True)
    return np.concatenate(left), np.concatenate(right)


@kernel
def _invert(
    starts: Array, items: Array, order: Array, least: float, room: Array, lists: Array, postings: Array
) -> None:
    for row in order:
        for at in range(starts[row], starts[row + 1]):
            column = items[at]["column"]
            end = lists[column, 1]
            if end < room[column + 1] and items[at]["value"] > least:
                postings[end]["column"] = row
                postings[end]["value"] = items[at]["value"]
                lists[column, 1] = end + 1


@kernel
def _neighbours(
    starts: Array, items: Array, probes: Array, own: Array, lists: Array, postings: Array, floor: float,
    sums: Array, met: Array, best: Array, found: Array,
) -> None:  # fmt: skip
    most = len(best)
    for probe in range(len(probes)):
        row, count = probes[probe], np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            column, value = items[at]["column"], items[at]["value"]
            for posting in range(np.uint64(lists[column, 0]), np.uint64(lists[column, 1])):
                other, share = np.uint32(postings[posting]["column"]), postings[posting]["value"]
                met[count] = other
                count += np.uint64(sums[other] == 0)
                sums[other] += value * share
        for place in range(most):
            best[place] = floor
        for visit in range(count):
            other = np.uint32(met[visit])
            score, sums[other] = sums[other], 0
            if score > best[most - 1] and other != own[probe]:
                place = most - 1
                while place > 0 and score > best[place - 1]:
                    best[place], found[probe, place] = best[place - 1], found[probe, place - 1]
                    place -= 1
                best[place], found[probe, place] = score, other

"""The centres of groups of sparse vectors, and the rounds in which groups merge."""

from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.compiled import kernel
from upwell.grouping.sparse import ENTRY, Ragged, best_of_each, descending, in_slices, starts_of
from upwell.ordering import stable_order


class Centres(NamedTuple):
    vectors: Ragged
    """The sum of each group's vectors, scaled to unit length."""
    lengths: Array
    """The length that each sum had."""


class Overlaps(NamedTuple):
    total: Array
    """The dot product of each pair."""
    largest: Array
    """The part of it that its strongest term gave."""


def centres(vectors: Ragged, groups: Array, columns: int, least: float = 0.0) -> Centres:
    """The centre of each group from 0 up, without the terms that come to no more than `least`."""
    members = Ragged(starts_of(np.bincount(groups)), stable_order(groups))
    lengths = np.empty(members.rows, np.float32)

    def add(part: slice) -> Ragged:
        starts, rows = members.part(part)
        ends, place = np.zeros(len(starts), np.int64), np.full(columns, -1, np.int32)
        summed = np.empty((vectors.starts[rows + 1] - vectors.starts[rows]).sum(), ENTRY)
        _centres(*vectors, starts, rows, least, place, ends, summed, lengths[part])
        return Ragged(ends, summed[: ends[-1]])

    return Centres(Ragged.stack(in_slices(add, members.rows)), lengths)


def overlaps(
    one: Ragged, left: Array, other: Ragged, right: Array, columns: int, without: Array | None = None
) -> Overlaps:
    """Compare pairs of rows, taking `without` times the left vector from the right one first.

    It is quickest when equal `left` rows stand together.
    """
    found = Overlaps(np.empty(len(left), np.float32), np.empty(len(left), np.float32))
    taken = np.zeros(len(left), np.float32) if without is None else without

    def fill(at: slice) -> None:
        dense = np.zeros(columns, np.float32)
        _overlaps(*one, left[at], *other, right[at], taken[at], dense, found.total[at], found.largest[at])

    in_slices(fill, len(left))
    return found


def merges(left: Array, right: Array, scores: Array, least: float, count: int) -> Array:
    """For each of `count` groups, the one that it merges into, or itself.

    Each group asks for its best partner, the surest first. Two free groups pair up, and others may join
    the pair; but nothing joins through one of those, so no chain forms within a round.
    """
    good = np.flatnonzero(scores > least)
    best = good[best_of_each(left[good], scores[good])]
    best = best[descending(scores[best])]
    into = np.arange(count)
    _merge(left[best], right[best], np.zeros(count, np.uint8), into)
    return into


def renumbered(groups: Array) -> Array:
    """The same groups, numbered from 0 without gaps."""
    return np.asarray((np.cumsum(np.bincount(groups) > 0) - 1)[groups])


_FREE, _PAIRED, _JOINED = range(3)


@kernel
def _merge(left: Array, right: Array, state: Array, into: Array) -> None:
    for pair in range(len(left)):
        asking, asked = left[pair], right[pair]
        if state[asking] == _FREE and state[asked] == _FREE:
            state[asking] = state[asked] = _PAIRED
            into[asking] = asked
        elif state[asking] == _FREE and state[asked] == _PAIRED:
            state[asking], into[asking] = _JOINED, into[asked]


@kernel
def _centres(
    starts: Array, items: Array, groups: Array, rows: Array, least: float, place: Array, ends: Array,
    summed: Array, lengths: Array,
) -> None:  # fmt: skip
    for group in range(len(lengths)):
        first = end = ends[group]
        for member in range(groups[group], groups[group + 1]):
            for at in range(starts[rows[member]], starts[rows[member] + 1]):
                column = items[at]["column"]
                if place[column] < 0:
                    place[column], summed[end] = end, items[at]
                    end += 1
                else:
                    summed[place[column]]["value"] += items[at]["value"]
        squares = 1e-12
        for at in range(first, end):
            squares += summed[at]["value"] * summed[at]["value"]
        lengths[group], kept = np.sqrt(squares), first
        for at in range(first, end):
            column, value = summed[at]["column"], summed[at]["value"] / lengths[group]
            place[column], summed[kept]["column"], summed[kept]["value"] = -1, column, value
            kept += value > least
        ends[group + 1] = kept


@kernel
def _overlaps(
    starts: Array, items: Array, left: Array, other_starts: Array, others: Array, right: Array,
    without: Array, dense: Array, totals: Array, largest: Array,
) -> None:  # fmt: skip
    first = end = 0
    for pair in range(len(left)):
        if pair == 0 or left[pair] != left[pair - 1]:
            for at in range(first, end):
                dense[items[at]["column"]] = 0
            first, end = starts[left[pair]], starts[left[pair] + 1]
            for at in range(first, end):
                dense[items[at]["column"]] += items[at]["value"]
        total = most = np.float32(0)
        for at in range(other_starts[right[pair]], other_starts[right[pair] + 1]):
            value = dense[others[at]["column"]]
            part = value * (others[at]["value"] - without[pair] * value)
            total, most = total + part, part if part > most else most
        totals[pair], largest[pair] = total, most

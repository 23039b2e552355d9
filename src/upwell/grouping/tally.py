"""What each key led to, documents or other queries, as counts that fade."""

from typing import NamedTuple

import numpy as np

from upwell.arrays import Array

COUNT = np.dtype([("item", "u8"), ("row", "i4"), ("place", "i4"), ("count", "f4"), ("since", "i4")])
"""How often a row led to an item, the item's place among the row's, and the day on which it first did."""

_ITEMS_KEPT, _FAVOURITES = 6, 3
_OTHERS = np.uint64(0)


class Favourites(NamedTuple):
    """For each row, the few items that it led to most, in that order, and their shares of its total."""

    items: Array
    shares: Array
    total: Array
    since: Array
    """The day on which it first led to its top item."""

    def times(self, rows: Array, items: Array) -> Array:
        """How often each row led to the item beside it."""
        found = np.zeros(len(rows), np.float32)
        at = np.flatnonzero(self.total[rows])
        rows = rows[at]
        found[at] = (self.shares[rows] * (self.items[rows] == items[at, None])).sum(axis=1) * self.total[rows]
        return found

    def overlap(self, left: Array, right: Array) -> Array:
        """The share of their totals that each pair of rows spends alike."""
        found = np.zeros(len(left), np.float32)
        at = np.flatnonzero(self.total[left] * self.total[right])
        left, right = left[at], right[at]
        same = self.items[left][:, :, None] == self.items[right][:, None, :]
        found[at] = (np.minimum(self.shares[left][:, :, None], self.shares[right][:, None, :]) * same).sum((1, 2))
        return found


def counts(rows: Array, items: Array, times: Array, day: int) -> Array:
    made = np.zeros(len(rows), COUNT)
    made["row"], made["item"], made["count"], made["since"] = rows, items, times, day
    return made[(rows >= 0) & (times > 0)]


def add(tally: Array, today: Array, fading: Array) -> Array:
    """Fade the rows that occur `today` and add their new counts; all but a row's top items become one."""
    if not len(today):
        return tally
    touched = np.zeros(len(fading), bool)
    touched[today["row"]] = True
    changing = touched[tally["row"]]
    faded = tally.compress(changing)
    faded["count"] *= fading[faded["row"]]
    united = _unite(np.concatenate([faded, today]))
    united = united[np.lexsort((-united["count"], united["item"] == _OTHERS, united["row"]))]
    place = np.arange(len(united)) - np.searchsorted(united["row"], united["row"])
    minor = (place >= _ITEMS_KEPT) | (united["item"] == _OTHERS)
    united["item"][minor], united["place"] = _OTHERS, np.where(minor, _ITEMS_KEPT, place)
    return np.concatenate([tally.compress(~changing), _unite(united) if minor.any() else united])


def _unite(tally: Array) -> Array:
    tally = tally[np.lexsort((tally["since"], tally["item"], tally["row"]))]
    same = (tally["row"][1:] == tally["row"][:-1]) & (tally["item"][1:] == tally["item"][:-1])
    first = np.flatnonzero(np.concatenate([[True], ~same]))
    united = tally[first]
    united["count"] = np.add.reduceat(tally["count"], first)
    return united


def favourites(tally: Array, rows: int) -> Favourites:
    shape = (rows, _FAVOURITES)
    total = np.bincount(tally["row"], tally["count"], rows).astype(np.float32)
    found = Favourites(np.zeros(shape, np.uint64), np.zeros(shape, np.float32), total, np.zeros(rows, np.int32))
    place = tally["place"]
    top = tally.compress(place < _FAVOURITES)
    found.items[top["row"], top["place"]] = top["item"]
    found.shares[top["row"], top["place"]] = top["count"] / total[top["row"]]
    found.since[tally["row"][place == 0]] = tally["since"][place == 0]
    return found


def renumber(tally: Array, new_row: Array) -> Array:
    """Follow the rows to their new numbers, dropping those that have none (-1)."""
    rows = new_row[tally["row"]]
    moved = tally.compress(rows >= 0)
    moved["row"] = rows[rows >= 0]
    return moved

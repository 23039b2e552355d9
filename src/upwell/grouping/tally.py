"""What each key led to, documents or other queries, as counts that fade."""

from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.grouping.sparse import best_of_each

COUNT = np.dtype([("row", "i8"), ("item", "u8"), ("count", "f4"), ("since", "i4")])
"""How often a row led to an item, and the day on which it first did."""

_ITEMS_KEPT = 6
_OTHERS = np.uint64(0)


class Favourites(NamedTuple):
    """For each row, the item that it led to most. A row without one has a count of zero."""

    item: Array
    times: Array
    share: Array
    since: Array


def counts(rows: Array, items: Array, times: Array, day: int) -> Array:
    made = np.zeros(len(rows), COUNT)
    made["row"], made["item"], made["count"], made["since"] = rows, items, times, day
    return made[rows >= 0]


def add(tally: Array, today: Array, fading: Array) -> Array:
    """Fade the rows that occur `today` and add their new counts; all but a row's top items become one."""
    if not len(today):
        return tally
    touched = np.zeros(len(fading), bool)
    touched[today["row"]] = True
    changing = touched[tally["row"]]
    faded = tally[changing]
    faded["count"] *= fading[faded["row"]]
    united = _unite(np.concatenate([faded, today]))
    united = united[np.lexsort((-united["count"], united["row"]))]
    minor = np.arange(len(united)) - np.searchsorted(united["row"], united["row"]) >= _ITEMS_KEPT
    if minor.any():
        united["item"][minor] = _OTHERS
        united = _unite(united)
    return np.concatenate([tally[~changing], united])


def _unite(tally: Array) -> Array:
    tally = tally[np.lexsort((tally["since"], tally["item"], tally["row"]))]
    same = (tally["row"][1:] == tally["row"][:-1]) & (tally["item"][1:] == tally["item"][:-1])
    first = np.flatnonzero(np.concatenate([[True], ~same]))
    united = tally[first]
    united["count"] = np.add.reduceat(tally["count"], first)
    return united


def favourites(tally: Array, rows: int) -> Favourites:
    found = Favourites(*(np.zeros(rows, kind) for kind in ("u8", "f4", "f4", "i4")))
    if len(tally):
        named = tally[tally["item"] != _OTHERS]
        best = named[best_of_each(named["row"], named["count"].copy())]
        row = best["row"]
        found.item[row], found.times[row], found.since[row] = best["item"], best["count"], best["since"]
        found.share[row] = best["count"] / np.bincount(tally["row"], tally["count"])[row]
    return found


def renumber(tally: Array, new_row: Array) -> Array:
    """Follow the rows to their new numbers, dropping those that have none (-1)."""
    rows = new_row[tally["row"]]
    moved = tally[rows >= 0]
    moved["row"] = rows[rows >= 0]
    return moved

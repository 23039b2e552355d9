"""Every search for a novel key, in batches of keys by first sight, so that each can be worked on alone."""

from collections import Counter
from itertools import chain, pairwise

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, to_numpy
from upwell.logs.noise import Cleaned
from upwell.logs.searches import UNKNOWN_USER
from upwell.novelty.first_sight import FirstSights
from upwell.novelty.series import Lives
from upwell.ordering import stable_order
from upwell.pipeline.view import View

_MOST_BATCHES = 64
_MOST_EXPECTED_KEYS = 50_000_000


class NovelSearches:
    """A batch is a range of keys' numbers, and can be taken once."""

    def __init__(self, view: View, compacted_too: bool = False) -> None:
        view.require_warmed_up()
        self.has_users = False
        # Searches in the span of their key's first sight are most of them, and are let go of batch by batch.
        self._debuts: dict[int, pa.Table] = {}
        self._returns: list[pa.Table] = []
        keys = self._read(view, compacted_too)
        self._earliest = min(self._debuts, default=len(keys))
        self._keys = keys[self._earliest :].copy()
        # A batch takes a slice from every span, so their number is kept down.
        starts = list(self._debuts) or [self._earliest]
        self.batches = list(pairwise([*starts[:: 1 + len(starts) // _MOST_BATCHES], len(keys)]))

    def lives(self, batch: tuple[int, int]) -> Lives:
        """In order of first sight, and then of fingerprint, whatever order the log's rows had."""
        start, end = batch
        tables = [self._debuts.pop(edge) for edge in list(self._debuts) if start <= edge < end]
        for table in self._returns:
            first, last = np.searchsorted(to_numpy(table["life"], np.uint32), np.array(batch, np.uint32))
            tables.append(table[first:last])
        searches = pl.DataFrame(pa.concat_tables(tables, promote_options="default").combine_chunks())
        searches = searches.with_columns(count=pl.coalesce(pl.col("^count$"), pl.repeat(1, pl.len(), dtype=pl.Int64)))
        numbers, first_seen = searches["life"].to_numpy() - start, np.full(end - start, searches["time"].max() or 0)
        np.minimum.at(first_seen, numbers, searches["time"].to_numpy())
        by_key = stable_order(self._keys[start - self._earliest : end - self._earliest])
        ranks = np.empty(end - start, np.int64)
        ranks[by_key[stable_order(first_seen[by_key])]] = np.arange(end - start)
        return Lives.gather(searches.drop("life"), ranks[numbers])

    def _read(self, view: View, compacted_too: bool) -> Array:
        """Returns all keys, by number."""
        expected = min(sum(day.rows for day in view.days) // 2, _MOST_EXPECTED_KEYS)
        sights = FirstSights(view.novel_from, view.in_history, expected)
        older = map(as_searches, view.compacted_totals())
        for searches, _ in () if compacted_too else older:
            sights.observe(searches["key"].to_numpy(), searches["time"].to_numpy())
        left_out = len(sights)
        for searches, _ in chain(older, view.each_span(lambda cleaned: cleaned, "Finding novel queries")):
            self.has_users = self.has_users or bool((searches["user"] != UNKNOWN_USER).any())
            known = len(sights)
            numbers, _, novel = sights.observe(searches["key"].to_numpy(), searches["time"].to_numpy())
            rows = np.flatnonzero(novel & (numbers >= left_out) if left_out else novel)
            rows = rows[stable_order(numbers[rows])]
            returns = np.searchsorted(numbers[rows], known)
            self._returns.append(_packed(searches, rows[:returns], numbers))
            if returns < len(rows):
                self._debuts[known] = _packed(searches, rows[returns:], numbers)
            pa.default_memory_pool().release_unused()  # it would keep several spans' worth
        return sights.keys


def _packed(searches: pl.DataFrame, rows: Array, numbers: Array) -> pa.Table:
    """Arrow packs these rows' text, where Polars would hold on to that of the whole span."""
    columns = ["time", "user", "query", *["count"] * (searches["count"] != 1).any()]
    return searches.select(columns)[rows].with_columns(life=numbers[rows].astype(np.uint32)).to_arrow()


def as_searches(totals: pl.DataFrame) -> Cleaned:
    """Each key's total of a compacted day, as one row at the time of its first search that day."""
    unknown = pl.lit(UNKNOWN_USER, pl.UInt64)
    return Cleaned(totals.select("key", "query", time="first_time", user=unknown, count="searches"), Counter())

"""Novel queries, their series and the repeat tables, from a workspace."""

from collections import Counter
from itertools import chain, pairwise

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import to_numpy
from upwell.clock import DAY
from upwell.errors import UpwellError
from upwell.logs.noise import Cleaned
from upwell.logs.searches import UNKNOWN_USER
from upwell.novelty import series as stage
from upwell.novelty.first_sight import FirstSights
from upwell.novelty.repeats import repeat_tables
from upwell.novelty.series import Lives
from upwell.numbering import Numbering
from upwell.ordering import stable_order
from upwell.parallel import in_order
from upwell.pipeline.view import View
from upwell.text.keys import fingerprints, key_texts

_COLUMNS = ("time", "key", "user", "count", "query")
_MOST_BATCHES = 64
_MOST_EXPECTED_KEYS = 50_000_000


def novel(view: View) -> pl.DataFrame:
    """Each novel query, in order of first sight."""
    searches = _NovelSearches(view, compacted_too=True)

    def describe(batch: tuple[int, int]) -> pl.DataFrame:
        table = stage.totals(searches.lives(batch))
        table = table.with_columns(
            pl.when(pl.col("first_seen") >= view.detailed_from * DAY).then("users").alias("users")
        )
        return table.insert_column(1, key_texts(table["query"], view.manifest.language))

    table = pl.concat(in_order(describe, searches.batches))
    return table if searches.has_users else _without(table, "users")


def all_series(view: View, step: int, span: int | None) -> pl.DataFrame:
    """The series of every novel query, in order of first sight."""
    searches = _NovelSearches(view)

    def describe(batch: tuple[int, int]) -> pl.DataFrame:
        lives = searches.lives(batch)
        table = stage.series(lives, step, span)
        return table.drop("life").insert_column(0, lives.usual_queries().gather(table["life"]))

    table = pl.concat(in_order(describe, searches.batches), rechunk=False)
    return table if searches.has_users else _without(table, "new_users", "repeat_users")


def query_series(view: View, query: str, step: int, span: int | None) -> pl.DataFrame:
    table = keys_series(view, fingerprints(pl.Series([query]), view.manifest.language), step, span)
    if table.is_empty():
        raise UpwellError(f"Nobody searched for {query!r}, or only in rows set aside as noise; see `upwell novel`.")
    return table


def keys_series(view: View, keys: pl.Series, step: int, span: int | None) -> pl.DataFrame:
    """One series for some keys together."""

    def choose(cleaned: Cleaned) -> tuple[pl.DataFrame, bool]:
        chosen = cleaned.searches.filter(pl.col("key").is_in(keys.implode())).select("time", "user", "count")
        return chosen, bool((cleaned.searches["user"] != UNKNOWN_USER).any())

    view.require_searches()
    frames, has_users = zip(*view.each_span(choose, "Reading searches"), strict=True)
    # Steps still count from a first sight that has been compacted.
    older = [chosen for totals in view.compacted_totals() if len(chosen := choose(_as_searches(totals))[0])]
    searches = pl.concat([*older, *frames])
    table = stage.series(Lives.gather(searches, np.zeros(len(searches), np.int64)), step, span).drop("life")
    table = table.filter(pl.col("start") >= view.detailed_from * DAY)
    return table if any(has_users) and not older else _without(table, "new_users", "repeat_users")


def repeats(view: View, first_window: int) -> pl.DataFrame:
    searches = _NovelSearches(view)
    return repeat_tables(map(searches.lives, searches.batches), first_window, view.now)


class _NovelSearches:
    """Every search for a novel key, in batches of keys by first sight, so that each can be worked on alone."""

    def __init__(self, view: View, compacted_too: bool = False) -> None:
        view.require_warmed_up()
        self.has_users = False
        self._found: list[pa.Table] = []
        expected = min(sum(day.rows for day in view.days) // 2, _MOST_EXPECTED_KEYS)
        sights, edges = FirstSights(view.novel_from, view.in_history, expected), [0]
        older, left_out = map(_as_searches, view.compacted_totals()), 0
        for searches, _ in () if compacted_too else older:
            sights.observe(searches["key"].to_numpy(), searches["time"].to_numpy())
            left_out = len(sights)
        for searches, _ in chain(older, view.each_span(lambda cleaned: cleaned, "Finding novel queries")):
            self.has_users = self.has_users or bool((searches["user"] != UNKNOWN_USER).any())
            sighted = sights.observe(searches["key"].to_numpy(), searches["time"].to_numpy())
            rows = np.flatnonzero(sighted.novel & (sighted.numbers >= left_out) if left_out else sighted.novel)
            rows = rows[stable_order(sighted.numbers[rows])]
            found = searches.select(_COLUMNS)[rows].with_columns(life=sighted.numbers[rows].astype(np.uint32))
            # Arrow packs these rows' text, where Polars would hold on to that of the whole span.
            self._found.append(found.to_arrow())
            edges.append(len(sights))
        # A batch takes a slice from every span, so their number is kept down.
        edges = [*edges[: -1 : 1 + len(edges) // _MOST_BATCHES], edges[-1]]
        earliest = min((found["life"][0].as_py() for found in self._found if len(found)), default=0)
        self.batches = [batch for batch in pairwise(edges) if batch[1] > earliest]

    def lives(self, batch: tuple[int, int]) -> Lives:
        """In order of first sight, and then of fingerprint, whatever order the log's rows had."""
        cuts = (
            np.searchsorted(to_numpy(found["life"], np.uint32), np.array(batch, np.uint32)) for found in self._found
        )
        slices = [found[a:b] for found, (a, b) in zip(self._found, cuts, strict=True)]
        searches = pl.DataFrame(pa.concat_tables(slices).combine_chunks())
        numbers, first = Numbering().add(searches["key"].to_numpy())
        by_key = np.argsort(searches["key"].to_numpy()[first])
        ranks = np.empty(len(first), np.int64)
        ranks[by_key[stable_order(searches["time"].to_numpy()[first[by_key]])]] = np.arange(len(first))
        return Lives.gather(searches.drop("life", "key"), ranks[numbers])


def _as_searches(totals: pl.DataFrame) -> Cleaned:
    """Each key's total of a compacted day, as one row at the time of its first search that day."""
    unknown = pl.lit(UNKNOWN_USER, pl.UInt64)
    return Cleaned(totals.select("key", "query", time="first_time", user=unknown, count="searches"), Counter())


def _without(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """A log without user ids has unknown numbers of users, not zero."""
    return table.with_columns(pl.lit(None, pl.Int64).alias(name) for name in columns)

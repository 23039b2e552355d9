"""Novel queries, their series and the repeat tables, from a workspace."""

import numpy as np
import polars as pl

from upwell.clock import DAY
from upwell.errors import UpwellError
from upwell.logs.noise import Cleaned
from upwell.logs.searches import UNKNOWN_USER
from upwell.novelty import series as stage
from upwell.novelty.repeats import repeat_tables
from upwell.novelty.series import Lives
from upwell.parallel import in_order
from upwell.pipeline.novel_searches import NovelSearches, as_searches
from upwell.pipeline.view import View
from upwell.text.keys import fingerprints, key_texts


def novel(view: View) -> pl.DataFrame:
    """Each novel query, in order of first sight."""
    searches = NovelSearches(view, compacted_too=True)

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
    searches = NovelSearches(view)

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
    older = [chosen for totals in view.compacted_totals() if len(chosen := choose(as_searches(totals))[0])]
    searches = pl.concat([*older, *frames])
    table = stage.series(Lives.gather(searches, np.zeros(len(searches), np.int64)), step, span).drop("life")
    table = table.filter(pl.col("start") >= view.detailed_from * DAY)
    return table if any(has_users) and not older else _without(table, "new_users", "repeat_users")


def repeats(view: View, first_window: int) -> pl.DataFrame:
    searches = NovelSearches(view)
    return repeat_tables(map(searches.lives, searches.batches), first_window, view.now)


def _without(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """A log without user ids has unknown numbers of users, not zero."""
    return table.with_columns(pl.lit(None, pl.Int64).alias(name) for name in columns)

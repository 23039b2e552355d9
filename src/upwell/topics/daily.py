"""Sums up searches by key and day, which is all that grouping and long-run counts need."""

from typing import NamedTuple

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR, MINUTE
from upwell.logs.searches import UNKNOWN_USER
from upwell.novelty.series import Lives, totals
from upwell.numbering import Numbering
from upwell.ordering import stable_order
from upwell.text.hashing import hash_strings

_REWORDING_GAP = 10 * MINUTE


class Days(NamedTuple):
    totals: pl.DataFrame
    """`day, key, query, first_time, searches, users, people, hours`, in order of first time and then key.

    `people` is users plus searches without one. `hours` has a bit for each hour of the day with a search.
    """
    clicks: pl.DataFrame
    """`day, key, document, clicks`."""
    rewordings: pl.DataFrame
    """`day, key, next_key, users`."""


def sum_up(searches: pl.DataFrame, links_since: int | None = None) -> Days:
    """`searches` are in time order. Clicks and rewordings before `links_since` have been counted already."""
    searches = searches.with_columns(day=pl.col("time") // DAY)
    linking = searches if links_since is None else searches.filter(pl.col("time") >= links_since)
    return Days(_totals(searches), _clicks(linking), _rewordings(linking))


def _totals(searches: pl.DataFrame) -> pl.DataFrame:
    owners, _ = Numbering().add(searches["key"].to_numpy() + searches["day"].to_numpy().astype(np.uint64))
    lives = Lives.gather(searches.select("day", "key", "time", "user", "count", "query"), owners)
    first = lives.starts[:-1]
    anonymous = lives.total(lives.column("count") * (lives.column("user") == UNKNOWN_USER))
    hours = np.bitwise_or.reduceat(1 << (lives.column("time") % DAY // HOUR).astype(np.int32), first)
    table = totals(lives).rename({"first_seen": "first_time"})
    table = table.with_columns(
        day=lives.column("day")[first], key=lives.column("key")[first], people=table["users"] + anonymous, hours=hours
    )
    by_key = np.argsort(table["key"].to_numpy())
    return table[by_key[stable_order(table["first_time"].to_numpy()[by_key])]]


def _clicks(searches: pl.DataFrame) -> pl.DataFrame:
    if "clicks" not in searches.columns:
        searches = searches.clear().with_columns(clicks=pl.lit(None, pl.List(pl.String)))
    clicks = searches.select("day", "key", "clicks").explode("clicks").drop_nulls()
    clicks = clicks.with_columns(document=hash_strings(clicks["clicks"].to_arrow()))
    pair = ["day", "key", "document"]
    return clicks.group_by(pair).agg(clicks=pl.len().cast(pl.Int64)).sort(pair)


def reworded(searches: pl.DataFrame, within: int) -> tuple[Array, Array]:
    """The rows, of searches in time order, that their user soon followed with another key; and those others."""
    known = np.flatnonzero(searches["user"].to_numpy() != UNKNOWN_USER)
    times, users, keys = (searches[name].to_numpy()[known] for name in ("time", "user", "key"))
    persons, _ = Numbering().add(users + (times // DAY).view(np.uint64))
    order = stable_order(persons)
    gaps = np.where(np.diff(persons[order]) == 0, np.diff(times[order]), DAY)
    # Searches at one moment have no order, so neither is taken to follow anything.
    tied = np.concatenate([[False], gaps == 0, [False]])
    steps = np.flatnonzero((gaps > 0) & (gaps <= within) & ~tied[:-2] & ~tied[2:])
    steps = steps[keys[order[steps]] != keys[order[steps + 1]]]
    return known[order[steps]], known[order[steps + 1]]


def _rewordings(searches: pl.DataFrame) -> pl.DataFrame:
    first, second = reworded(searches, _REWORDING_GAP)
    pairs = searches.select("day", "user", "key")[first].with_columns(next_key=searches["key"].gather(second))
    pair = ["day", "key", "next_key"]
    return pairs.group_by(pair).agg(users=pl.col("user").n_unique().cast(pl.Int64)).sort(pair)

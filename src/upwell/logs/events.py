"""Joins events to the searches that they follow: impressions, clicks, carts and purchases.

An event is stored as a row of its own, at its own time, so it may arrive before or after its search, in any
file. It belongs to a search with the same `link` or, in a log without links, the same user and key.
"""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.logs.searches import SEGMENT, UNKNOWN_USER, Action, Flag

OUTCOMES = ("results", "shown", "clicks", "carts", "purchases")
APPLICATION = SEGMENT + "application"
EVENT_COLUMNS = ("link", "action", "document", "rank", APPLICATION)
EVENT_DAYS = 7
"""An event joins a search of its own day or of this many before."""

_LISTS = {"clicks": Action.CLICK, "carts": Action.CART, "purchases": Action.PURCHASE}
_NO_RESULTS_PAGE = Flag.PAGING | Flag.REDIRECT | Flag.FAILED | Flag.SUGGESTION
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def with_events(rows: pl.DataFrame, later: pl.DataFrame | None = None, *, days: int = 0) -> pl.DataFrame:
    """`rows`, with the events of up to `days` after each search in its lists. `later` rows only lend events."""
    both = rows if later is None else pl.concat([rows, later], how="diagonal")
    flags = both["flags"].to_numpy()
    if (flags & np.uint16(Flag.EVENT | Flag.ECHO)).any():
        linked = _linked(both)
        if (flags & np.uint16(Flag.ECHO)).any():
            linked = _without_echoes(linked)
            rows = rows.with_columns(linked["flags"][: len(rows)])
        if "action" in both.columns:
            events = _owned(linked, days).filter(pl.col("search") < len(rows))
            rows = _with_lists(rows, events.with_columns(both.select("action", "document", "^rank$")[events["row"]]))
    return rows.drop("action", "document", "rank", strict=False)


def _has(flag: Flag) -> pl.Expr:
    return pl.col("flags") & int(flag) != 0


def _linked(rows: pl.DataFrame) -> pl.DataFrame:
    """Every row's `link`, which is 0 where nothing can tie the row to another."""
    users, keys = rows["user"].to_numpy(), rows["key"].to_numpy()
    implied = pl.Series(np.where(users == UNKNOWN_USER, 0, users * _SPREAD + keys).astype(np.uint64))
    given = pl.col("link") if "link" in rows.columns else pl.lit(None, pl.UInt64)
    return rows.select(
        "time",
        "key",
        "flags",
        row=np.arange(len(rows)),
        day=pl.col("time") // DAY,
        link=pl.coalesce(given, implied),
        given=given.is_not_null(),
        application=APPLICATION if APPLICATION in rows.columns else pl.lit(""),
    )


def _without_echoes(linked: pl.DataFrame) -> pl.DataFrame:
    """An echo is only an event where its search is on record too, or its application keeps such records."""
    record = ~_has(Flag.EVENT | Flag.ECHO)
    told = record.any().over("day", "link") | (
        pl.col("given") & (record & pl.col("given")).any().over("day", "application")
    )
    event = pl.col("flags") | int(Flag.EVENT)
    return linked.with_columns(flags=pl.when(_has(Flag.ECHO) & told).then(event).otherwise("flags"))


def _owned(linked: pl.DataFrame, days: int) -> pl.DataFrame:
    """Each event's `row` and `search`: the one before it that day, or after it that day, or before that day."""
    event = _has(Flag.EVENT)
    relevant = (
        linked.filter(pl.col("link") != 0, ~(event & _has(Flag.ECHO)))
        .filter(event | pl.col("given") | ~_has(_NO_RESULTS_PAGE))
        .filter(pl.col("link").is_in(pl.col("link").filter(event).implode()))
        .sort("link", "time", event, "key")
    )
    is_event = relevant.select(event).to_series().to_numpy()
    links, day, row = (relevant[name].to_numpy() for name in ("link", "day", "row"))
    places = np.arange(len(relevant))
    before = np.maximum.accumulate(np.where(is_event, 0, places))
    after = np.minimum.accumulate(np.where(is_event, len(places) - 1, places)[::-1])[::-1]

    def fits(other: Array, within: int) -> Array:
        return np.asarray(~is_event[other] & (links[other] == links) & (np.abs(day - day[other]) <= within))

    owner = np.select([fits(before, 0), fits(after, 0), fits(before, days)], [before, after, before], -1)
    owned = is_event & (owner >= 0)
    return pl.DataFrame({"row": row[owned], "search": row[owner[owned]], "time": relevant["time"].filter(owned)})


def _with_lists(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    for name, action in _LISTS.items():
        done = events.filter(action=int(action))
        if name in rows.columns and len(done):
            searches = done["search"].unique()
            known = pl.DataFrame({"search": searches, "document": rows[name][searches]}).explode("document")
            done = pl.concat([done.select(known.columns), known.drop_nulls()]).sort("search", "document")
            rows = _with_documents(rows, name, done)
    if "shown" in rows.columns and len(seen := events.filter(action=int(Action.IMPRESSION))):
        # The engine's own hit list is whole and in order, where impressions tell only what came into view.
        unlisted = rows["shown"].list.len().fill_null(0)[seen["search"]] == 0
        seen = seen.filter(unlisted).sort("search", "rank", "time", "document", nulls_last=True)
        rows = _with_documents(rows, "shown", seen)
    return rows


def _with_documents(rows: pl.DataFrame, name: str, documents: pl.DataFrame) -> pl.DataFrame:
    distinct = documents.unique(["search", "document"], keep="first", maintain_order=True)
    lists = distinct.group_by("search", maintain_order=True).agg(pl.col("document").alias(name))
    return with_values(rows, lists["search"], lists.select(name))


def with_values(rows: pl.DataFrame, positions: pl.Series, values: pl.DataFrame) -> pl.DataFrame:
    """`rows`, with these values at these positions."""
    source = np.arange(len(rows))
    source[positions] = len(rows) + np.arange(len(values))
    return rows.with_columns(pl.concat([rows[column.name], column]).gather(source) for column in values)


def with_believable_results(searches: pl.DataFrame) -> pl.DataFrame:
    """An empty hit list means no results only if no impression, click, cart or purchase contradicts it."""
    if not {"link", *OUTCOMES} <= set(searches.columns):
        return searches
    shown = pl.col("shown").list.len().fill_null(0)
    used = pl.any_horizontal(pl.col(*_LISTS).list.len().fill_null(0) > 0)
    doubted = pl.col("link").is_not_null() & (pl.col("results") == 0) & (used | (shown > 0))
    return searches.with_columns(
        results=pl.when(doubted).then(shown.replace(0, None).cast(pl.Int64)).otherwise("results"),
        shown=pl.when(~(doubted & (shown == 0)).fill_null(False)).then("shown"),
    )

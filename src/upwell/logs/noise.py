"""Turns stored rows into searches: unites duplicates and sets noise aside.

A rule sees one row, or one user's rows of one day. Cheap scans pick the few rows that a rule could touch, and
only those are looked at closely.
"""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from upwell.arrays import Array, is_sorted, read_only
from upwell.clock import DAY, HOUR, MINUTE, SECOND
from upwell.compiled import kernel
from upwell.logs.events import with_believable_results, with_values
from upwell.logs.rules import DUPLICATE, EVENT
from upwell.logs.searches import UNKNOWN_USER, Flag
from upwell.ordering import stable_order

_REQUEST_RULES = {
    EVENT: Flag.EVENT,
    "crawler": Flag.CRAWLER,
    "shard": Flag.SHARD,
    "failed": Flag.FAILED,
    "redirect": Flag.REDIRECT,
    "paging": Flag.PAGING,
    "fragment": Flag.SUGGESTION,
}
"""These come first: such a row must not make its user look hasty or busy."""
_TEXT_RULES = {
    "probe": Flag.PROBE,
    "empty": Flag.EMPTY,
    "navigational": Flag.NAVIGATIONAL,
    "machine-made": Flag.MACHINE_MADE,
}
_TYPING_PAUSE = 3 * SECOND
_ONE_QUERY_ID = 10 * SECOND
_MOST_REPEATS = 20
_MOST_IN_A_DAY, _MOST_IN_A_BURST, _BURST = 500, 60, 5 * MINUTE
_LEAST_KEYS_OF_A_PROXY = 10
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Cleaned(NamedTuple):
    searches: pl.DataFrame
    """In time order."""
    set_aside: Counter[str]
    """Rows, by reason."""


def clean(rows: pl.DataFrame, keep: Collection[str] = ()) -> Cleaned:
    """`rows` are all the stored rows of some days, in any order. `keep` names rules to switch off."""
    if not is_sorted(times := rows["time"].to_numpy()):
        rows = rows[stable_order(times)]
    sieve = _Sieve(rows, keep)
    flags = rows["flags"].to_numpy()
    flagged = np.flatnonzero(flags > np.uint16(Flag.COARSE))
    for rule, flag in _REQUEST_RULES.items():
        sieve.set_aside(rule, flagged[flags[flagged] & flag != 0])
    if "link" in rows.columns:
        _unite_requests(sieve)
    _sift_users(sieve)
    for rule, flag in _TEXT_RULES.items():
        sieve.set_aside(rule, flagged[flags[flagged] & flag != 0])
    if "count" in rows.columns:
        sieve.set_aside("zero-count", np.flatnonzero(rows["count"].to_numpy() == 0))
    searches = sieve.rows if sieve.kept.all() else sieve.rows.filter(sieve.kept)
    return Cleaned(with_believable_results(searches).drop("flags", "link", strict=False), sieve.counts)


class _Sieve:
    def __init__(self, rows: pl.DataFrame, keep: Collection[str]) -> None:
        self.rows, self.keep = rows, keep
        self.kept = np.ones(len(rows), bool)
        self.counts: Counter[str] = Counter()

    def set_aside(self, rule: str, positions: Array | pl.Series) -> None:
        if rule not in self.keep and (count := int(self.kept[positions].sum())):
            self.counts[rule] += count
            self.kept[positions] = False

    def among(self, suspects: Array, persons: Array) -> pl.DataFrame:
        """The suspects still kept, with their `row`, and a `person` that stands for one user on one day."""
        positions = np.flatnonzero(suspects & self.kept)
        return self.rows[positions].with_columns(row=positions, person=persons[positions])


def _sift_users(sieve: _Sieve) -> None:
    times, users = sieve.rows["time"].to_numpy(), sieve.rows["user"].to_numpy()
    known = (users != UNKNOWN_USER) & sieve.kept
    if not known.any():
        return
    persons = users + (times // DAY).view(np.uint64)
    hasty, busy = _screen(persons, times, known)
    exact = known & (sieve.rows["flags"].to_numpy() & np.uint16(Flag.COARSE) == 0)

    if (hasty & exact).any():
        _unite(sieve, sieve.among(hasty & exact, persons), ["person", "time", "query"])
    if busy.any():
        shared = _shared_ids(sieve, sieve.among(busy, persons), persons)
        sieve.rows = sieve.rows.with_columns(user=np.where(shared, UNKNOWN_USER, users))
        exact &= ~shared
    if (hasty & exact).any():
        sieve.set_aside("fragment", _fragments(sieve.among(hasty & exact, persons)))
    if (busy & exact).any():
        sieve.set_aside("flooding", _floods(sieve.among(busy & exact, persons)))
        sieve.set_aside("repeating", _repeats(sieve.among(busy & exact, persons)))


def _unite_requests(sieve: _Sieve) -> None:
    """A page may send one search to its engine several times, as for facets, under one query id."""
    links = sieve.rows["link"]
    shared = (links.is_not_null() & pl.Series(sieve.kept)).to_numpy().copy()
    shared[shared] = links.filter(shared).is_duplicated().to_numpy()
    same = ["link", "user", "query", "day"]
    requests = sieve.among(shared, np.zeros(len(links))).with_columns(day=pl.col("time") // DAY).sort(*same, "row")
    starts = pl.any_horizontal(pl.col(same) != pl.col(same).shift(), pl.col("time").diff() > _ONE_QUERY_ID)
    _unite(sieve, requests.with_columns(search=starts.fill_null(True).cum_sum()), ["search"])


def _unite(sieve: _Sieve, suspects: pl.DataFrame, search: list[str]) -> None:
    """Rows that agree in the `search` columns become one, which takes the place of the first."""
    twins = suspects.filter(pl.len().over(search) > 1)
    if twins.is_empty():
        return
    facts = [pl.col(name).max() for name in ("count", "results", "click_count", "link") if name in twins.columns]
    facts += [
        pl.col(name).explode().drop_nulls().unique().sort()
        for name in ("clicks", "carts", "purchases")
        if name in twins.columns
    ]
    if "shown" in twins.columns:
        shown = pl.col("shown")
        twins = twins.sort(shown.list.len(), shown.list.join(" "))
        facts.append(shown.last())
    united = twins.group_by(search).agg(pl.col("row").min(), *facts)
    sieve.rows = with_values(sieve.rows, united["row"], united.drop(*search, "row"))
    sieve.set_aside(DUPLICATE, np.setdiff1d(twins["row"], united["row"]))


def _shared_ids(sieve: _Sieve, busy: pl.DataFrame, persons: Array) -> Array:
    """Rows of an id that makes most of the searches in most hours of its day: a proxy or a placeholder."""
    hours, searches = np.unique(sieve.rows["time"].to_numpy()[sieve.kept] // HOUR, return_counts=True)
    site = pl.DataFrame({"hour": hours, "site": searches}).with_columns(open_hours=pl.len().over(pl.col("hour") // 24))
    leaders = (
        busy.group_by("person", hour=pl.col("time") // HOUR)
        .len()
        .join(site, on="hour")
        .filter(2 * pl.col("len") > pl.col("site"))
        .filter(2 * pl.len().over("person") > pl.col("open_hours"))
    )
    varied = busy.join(leaders, on="person", how="semi").filter(
        pl.col("key").n_unique().over("person") >= _LEAST_KEYS_OF_A_PROXY
    )
    return np.isin(persons, varied["person"].unique())


def _fragments(suspects: pl.DataFrame) -> pl.Series:
    text = pl.col("query").str.to_lowercase()
    following = text.shift(-1)
    soon = (pl.col("person") == pl.col("person").shift(-1)) & (pl.col("time").diff(-1) >= -_TYPING_PAUSE)
    edited = (following != text) & (following.str.starts_with(text) | text.str.starts_with(following))
    # Clearing the box does not make what stood in it unfinished, and nor is a query that led to a click.
    unfinished = soon & edited & (following != "")
    if "clicks" in suspects.columns:
        unfinished &= pl.col("clicks").list.len().fill_null(0) == 0
    return suspects.sort("person", "time", text.str.len_bytes(), "query").filter(unfinished)["row"]


def _floods(suspects: pl.DataFrame) -> pl.Series:
    too_many = pl.len() > _MOST_IN_A_DAY
    too_fast = (pl.col("time").diff(_MOST_IN_A_BURST) <= _BURST).any()
    return suspects.filter((too_many | too_fast).over("person"))["row"]


def _repeats(suspects: pl.DataFrame) -> pl.Series:
    earlier = pl.int_range(pl.len()).over("person", "key")
    return suspects.sort("time", "query").filter(earlier >= _MOST_REPEATS)["row"]


def _screen(persons: Array, times: Array, known: Array) -> tuple[Array, Array]:
    """Rows within a typing pause of another by the same person, and rows of persons with many.

    Persons are told apart by their slot in a table only. Two that share one are needlessly looked at, and no more.
    """
    bits = len(times).bit_length()
    slots = (persons * _SPREAD) >> np.uint64(64 - bits)
    hasty, busy = np.zeros(len(times), bool), np.zeros(len(times), bool)
    latest, counts = np.full(1 << bits, -1, np.int32), np.zeros(1 << bits, np.uint8)
    _mark(slots, read_only(times), known, latest, counts, hasty, busy)
    return hasty, busy


@kernel
def _mark(slots: Array, times: Array, known: Array, latest: Array, counts: Array, hasty: Array, busy: Array) -> None:
    recent = 0
    for row in range(len(slots)):
        if known[row]:
            while times[recent] < times[row] - _TYPING_PAUSE:
                recent += 1
            slot = slots[row]
            if latest[slot] >= recent:
                hasty[latest[slot]] = hasty[row] = True
            latest[slot] = row
            counts[slot] += counts[slot] <= _LEAST_KEYS_OF_A_PROXY
    for row in range(len(slots)):
        busy[row] = known[row] & (counts[slots[row]] > _LEAST_KEYS_OF_A_PROXY)

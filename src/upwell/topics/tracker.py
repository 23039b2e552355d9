"""Carries first sights and topics forward from one day to the next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from upwell.grouping.engine import Batch, Grouper
from upwell.novelty.first_sight import FirstSights, appended
from upwell.numbering import Numbering
from upwell.topics.daily import Days


class Record(NamedTuple):
    """What some days added. A key is known by its `number`, which counts keys in order of first sight."""

    keys: pl.DataFrame
    """`day, key, first_seen, novel` of the keys first seen, by number."""
    totals: pl.DataFrame
    """`day, number, searches, users, people, hours`."""
    changes: pl.DataFrame
    """`day, number, topic, via, reason, variant`, in order of day. `topic` and `via` are numbers."""
    site: pl.DataFrame
    """`day, searches, users, people, keys`, and the `least` people that any key had."""


class Tracker:
    def __init__(self, sights: FirstSights, grouper: Grouper) -> None:
        self.sights, self.grouper = sights, grouper
        self._first_seen = np.zeros(0, np.int64)

    def recall(self, keys: pl.DataFrame) -> None:
        """Take in the keys of an earlier record, to go on from where it ended."""
        self._first_seen = appended(self._first_seen, len(self.sights), keys["first_seen"].to_numpy())
        self.sights.observe(keys["key"].to_numpy(), keys["first_seen"].to_numpy())

    def advance(self, days: Days, counted: pl.DataFrame | None = None) -> Record:
        """`counted` are the totals of an earlier step over part of the same day: only what it lacks is grouped."""
        known, times = len(self.sights), days.totals["first_time"].to_numpy()
        sighted = self.sights.observe(days.totals["key"].to_numpy(), times)
        self._first_seen = appended(self._first_seen, known, times[sighted.first])
        totals = days.totals.with_columns(
            number=sighted.numbers, first_seen=self._first_seen[sighted.numbers], novel=sighted.novel
        )
        fresh = totals if counted is None else growth(totals, counted)
        changes = pl.concat(
            self.grouper.advance(batch).with_columns(day=pl.lit(batch.day, pl.Int64))
            for batch in _batches(days._replace(totals=fresh), totals["day"].unique().sort())
        )
        numbers = {name: self.sights.find(changes[name].to_numpy()) for name in ("key", "topic", "via")}
        return Record(
            totals[sighted.first].select("day", "key", "first_seen", "novel"),
            totals.select("day", "number", "searches", "users", "people", "hours"),
            changes.select("day", "reason", "variant", number=numbers.pop("key"), **numbers),
            totals.group_by("day").agg(
                pl.col("searches", "users", "people").sum(), keys=pl.len().cast(pl.Int64), least=pl.col("people").min()
            ),
        )


def growth(totals: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """The rows of one day's totals that have grown since `earlier`, with just the added searches and users."""
    before = Numbering()
    before.add(earlier["number"].to_numpy().view(np.uint64))
    rows = before.find(totals["number"].to_numpy().view(np.uint64))
    added = {
        name: np.maximum(totals[name].to_numpy() - np.append(earlier[name].to_numpy(), 0)[rows], 0)
        for name in ("searches", "users", "people")
    }
    return totals.with_columns(**added).filter(pl.col("people") > 0)


def _batches(days: Days, numbers: pl.Series) -> Iterator[Batch]:
    def of_day(table: pl.DataFrame, day: int) -> pl.DataFrame:
        start, end = np.searchsorted(table["day"].to_numpy(), [day, day + 1])
        return table[start:end].drop("day")

    keys = days.totals.select("day", "key", "query", "searches", "users", "first_seen", "novel").sort("day", "key")
    for day in numbers:
        yield Batch(day, of_day(keys, day), of_day(days.clicks, day), of_day(days.rewordings, day))

"""All that is known of keys and topics at one time, and their counts period by period."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from upwell.arrays import Array, run_starts
from upwell.clock import DAY
from upwell.compiled import kernel
from upwell.numbering import Numbering
from upwell.periods import Period

NUMBER = np.int32
"""Of keys and rows. Arrays by key are what a large workspace spends its memory on."""

_DAYS_IN_A_MONTH = 365.25 / 12


class Tables(Protocol):
    def __call__(self, name: str, first_day: int | None = None) -> Iterator[pl.DataFrame]:
        """One table of each record before T, in order of time, perhaps from a little before `first_day`."""


@dataclass(frozen=True)
class Timeline:
    """Arrays are by key number. A topic's number is that of its earliest key.

    Periods are UTC days, or the weeks or months that the log counts by. Period 0 has the first search, and the last
    one is the latest to begin before `now`.
    """

    tables: Tables
    period: Period
    start: int
    now: int
    history_keys: int
    keys: Array
    first_seen: Array
    novel: Array
    topics: Array
    """Each key's topic."""
    via: Array
    """The key that each one matched."""
    variant: Array

    @classmethod
    def assemble(cls, tables: Tables, period: Period, start: int, now: int, history_keys: int) -> "Timeline":
        kinds = np.uint64, np.int64, bool, NUMBER, NUMBER, bool
        blank = cls(tables, period, start, now, history_keys, *(np.zeros(0, kind) for kind in kinds))
        return blank.extended(tables("keys"), tables("changes"))

    def extended(self, keys: Iterable[pl.DataFrame], changes: Iterable[pl.DataFrame]) -> "Timeline":
        """With the keys and changes of further records."""
        pieces = {"key": [self.keys], "first_seen": [self.first_seen], "novel": [self.novel]}
        for table in keys:
            for name, arrays in pieces.items():
                arrays.append(table[name].to_numpy())
        # Each column's pieces are let go of before the next is joined.
        key, first_seen, novel = (np.concatenate(pieces.pop(name)) for name in list(pieces))
        return replace(self, keys=key, first_seen=first_seen, novel=novel)._changed(changes)

    def rewound(self, last_day: int, now: int) -> "Timeline":
        """As it stood after an earlier day, before anybody's edits."""

        def tables(name: str, first_day: int | None = None) -> Iterator[pl.DataFrame]:
            for table in self.tables(name, first_day):
                if len(table) and not len(table := table.filter(pl.col("day") <= last_day)):
                    return
                yield table

        known = np.searchsorted(self.first_seen, (last_day + 1) * DAY)
        sights = {name: getattr(self, name)[:known] for name in ("keys", "first_seen", "novel")}
        links = {name: getattr(self, name)[:0] for name in ("topics", "via", "variant")}
        return replace(self, tables=tables, now=now, **sights, **links)._changed(tables("changes"))

    def _changed(self, changes: Iterable[pl.DataFrame]) -> "Timeline":
        """Keys that have no topic yet start out alone."""
        topics, via = (
            np.concatenate([old, np.arange(len(old), len(self.keys), dtype=NUMBER)]) for old in (self.topics, self.via)
        )
        variant = np.concatenate([self.variant, np.zeros(len(self.keys) - len(self.variant), bool)])
        for table in changes:
            # Of several rows for one key, NumPy assigns the last.
            changed = table["number"].to_numpy()
            topics[changed], via[changed], variant[changed] = table["topic"], table["via"], table["variant"]
        _follow_merges(topics)
        return replace(self, topics=topics, via=via, variant=variant)

    @cached_property
    def periods(self) -> int:
        if self.period.counted:
            return max(1, round((self.now - self.start) / DAY / self._period_days))
        return int(self.period_of(np.array(self.now - 1))) + 1

    @property
    def elapsed(self) -> float:
        """How much of the last period has passed, above 0 and up to 1."""
        return 1.0 if self.period.counted else ((self.now - 1) % DAY + 1) / DAY

    def period_of(self, times: Array) -> Array:
        return np.asarray(np.rint((times // DAY - self.start // DAY) / self._period_days), np.int64)

    def before(self, days: int, times: int = 1) -> int:
        """When the last so many days began, or the whole periods that stand for them; or several such stretches."""
        if not self.period.counted:
            return self.now - times * days * DAY
        # A quarter of a period's leeway allows for clock changes and short months.
        periods = times * max(1, days // self.period.days) + 0.25
        return self.now - round(periods * self._period_days * DAY)

    def totals(self, last: int, name: str = "totals") -> Iterator[pl.DataFrame]:
        """The daily totals of the last so many periods, with `period` counted from the first of those."""
        first = self.periods - last
        for table in self.tables(name, self.start // DAY + int((first - 1) * self._period_days)):
            days = table["day"].to_numpy()
            starts = run_starts(days)
            periods = np.minimum(self.period_of(days[starts[:-1]] * DAY), self.periods - 1) - first
            table = table.with_columns(period=np.repeat(periods, np.diff(starts)))
            yield table if (periods >= 0).all() else table.filter(pl.col("period") >= 0)

    def sums(self, measure: str, last: int) -> Array:
        """Each topic's `searches`, `users` or `people` over the last so many periods, by topic number."""
        sums = np.zeros(len(self.keys), np.int64)
        for table in self.totals(last):
            np.add.at(sums, self.topics[table["number"].to_numpy()], table[measure].to_numpy())
        return sums

    def topics_of_ids(self, ids: Sequence[str]) -> Array:
        """The topic that each id, the fingerprint of any of its keys, resolves to; or -1."""
        wanted = Numbering()
        places, _ = wanted.add(np.array([int(text, 16) for text in ids], np.uint64))
        found, topics = wanted.find(self.keys if len(ids) else self.keys[:0]), np.full(len(wanted), -1)
        numbers = np.flatnonzero(found >= 0)
        topics[found[numbers]] = self.topics[numbers]
        return topics[places]

    def latest_changes(self, numbers: Array) -> pl.DataFrame:
        """The last row of `changes` for each of these keys, in order of number."""
        chosen = np.zeros(len(self.keys), bool)
        chosen[numbers] = True
        changes = pl.concat(table.filter(chosen[table["number"].to_numpy()]) for table in self.tables("changes"))
        return changes.unique("number", keep="last").sort("number")

    def rows_of(self, topics: Array) -> Array:
        """For each key, the position of its topic in `topics`, or -1."""
        positions = np.full(len(self.keys), -1, NUMBER)
        positions[topics] = np.arange(len(topics))
        return positions[self.topics]

    def counts(self, measure: str, rows: Array, size: int, last: int) -> Array:
        """A matrix of `size` rows by the last so many periods. `rows` says which row each key counts in, or -1."""
        counts = np.zeros((size, last))
        for table in self.totals(last):
            row = rows[table["number"].to_numpy()]
            chosen = np.flatnonzero(row >= 0)
            cells = row[chosen].astype(np.int64) * last + table["period"].to_numpy()[chosen]
            np.add.at(counts.reshape(-1), cells, table[measure].to_numpy()[chosen].astype(float))
        return counts

    @cached_property
    def site(self) -> pl.DataFrame:
        """For every period: `searches`, `users`, `people`, `keys`, and the `least` people that any key had."""
        days = pl.concat(self.totals(self.periods, "site")).drop("day")
        merged = days.group_by("period").agg(pl.exclude("least").sum(), pl.col("least").min())
        every = pl.DataFrame({"period": np.arange(self.periods)})
        return every.join(merged, on="period", how="left", maintain_order="left").fill_null(0)

    @property
    def _period_days(self) -> float:
        return self.period.days if self.period.days <= 7 else _DAYS_IN_A_MONTH


@kernel
def _follow_merges(topics: Array) -> None:
    """A key that grouping has let go of names the topic it was last in, which may since have been merged."""
    for key in range(len(topics)):
        for _ in range(len(topics)):
            if topics[topics[key]] == topics[key]:
                break
            topics[key] = topics[topics[key]]

"""Counts by key and time, from daily totals or single searches."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR
from upwell.logs.searches import UNKNOWN_USER

MEASURES = ("logged", "searches", "people", "wordings", "spells", "new_users", "repeat_users")
"""`logged` counts every search; the others play down a bursty topic's bursts. `people` counts a user once for
each key and day, `wordings` a key once a day, and `spells` a key once an hour.
A topic's `new_users` had not searched for it in the past week,
and its `repeat_users` come back to it within one; only single searches tell these two."""

_VISIT, _MEMORY = HOUR, 7 * DAY


@dataclass(frozen=True)
class Ledger:
    """Entries in time order. `rows` arguments say which row each key counts in, or -1."""

    time: Array
    key: Array
    measures: dict[str, Array]

    @classmethod
    def of(cls, *tables: pl.DataFrame) -> "Ledger":
        """From tables of `time, key` and any of the measures."""
        blank = pl.DataFrame(schema={"time": pl.Int64, "key": pl.Int64} | dict.fromkeys(MEASURES, pl.Float64))
        table = pl.concat([blank, *tables], how="diagonal_relaxed").fill_null(0).sort("time", "key")
        return cls(
            table["time"].to_numpy(), table["key"].to_numpy(), {name: table[name].to_numpy() for name in MEASURES}
        )

    def total(self, rows: Array, size: int, start: int, end: int, measure: str = "logged") -> Array:
        first, last = np.searchsorted(self.time, (start, end))
        return np.bincount(rows[self.key[first:last]] + 1, self.measures[measure][first:last], size + 1)[1:]

    def slices(self, rows: Array, size: int, edges: Array, *measures: str) -> list[Array]:
        """For each measure, a matrix of rows by the stretches between `edges`, the latest first."""
        bounds, width = np.searchsorted(self.time, edges), len(edges) - 1
        within = slice(bounds[0], bounds[-1])
        cells = (rows[self.key[within]] + 1) * width + np.repeat(np.arange(width)[::-1], np.diff(bounds))
        return [
            np.bincount(cells, self.measures[name][within], (size + 1) * width)
            .reshape(-1, width)[1:]
            .astype(float, copy=False)
            for name in measures
        ]


def entries_of_searches(searches: pl.DataFrame) -> pl.DataFrame:
    """Ledger entries for searches in time order: `time, key, topic, user, count, weight`."""
    time, known = pl.col("time"), pl.col("user") != UNKNOWN_USER
    searches = searches.with_columns(day=time // DAY)
    # Which of a user's searches at one moment comes first must not depend on the order of hashes.
    wait = searches.sort("time", "key").with_columns(wait=time.diff().over("topic", "user"))
    measures = wait.select(
        searches="count",
        people=pl.when(known).then(pl.struct("key", "day", "user").is_first_distinct()).otherwise("count"),
        wordings=pl.struct("key", "day").is_first_distinct().cast(pl.Int64),
        spells=pl.struct("key", hour=time // HOUR).is_first_distinct().cast(pl.Int64),
        new_users=(known & (pl.col("wait").fill_null(_MEMORY) >= _MEMORY)).cast(pl.Int64),
        repeat_users=(known & pl.col("wait").is_between(_VISIT, _MEMORY, closed="left")).cast(pl.Int64),
    )
    return wait.select("time", "key", logged="count").hstack(measures * wait["weight"])


def gathered(entries: pl.DataFrame, step: int, origin: int) -> pl.DataFrame:
    """Sums over steps counted from `origin`, cut at each midnight too."""
    time = pl.col("time")
    start = pl.max_horizontal(origin + (time - origin) // step * step, time // DAY * DAY)
    return entries.group_by("key", time=start).agg(pl.exclude("time").sum())


def spread(totals: pl.DataFrame, cuts: list[int]) -> pl.DataFrame:
    """Daily totals (`time, key, hours` and measures), shared among the parts of the day by their active hours.

    `cuts` are times of day, from 0 to a whole day.
    """
    hours, parts = pl.col("hours").cast(pl.Int64), []
    for start, end in pairwise(cuts):
        mask = (1 << round(end / HOUR)) - (1 << round(start / HOUR))
        share = (hours & mask).bitwise_count_ones() / hours.bitwise_count_ones()
        part = totals.filter(hours & mask > 0)
        parts.append(part.select(pl.col("time") + start, "key", pl.exclude("time", "key", "hours") * share))
    return pl.concat(parts)

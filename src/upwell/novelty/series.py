"""What happened to a query after its first sight: totals, and the paper's series of searches and users."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from upwell.arrays import Array, read_only, run_starts
from upwell.compiled import kernel
from upwell.logs.searches import UNKNOWN_USER
from upwell.numbering import Numbering
from upwell.ordering import stable_order


@dataclass(frozen=True)
class Lives:
    """The searches of some keys or topics, each one's together and in time order."""

    searches: pl.DataFrame
    """`time`, `user`, `count` and `query`."""
    starts: Array
    """Life `i` is the rows from `starts[i]` up to `starts[i + 1]`."""

    @classmethod
    def gather(cls, searches: pl.DataFrame, owners: Array) -> "Lives":
        """Group searches that are in time order by their owners' numbers."""
        order = stable_order(owners)
        return cls(searches[order], run_starts(owners[order]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def first_seen(self) -> Array:
        return self.column("time")[self.starts[:-1]]

    @cached_property
    def ages(self) -> Array:
        """How long after first sight each search came."""
        return self.column("time") - self.first_seen[self.owners]

    @cached_property
    def visitors(self) -> tuple[Array, Array]:
        """A number for each search's user within its life, or -1; and the row where each number first stands."""
        users = self.column("user")
        numbers, first = Numbering().add(users + self.owners.astype(np.uint64))
        numbers[users == UNKNOWN_USER] = -1
        return numbers, first

    def column(self, name: str) -> Array:
        return self.searches[name].to_numpy()

    def total(self, values: Array) -> Array:
        """The sum over each life of a value for each search."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.int64)

    def first_visits(self) -> Array:
        """Whether each search was a known user's first in its life."""
        numbers, first = self.visitors
        marked = np.zeros(len(numbers), bool)
        marked[first] = numbers[first] >= 0
        return marked

    def usual_queries(self) -> pl.Series:
        """The spelling that each life was most often searched by; among equals, the last in code point order."""
        chosen = self.starts[:-1].copy()
        queries, later = self.searches["query"], np.flatnonzero(self.owners[1:] == self.owners[:-1]) + 1
        varied = np.zeros(len(self), bool)
        varied[self.owners[later[(queries.gather(later) != queries.gather(later - 1)).to_numpy()]]] = True
        rows = np.flatnonzero(varied[self.owners])
        if len(rows):
            mixed = self.searches[rows].with_columns(owner=self.owners[rows], row=rows)
            winners = most_typed(mixed, "owner", pl.col("row").first())
            chosen[winners["owner"]] = winners["row"]
        return queries.gather(chosen)


def most_typed(searches: pl.DataFrame, group: str, *extra: pl.Expr) -> pl.DataFrame:
    """Each group's most searched `query`. The last in code point order wins a tie, so lower case does."""
    spellings = searches.group_by(group, "query").agg(pl.col("count").sum(), *extra)
    best = spellings.filter(pl.col("count") == pl.col("count").max().over(group))
    return best.filter(pl.col("query") == pl.col("query").max().over(group))


def totals(lives: Lives) -> pl.DataFrame:
    """`query`, `first_seen`, `searches` and `users` of each life."""
    columns = {"query": lives.usual_queries(), "first_seen": lives.first_seen}
    return pl.DataFrame(
        columns | {"searches": lives.total(lives.column("count")), "users": lives.total(lives.first_visits())}
    )


def series(lives: Lives, step: int, span: int | None = None) -> pl.DataFrame:
    """The steps in which a life was searched, counted from its first sight, up to `span` after it.

    A user is new in the step of their first search, and a repeat user once in each later step that they search in.
    """
    visitors, first = lives.visitors
    found = np.zeros((5, len(visitors)), np.int64)
    last_steps = np.full(len(first), -1)
    counts = read_only(lives.column("count"))
    size = _series(lives.owners, lives.ages, counts, visitors, last_steps, step, span or 2**62, found)
    owner, steps = found[:2, :size]
    searches, new_users, repeat_users = found[2:, :size].copy()
    columns = {"life": owner, "start": lives.first_seen[owner] + steps * step}
    return pl.DataFrame(columns | {"searches": searches, "new_users": new_users, "repeat_users": repeat_users})


@kernel
def _series(
    owners: Array, ages: Array, counts: Array, visitors: Array, last_steps: Array, step: int, span: int, found: Array
) -> int:
    at = -1
    for row in range(len(owners)):
        if ages[row] >= span:
            continue
        index = ages[row] // step if ages[row] else 0
        if at < 0 or found[0, at] != owners[row] or found[1, at] != index:
            at += 1
            found[0, at], found[1, at] = owners[row], index
        found[2, at] += counts[row]
        visitor = visitors[row]
        if visitor >= 0 and last_steps[visitor] != index:
            found[3 if last_steps[visitor] < 0 else 4, at] += 1
            last_steps[visitor] = index
    return at + 1

"""Calls that take things out of a workspace."""

import os
from collections.abc import Callable, Iterable

import polars as pl

from upwell.api.base import Calls
from upwell.clock import Time, parse_time
from upwell.settings import Settings
from upwell.workspace.store import SETTINGS


class UpkeepCalls(Calls):
    def compact(
        self,
        before: Time,
        *,
        confirm: Callable[[], bool] = lambda: True,
        timezone: str | None = None,
        keep: Iterable[str] | None = None,
        config: str | os.PathLike[str] | None = None,
    ) -> pl.DataFrame:
        """Drop the single searches of the UTC days before a time, keeping first sights and daily totals.

        It warns of what it will drop, and then goes ahead if `confirm` agrees. The noise rules are fixed from then on.
        """
        from upwell.pipeline.compaction import compact

        settings = Settings.resolve(self._store.root / SETTINGS, timezone=timezone, keep=keep, config=config)
        table = compact(self._store, settings, parse_time(before, timezone), confirm)
        return table.with_columns(pl.col("before").cast(pl.Datetime("us", "UTC")))

    def forget(self, *users: str | int | Iterable[str | int]) -> pl.DataFrame:
        """Remove the searches of users, named by their ids in the log, and keep them out of later ingests."""
        from upwell.pipeline.forgetting import forget

        lists = (given if isinstance(given, Iterable) and not isinstance(given, str) else [given] for given in users)
        return forget(self._store, [str(user) for some in lists for user in some])

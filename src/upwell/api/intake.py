"""Calls that fill and describe a workspace."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Unpack

import polars as pl

from upwell.api.base import Calls, with_times
from upwell.clock import Duration
from upwell.distribution import distributable
from upwell.logs.options import LogKeywords, LogOptions
from upwell.settings import Viewing

if TYPE_CHECKING:
    from upwell.files.sources import Source


class IntakeCalls(Calls):
    @distributable
    def ingest(
        self,
        *logs: Source,
        warm_up: Duration | None = None,
        language: str | None = None,
        sample: str | float | None = None,
        memory: str | int | None = None,
        scheduler: str | None = None,
        **reading: Unpack[LogKeywords],
    ) -> pl.DataFrame:
        """Add logs, all or none of them, and return the rows that each one added.

        `memory`, like "4GB", bounds what this process uses.
        """
        from upwell.pipeline.ingest import ingest
        from upwell.pipeline.memory import within

        options = LogOptions(**reading)
        with within(memory):
            return ingest(self._store, logs, options, warm_up=warm_up, language=language, sample=sample)

    def status(self, **viewing: Unpack[Viewing]) -> pl.DataFrame:
        """One row: the searches held, their span, and what became of every row."""
        from upwell.pipeline.status import status

        return self._view(status, viewing)

    def sources(self) -> pl.DataFrame:
        """What was ingested."""
        from upwell.pipeline.status import sources

        return with_times(sources(self._store.manifest()), None)

    def remove_source(self, source: int | str | os.PathLike[str]) -> None:
        """Undo the ingest of a source, named by its id or file."""
        from upwell.pipeline.ingest import remove_source

        remove_source(self._store, source)

    @distributable
    def add_history(
        self,
        *files: Source,
        capacity: int | None = None,
        language: str | None = None,
        scheduler: str | None = None,
        **reading: Unpack[LogKeywords],
    ) -> pl.DataFrame:
        """Remember the keys of old traffic, so that they are never novel. Only a query column is needed."""
        from upwell.pipeline.history import add_to_history

        return add_to_history(self._store, files, LogOptions(**reading), capacity, language)

    def check_history(self, file: Source, **reading: Unpack[LogKeywords]) -> pl.DataFrame:
        """`query` and `seen` for each row of a file or frame."""
        from upwell.pipeline.history import check_history

        return self._retrying(lambda _: check_history(self._store, file, LogOptions(**reading)))


def inspect(*logs: Source, language: str | None = None, **reading: Unpack[LogKeywords]) -> pl.DataFrame:
    """A row for each log: its format, its columns, its first searches, and what would be set aside or rejected."""
    from upwell.pipeline.preview import preview

    options = LogOptions(**reading)
    return with_times(preview(logs, options, language), options.timezone)

"""What all calls on a workspace share."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from upwell.settings import Settings, Viewing
from upwell.topics.request import Request
from upwell.workspace.manifest import Manifest
from upwell.workspace.store import SETTINGS, MissingFileError, Store

if TYPE_CHECKING:
    from upwell.pipeline.topics import Analysis
    from upwell.pipeline.view import View

T = TypeVar("T")

_TIME_COLUMNS = (
    "as_of",
    "first_seen",
    "last_seen",
    "start",
    "first_time",
    "last_time",
    "novel_from",
    "detailed_from",
    "ingested_at",
)


class Calls:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._store = Store(Path(folder))

    def __repr__(self) -> str:
        return f"Workspace({str(self._store.root)!r})"

    def _check_output(self, file: str | os.PathLike[str] | None, *inputs: object) -> None:
        """The workspace's own files and the logs that it was made from count among the inputs."""
        if file is not None:
            from upwell.files.output import check_output

            check_output(Path(file), [*inputs, *(self._store.originals() if Path(file).exists() else ())])

    def _analyse(self, answer: Callable[[Analysis], T], viewing: Viewing, **asked: Any) -> T:
        from upwell.pipeline.caveats import warn_of_silence
        from upwell.pipeline.topics import Analysis

        def analyse(view: View) -> T:
            warn_of_silence(view)
            return answer(Analysis(view, Request.of(view.settings.topics, **asked)))

        return self._view(analyse, viewing)

    def _view(self, answer: Callable[[View], T], viewing: Viewing) -> T:
        from upwell.pipeline.view import View

        settings = Settings.resolve(self._store.root / SETTINGS, **viewing)
        found = self._retrying(lambda manifest: answer(View(self._store, manifest, settings)))
        return cast(T, with_times(found, settings.timezone)) if isinstance(found, pl.DataFrame) else found

    def _retrying(self, answer: Callable[[Manifest], T]) -> T:
        """Readers take no lock. If a writer removes a file under one, it starts again from the new manifest."""
        while True:
            manifest = self._store.manifest()
            try:
                return answer(manifest)
            except MissingFileError:
                if self._store.manifest() == manifest:
                    raise


def with_times(table: pl.DataFrame, timezone: str | None) -> pl.DataFrame:
    names = [name for name in _TIME_COLUMNS if name in table.columns and table.schema[name] != pl.Datetime]
    times = pl.col(names).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return table.with_columns(times.dt.convert_time_zone(timezone) if timezone else times)

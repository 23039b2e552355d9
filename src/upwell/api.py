"""The library's calls. Each imports its stages on use, so that a command loads only what it needs."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from upwell.clock import DAY, Duration, parse_duration
from upwell.errors import UpwellError
from upwell.feedback import counted, note
from upwell.logs.options import LogKeywords, LogOptions
from upwell.settings import Settings, Viewing
from upwell.topics.request import Request
from upwell.workspace.answers import remembered
from upwell.workspace.manifest import Manifest
from upwell.workspace.store import SETTINGS, MissingFileError, Store

if TYPE_CHECKING:
    from upwell.files.sources import Source
    from upwell.pipeline.topics import Analysis
    from upwell.pipeline.view import View

_TIME_COLUMNS = ("first_seen", "last_seen", "start", "first_time", "last_time", "novel_from", "ingested_at")


class Workspace:
    """A folder of searches, history and state. `ingest` or `add_history` creates it.

    Every call that reads searches takes `as_of`, `timezone`, `keep`, `segment` and `config`.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._store = Store(Path(folder))

    def __repr__(self) -> str:
        return f"Workspace({str(self._store.root)!r})"

    def ingest(
        self,
        *logs: Source,
        warm_up: Duration | None = None,
        language: str | None = None,
        sample: str | float | None = None,
        executor: Executor | None = None,
        **reading: Unpack[LogKeywords],
    ) -> pl.DataFrame:
        """Add logs, all or none of them, and return the rows that each one added."""
        from upwell.pipeline.ingest import ingest

        options = LogOptions(**reading)
        return ingest(
            self._store, logs, options, warm_up=warm_up, language=language, sample=sample, executor=executor
        )

    def status(self, **viewing: Unpack[Viewing]) -> pl.DataFrame:
        """One row: the searches held, their span, and what became of every row."""
        from upwell.pipeline.status import status

        return self._view(status, viewing)

    def sources(self) -> pl.DataFrame:
        """What was ingested."""
        from upwell.pipeline.status import sources

        return _with_times(sources(self._store.manifest()), None)

    def remove_source(self, source: int | str | os.PathLike[str]) -> None:
        """Undo the ingest of a source, named by its id or file."""
        from upwell.pipeline.ingest import remove_source

        remove_source(self._store, source)

    def add_history(
        self,
        *files: Source,
        capacity: int | None = None,
        language: str | None = None,
        **reading: Unpack[LogKeywords],
    ) -> pl.DataFrame:
        """Remember the keys of old traffic, so that they are never novel. Only a query column is needed."""
        from upwell.pipeline.history import add_to_history

        return add_to_history(self._store, files, LogOptions(**reading), capacity, language)

    def check_history(self, file: Source, **reading: Unpack[LogKeywords]) -> pl.DataFrame:
        """`query` and `seen` for each row of a file or frame."""
        from upwell.pipeline.history import check_history

        return self._retrying(lambda _: check_history(self._store, file, LogOptions(**reading)))

    def novel(self, **viewing: Unpack[Viewing]) -> pl.DataFrame:
        """Queries first seen after the warm-up and not in the history, in order of first sight."""
        from upwell.pipeline.novelty import novel

        return self._view(novel, viewing)

    def series(
        self,
        query: str | None = None,
        *,
        topic: str | None = None,
        all: bool = False,
        step: Duration = "1m",
        span: Duration | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """The non-empty steps of a query, a topic or all novel queries, counted from first sight.

        `span` limits the series to so long after first sight. For `all` it is the paper's 28 days unless given.
        """
        from upwell.pipeline import novelty

        if (query is not None) + (topic is not None) + all != 1:
            raise UpwellError("Give one of a query, --topic ID and --all.")
        size, limit = parse_duration(step), None if span is None else parse_duration(span)
        if query is not None:
            return self._view(lambda view: novelty.query_series(view, query, size, limit), viewing)
        if topic is not None:
            from upwell.pipeline.inspection import topic_series

            return self._analyse(
                lambda analysis: topic_series(analysis, topic, size, limit),
                viewing,
                method=method,
                semantic=semantic,
            )
        return self._view(lambda view: novelty.all_series(view, size, limit or 28 * DAY), viewing)

    def repeats(self, *, first_window: Duration = "5m", **viewing: Unpack[Viewing]) -> pl.DataFrame:
        """The chance that a novel query comes again, by its searches and users in the first window."""
        from upwell.pipeline.novelty import repeats

        length = parse_duration(first_window)
        return self._view(lambda view: repeats(view, length), viewing)

    def topics(
        self,
        *,
        kind: str | Iterable[str] | None = None,
        horizon: Duration | Iterable[Duration] | None = None,
        model: str | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """New and surging topics with forecasts, most important first. `kind` also reaches falling and variant."""
        settings = Settings.resolve(self._store.root / SETTINGS, **viewing)
        request = Request.of(
            settings.topics,
            kind=kind,
            horizon=horizon,
            model=model,
            method=method,
            semantic=semantic,
            show_rare=show_rare,
        )

        def answer(manifest: Manifest) -> pl.DataFrame:
            from upwell.pipeline.topics import Analysis
            from upwell.pipeline.view import View

            return Analysis(View(self._store, manifest, settings), request).topics()

        question = settings, request
        table = self._retrying(
            lambda manifest: remembered(self._store, manifest, question, lambda: answer(manifest))
        )
        if hidden := int(table["hidden_queries"].sum()):
            note(
                f"Not shown: {counted(hidden, 'query', 'queries')} that too few people typed. --show-rare shows them."
            )
        return _with_times(table, settings.timezone)

    def topic(
        self,
        topic: str,
        *,
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """The queries of a topic, named by its id or one of them, and why each belongs."""
        from upwell.pipeline.inspection import members

        return self._analyse(
            lambda analysis: members(analysis, topic),
            viewing,
            method=method,
            semantic=semantic,
            show_rare=show_rare,
        )

    def _analyse(
        self, answer: Callable[[Analysis], pl.DataFrame], viewing: Viewing, **asked: Any
    ) -> pl.DataFrame:
        from upwell.pipeline.topics import Analysis

        return self._view(
            lambda view: answer(Analysis(view, Request.of(view.settings.topics, **asked))), viewing
        )

    def _view(self, answer: Callable[[View], pl.DataFrame], viewing: Viewing) -> pl.DataFrame:
        from upwell.pipeline.view import View

        settings = Settings.resolve(self._store.root / SETTINGS, **viewing)
        table = self._retrying(lambda manifest: answer(View(self._store, manifest, settings)))
        return _with_times(table, settings.timezone)

    def _retrying(self, answer: Callable[[Manifest], pl.DataFrame]) -> pl.DataFrame:
        """Readers take no lock. If a writer removes a file under one, it starts again from the new manifest."""
        while True:
            manifest = self._store.manifest()
            try:
                return answer(manifest)
            except MissingFileError:
                if self._store.manifest() == manifest:
                    raise


def scan(
    *logs: Source,
    history: Source | None = None,
    warm_up: Duration | None = None,
    language: str | None = None,
    sample: str | float | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Ingest logs into a temporary workspace and return its topics.

    `options` are those of `Workspace.ingest` and `Workspace.topics`. `history` is older traffic.
    """
    from upwell.pipeline.scan import fit_warm_up

    reading = {name: options.pop(name) for name in LogKeywords.__annotations__ if name in options}
    options["timezone"] = reading.get("timezone")
    viewing = {name: options.pop(name) for name in Viewing.__annotations__ if name in options}
    with tempfile.TemporaryDirectory(prefix="upwell-") as folder:
        workspace = Workspace(folder)
        workspace._store = store = Store(Path(folder), durable=False)
        # Mistakes in these are reported before the logs are read.
        settings = Settings.resolve(store.root / SETTINGS, **viewing)
        Request.of(settings.topics, **options)
        if history is not None:
            workspace.add_history(history, language=language, query_column=reading.get("query_column"))
        workspace.ingest(*logs, warm_up=warm_up or "0", language=language, sample=sample, **reading)
        if warm_up is None:
            fit_warm_up(store, settings)
        return workspace.topics(**options, **viewing)


def demo() -> pl.DataFrame:
    """`scan` on a simulated shop's log."""
    from upwell.simulation.log import simulate

    log = simulate().log
    note(f"This log is simulated: {len(log):,} searches of a shop that does not exist.")
    return scan(log)


def _with_times(table: pl.DataFrame, timezone: str | None) -> pl.DataFrame:
    names = [name for name in _TIME_COLUMNS if name in table.columns]
    times = pl.col(names).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return table.with_columns(times.dt.convert_time_zone(timezone) if timezone else times)

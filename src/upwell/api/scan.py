"""The main job in one call."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from upwell.api.workspace import Workspace
from upwell.clock import Duration
from upwell.logs.options import LogKeywords
from upwell.settings import Settings, Viewing
from upwell.topics.request import Request
from upwell.workspace.store import SETTINGS, Store

if TYPE_CHECKING:
    from upwell.files.sources import Source

_SHARED_WITH_HISTORY = ("query_column", "query_param", "search_path", "log_format")


def scan(
    *logs: Source,
    history: Source | None = None,
    warm_up: Duration | None = None,
    language: str | None = None,
    sample: str | float | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Ingest logs into a temporary workspace and return its topics.

    `options` are those of `Workspace.ingest` and `Workspace.topics`. `history` is older traffic.
    """
    from upwell.pipeline.scan import fit_warm_up

    reading = {name: options.pop(name) for name in LogKeywords.__annotations__ if name in options}
    options["timezone"] = reading.get("timezone")
    viewing = {name: options.pop(name) for name in Viewing.__annotations__ if name in options}
    with temporary_workspace() as (workspace, store):
        # Mistakes in these are reported before the logs are read.
        settings = Settings.resolve(store.root / SETTINGS, **viewing)
        Request.of(settings.topics, **options)
        if report is not None:
            prepare_report(report, [*logs, history, options.get("catalog")])
        if history is not None:
            shared: Any = {name: reading.get(name) for name in _SHARED_WITH_HISTORY}
            workspace.add_history(history, language=language, **shared)
        added = workspace.ingest(*logs, warm_up=warm_up or "0", language=language, sample=sample, **reading)
        if warm_up is None:
            fit_warm_up(store, settings)
        topics = workspace.topics(**options, **viewing)
        if report is not None:
            title = ", ".join(Path(name).name for name in added["source"][:3]) + ", …" * (len(added) > 3)
            workspace.report(report, title=title, **options, **viewing)
        return topics


@contextmanager
def temporary_workspace() -> Iterator[tuple[Workspace, Store]]:
    with tempfile.TemporaryDirectory(prefix="upwell-") as folder:
        workspace = Workspace(folder)
        workspace._store = Store(Path(folder), durable=False)
        yield workspace, workspace._store


def prepare_report(file: str | os.PathLike[str], inputs: list[Any]) -> None:
    from upwell.files.output import check_output
    from upwell.web.assets import chart_library

    check_output(Path(file), [entry for given in inputs for entry in (given if isinstance(given, list) else [given])])
    chart_library()

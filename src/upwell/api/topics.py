"""Calls that list and explain topics."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

import polars as pl

from upwell.api.base import Calls, with_times
from upwell.clock import Duration
from upwell.distribution import distributable
from upwell.feedback import counted, note
from upwell.settings import Settings, Viewing
from upwell.topics.request import Request
from upwell.workspace.answers import remembered
from upwell.workspace.manifest import Manifest
from upwell.workspace.store import SETTINGS

if TYPE_CHECKING:
    from upwell.files.sources import Source


class TopicCalls(Calls):
    @distributable
    def topics(
        self,
        *,
        kind: str | Iterable[str] | None = None,
        horizon: Duration | Iterable[Duration] | None = None,
        model: str | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        catalog: Source | None = None,
        scheduler: str | None = None,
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
            catalog=catalog,
        )

        def answer(manifest: Manifest) -> pl.DataFrame:
            from upwell.pipeline.topics import Analysis
            from upwell.pipeline.view import View

            return Analysis(View(self._store, manifest, settings), request).topics()

        def answer_once(manifest: Manifest) -> pl.DataFrame:
            return remembered(self._store, manifest, (settings, request), lambda: answer(manifest))

        # A catalog can change while the workspace does not.
        table = self._retrying(answer_once if request.catalog is None else answer)
        if not table["last_7d"].sum():
            from upwell.pipeline.caveats import warn_of_silence

            self._view(warn_of_silence, viewing)
        if hidden := int(table["hidden_queries"].sum()):
            note(f"Not shown: {counted(hidden, 'query', 'queries')} that too few people typed. --show-rare shows them.")
        return with_times(table, settings.timezone)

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
            lambda analysis: members(analysis, topic), viewing, method=method, semantic=semantic, show_rare=show_rare
        )

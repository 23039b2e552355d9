"""Calls that tell people."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from upwell.api.base import Calls, with_times
from upwell.clock import SECOND, Duration, parse_duration
from upwell.errors import UpwellError
from upwell.feedback import printable
from upwell.logs.options import LogKeywords, LogOptions
from upwell.settings import Settings, Viewing
from upwell.topics.request import Request
from upwell.workspace.store import SETTINGS

if TYPE_CHECKING:
    from upwell.actions.alerts.alert import Alert
    from upwell.actions.messages import Message
    from upwell.files.sources import Source

Urls = str | Iterable[str] | None


class AlertCalls(Calls):
    def watch(
        self,
        *sources: Source,
        notify: Urls = None,
        webhook: Urls = None,
        once: bool = False,
        interval: Duration = "1s",
        on_alert: Callable[[Alert], Any] | None = None,
        stop: threading.Event | None = None,
        catalog: Source | None = None,
        warm_up: Duration | None = None,
        language: str | None = None,
        sample: str | float | None = None,
        keep: Iterable[str] | None = None,
        segment: str | Iterable[str] | None = None,
        config: str | os.PathLike[str] | None = None,
        **reading: Unpack[LogKeywords],
    ) -> pl.DataFrame:
        """Follow logs and alert when a topic turns significant, until `stop` is set. Returns the alerts raised.

        `once` does one pass, and retries all that is pending. Without sources, it watches what others ingest.
        """
        from upwell.actions.alerts.alert import alert_table
        from upwell.actions.alerts.rules import Rules
        from upwell.actions.senders import senders
        from upwell.pipeline.bookmarks import Bookmarks
        from upwell.pipeline.following import Follower
        from upwell.pipeline.ingest import ingest
        from upwell.pipeline.watching import Watch

        store, options, bookmarks, raised = self._store, LogOptions(**reading), Bookmarks(), []

        def settings() -> Settings:
            return Settings.resolve(
                store.root / SETTINGS, timezone=options.timezone, keep=keep, segment=segment, config=config
            )

        def request(current: Settings) -> Request:
            return Request.of(current.topics, catalog=catalog)

        def add(logs: list[Source]) -> None:
            ingest(store, logs, options, warm_up=warm_up, language=language, sample=sample, bookmarks=bookmarks)

        def announce(alert: Alert) -> None:
            raised.append(alert)
            if on_alert is not None:
                on_alert(alert)

        Rules.of(settings().alerts)
        if "-" in map(str, sources):
            raise UpwellError("watch cannot follow standard input; write it to a file, and watch that.")
        if not sources:
            store.manifest()
        watch = Watch(store, Follower(store, sources, add), settings, request, senders(notify, webhook), announce)
        if once:
            watch.once()
        else:
            watch.keep_watching(parse_duration(interval) / SECOND, stop or threading.Event())
        return with_times(alert_table(raised), options.timezone)

    def digest(
        self,
        *,
        since: Duration = "7d",
        notify: Urls = None,
        on_message: Callable[[Message], Any] | None = None,
        catalog: Source | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """What appeared, grew, fell and ended, and the forecasts of `since` ago beside what happened.

        `on_message` is given the same in words, as `notify` sends it.
        """
        from upwell.actions.messages import inert
        from upwell.actions.senders import send_now, senders
        from upwell.pipeline.digest import digest

        span, receivers = parse_duration(since), senders(notify)
        made = self._analyse(lambda analysis: digest(analysis, span), viewing, catalog=catalog, show_rare=show_rare)
        if on_message is not None:
            on_message(made.message(printable))
        send_now(made.message(inert), receivers)
        return made.table

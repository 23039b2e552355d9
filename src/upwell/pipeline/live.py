"""Keeps topics up to date while a day's searches come in, without going over the closed days again."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.logs.noise import Cleaned
from upwell.pipeline.state import State, state_at
from upwell.pipeline.topics import Analysis
from upwell.pipeline.view import Span, View
from upwell.topics.daily import sum_up
from upwell.topics.request import Request
from upwell.topics.tracker import growth
from upwell.workspace.derived import Piece, day_digests, read_record

_MOST_KEPT_ROWS = 16_000_000
"""Of closed days' searches, and again of their totals; together they take about 2 GB."""
_LATE_DATA_SECONDS = 600
"""A trickle of rows for closed days rebuilds the state no more often than this."""


class _Kept(dict[object, object]):
    """What has been read of closed days, for as long as there is room."""

    rows = 0

    def offer(self, key: object, value: object, rows: int) -> None:
        if self.rows + rows <= _MOST_KEPT_ROWS:
            self[key], self.rows = value, self.rows + rows


@dataclass(frozen=True)
class _KeepingView(View):
    closed: _Kept = field(default_factory=_Kept)
    latest: _Kept = field(default_factory=_Kept)

    def read(self, span: Span, extra: Collection[str] = ()) -> Cleaned:
        kept, key = self.closed if span.last_day < self.days[-1].day else self.latest, (span, tuple(extra))
        if isinstance(cleaned := kept.get(key), Cleaned):
            return cleaned
        cleaned = super().read(span, extra)
        kept.offer(key, cleaned, span.rows)
        return cleaned


class Live:
    """Grouping takes the open day in many steps here and in one elsewhere, so its topics are provisional."""

    analysis: Analysis
    kinds: pl.DataFrame
    _view: _KeepingView
    _state: State
    _started: float
    _digest: str | None

    def __init__(self, view: View, request: Request) -> None:
        self._request = request
        self._start(view)

    def update(self, view: View) -> None:
        """Take in what the workspace has gained."""
        view = _KeepingView(view.store, view.manifest, view.settings, self._view.closed)
        timeline, records, tracker = self._state
        overdue = time.monotonic() - self._started > _LATE_DATA_SECONDS
        if (
            tracker is None
            or records.open_day is None
            or view.open_day != self._view.open_day
            or (overdue and _closed_digest(view) != self._digest)
        ):
            self._start(view)
            return
        searches = view.read(view.spans(view.open_day)[0]).searches
        if searches.is_empty():
            return
        earlier = records.open_day
        step = tracker.advance(sum_up(searches, links_since=timeline.now), earlier.totals)
        day = step._replace(
            keys=pl.concat([earlier.keys, step.keys]), changes=pl.concat([earlier.changes, step.changes])
        )
        records = replace(records, open_day=day)
        timeline = replace(timeline, tables=records, now=view.now).extended([step.keys], [step.changes])
        self._view, self._state = view, State(timeline, records, tracker)
        changed = np.concatenate([growth(step.totals, earlier.totals)["number"], step.changes["number"]])
        self._analyse(np.concatenate([changed, self.kinds["topic"]]))

    def _start(self, view: View) -> None:
        self._view = _KeepingView(view.store, view.manifest, view.settings)
        self._started, self._digest, kept = time.monotonic(), _closed_digest(view), _Kept()

        def read(piece: Piece, name: str) -> pl.DataFrame:
            if not isinstance(table := kept.get((piece, name)), pl.DataFrame):
                table = read_record(piece, name)
                if name in ("totals", "site"):
                    kept.offer((piece, name), table, len(table))
            return table

        timeline, records, tracker = state_at(self._view, self._request.method, self._request.semantic, to_go_on=True)
        records = replace(records, read=read)
        self._state = State(replace(timeline, tables=records), records, tracker)
        self._analyse(None)

    def _analyse(self, suspect_keys: Array | None) -> None:
        self.analysis = Analysis(self._view, self._request, self._state.timeline)
        topics = self.analysis.timeline.topics
        self.kinds = self.analysis.kinds_among(None if suspect_keys is None else topics[suspect_keys])


def _closed_digest(view: View) -> str | None:
    return next((text for day, text in reversed(day_digests(view.parts).items()) if day != view.open_day), None)

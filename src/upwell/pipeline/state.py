"""The state at T: saved whole days, any that are still missing, and one unsaved step for the day in progress."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from upwell.clock import DAY
from upwell.errors import UpwellError
from upwell.feedback import progress
from upwell.grouping.engine import GROUPING_VERSION, Grouper
from upwell.novelty.first_sight import FirstSights
from upwell.parallel import spread
from upwell.pipeline.view import View
from upwell.topics.daily import sum_up
from upwell.topics.timeline import Timeline
from upwell.topics.tracker import Record, Tracker
from upwell.workspace.derived import Derived, Piece, checked, day_digests, digest_of, read_record
from upwell.workspace.store import DERIVED

_RECORD_VERSION = 3
_LONGEST_SILENCE_DAYS = 36_525
"""Work grows with the days up to T, so a mistyped year is refused."""


@dataclass(frozen=True)
class Records:
    """Reads the records up to T one at a time, as there may be more of them than memory holds."""

    saved: list[Piece]
    last_saved_day: int
    open_day: Record | None = None
    read: Callable[[Piece, str], pl.DataFrame] = read_record

    def __call__(self, name: str, first_day: int | None = None) -> Iterator[pl.DataFrame]:
        for piece in self.saved:
            if piece.first_day <= self.last_saved_day and (first_day is None or piece.last_day >= first_day):
                table = self.read(piece, name)
                if len(table) and piece.last_day > self.last_saved_day:
                    table = table.filter(pl.col("day") <= self.last_saved_day)
                if len(table):
                    yield table
        if self.open_day is not None:
            yield getattr(self.open_day, name)


class State(NamedTuple):
    timeline: Timeline
    records: Records
    tracker: Tracker | None
    """As it stands at T. It is large, and kept only `to_go_on` from a day in progress."""


def state_at(view: View, method: str, semantic: str | None, to_go_on: bool = False) -> State:
    def new_grouper() -> Grouper:
        return Grouper(view.manifest.language, method, semantic, view.period.days)

    new_grouper()
    view.require_compatible_settings()
    if view.now // DAY - view.days[-1].day > _LONGEST_SILENCE_DAYS:
        raise UpwellError(f"--as-of {view.describe(view.now)} is over a century after the last search; check the year.")
    derived, open_day = _derived(view, method, semantic), view.open_day
    days = [day.day for day in view.days if day.day * DAY < view.now and day.day != open_day]
    last_day = days[-1] if days else view.days[0].day - 1
    saved = derived.records()
    record = tracker = None
    if open_day is not None or not saved or saved[-1].last_day < last_day:
        tracker = _catch_up(view, derived, saved, last_day, new_grouper)
        if open_day is not None and len(searches := view.read(view.spans(open_day, open_day)[0]).searches):
            record = tracker.advance(sum_up(searches))
    tracker = tracker if to_go_on else None
    history = view.manifest.history.count if view.manifest.history else 0
    records = Records(saved, last_day, record)
    return State(Timeline.assemble(records, view.period, view.first_time, view.now, history), records, tracker)


def _derived(view: View, method: str, semantic: str | None) -> Derived:
    manifest, settings = view.manifest, view.settings
    novelty = view.novel_from, manifest.history and [layer.file for layer in manifest.history.layers]
    grouping = method, semantic, view.period.days, GROUPING_VERSION
    name = digest_of(settings.keep, settings.segments, novelty, grouping, _RECORD_VERSION)
    root = view.store.root / DERIVED
    if not os.access(root if root.exists() else view.store.root, os.W_OK):
        root = Path(_scratch().name)
    return Derived(root / name, day_digests(view.summaries + view.parts))


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Holds the state of a read-only workspace until the program ends."""
    return tempfile.TemporaryDirectory(prefix="upwell-")


def _catch_up(
    view: View, derived: Derived, saved: list[Piece], last_day: int, new_grouper: Callable[[], Grouper]
) -> Tracker:
    """A tracker that has seen every day up to `last_day`. Records that were missing join `saved`."""
    saved_to = saved[-1].last_day if saved else view.days[0].day - 1
    checkpoint = derived.checkpoint(min(saved_to, last_day))
    grouper = Grouper.load(checked(checkpoint)) if checkpoint else new_grouper()
    tracker = Tracker(FirstSights(view.novel_from, view.in_history), grouper)
    start = checkpoint.last_day + 1 if checkpoint else view.days[0].day
    for keys in Records(saved, start - 1)("keys"):
        tracker.recall(keys)

    spans = view.spans(start, min(saved_to, last_day)) + view.spans(saved_to + 1, last_day)
    with progress("Grouping queries", sum(span.rows for span in spans)) as advance:
        for span, days in zip(spans, spread(view.totals, spans), strict=True):
            record = tracker.advance(days) if len(days.totals) else Record(*[pl.DataFrame({"day": []})] * 4)
            if span.first_day > saved_to:
                saved.append(derived.save_record(span.first_day, span.last_day, record._asdict()))
            advance(span.rows)
    if spans and view.store.durable:
        derived.save_checkpoint(last_day, grouper.save)
        derived.tidy()
    return tracker

"""A workspace's searches as they stood at one time, under one set of settings."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, format_duration, format_time
from upwell.errors import CompactedError, NoMatchError, TooEarlyError, UpwellError
from upwell.feedback import progress
from upwell.logs.events import APPLICATION, EVENT_COLUMNS, EVENT_DAYS, OUTCOMES, with_events
from upwell.logs.noise import Cleaned, clean
from upwell.logs.rules import EVENT, OTHER_SEGMENT
from upwell.logs.searches import SEGMENT
from upwell.parallel import in_order
from upwell.periods import Period
from upwell.settings import Settings
from upwell.topics.daily import Days, sum_up
from upwell.workspace.history_files import open_history
from upwell.workspace.manifest import Manifest, Part, PartDay
from upwell.workspace.parts import read_days, stored_columns
from upwell.workspace.store import Store
from upwell.workspace.summaries import read_summary

R = TypeVar("R")

_SPAN_ROWS = 400_000
_END_OF_TIME = 2**62


class Span(NamedTuple):
    """Whole days that one task reads together."""

    first_day: int
    last_day: int
    rows: int


@dataclass(frozen=True)
class View:
    store: Store
    manifest: Manifest
    settings: Settings

    def __reduce__(self) -> tuple[type["View"], tuple[object, ...]]:
        """What has been worked out stays behind."""
        return View, (self.store, self.manifest, self.settings)

    @property
    def cutoff(self) -> int:
        return _END_OF_TIME if self.settings.as_of is None else self.settings.as_of

    @cached_property
    def parts(self) -> list[Part]:
        return [part for part in self.manifest.parts if not part.stray or "stray-time" in self.settings.keep]

    @property
    def summaries(self) -> list[Part]:
        return self.manifest.compacted.parts if self.manifest.compacted else []

    @property
    def detailed_from(self) -> int:
        """The first day that has not been compacted."""
        return self.manifest.compacted.before_day if self.manifest.compacted else -_END_OF_TIME // DAY

    @cached_property
    def days(self) -> list[PartDay]:
        """The days that have rows before the cutoff."""
        if self.cutoff <= self.detailed_from * DAY:
            raise self._compacted_away()
        merged: dict[int, PartDay] = {}
        for day in (day for part in self.summaries + self.parts for day in part.days if day.first_time < self.cutoff):
            seen = merged.get(day.day, day._replace(rows=0))
            first, last = min(seen.first_time, day.first_time), max(seen.last_time, day.last_time)
            merged[day.day] = PartDay(day.day, seen.rows + day.rows, first, last)
        return sorted(merged.values())

    @cached_property
    def period(self) -> Period:
        return Period.of([(day.first_time, day.last_time) for day in self.days])

    @cached_property
    def first_time(self) -> int:
        """The earliest search."""
        return self.manifest.compacted.first_time if self.manifest.compacted else self._edge(self.days, 0)

    @cached_property
    def now(self) -> int:
        """T: by default just after the last search. Counts by period are known to their period's end."""
        if self.settings.as_of is not None and not self.period.counted:
            return self.settings.as_of
        return max(self.period.end(self._edge(self.days[::-1], -1)), self.settings.as_of or -_END_OF_TIME)

    @cached_property
    def open_day(self) -> int | None:
        """The day in progress at T, if it has rows."""
        last = self.days[-1].day if self.days else None
        return last if last is not None and not self.period.counted and (last + 1) * DAY > self.now else None

    @cached_property
    def novel_from(self) -> int:
        """The end of the warm-up."""
        return self.first_time + (14 * DAY if self.manifest.warm_up is None else self.manifest.warm_up)

    @cached_property
    def in_history(self) -> Callable[[Array], Array] | None:
        history = self.manifest.history
        return open_history(self.store, history).contains_hashes if history else None

    @cached_property
    def segment_columns(self) -> list[str]:
        columns = {name for part in self.parts for name in stored_columns(self.store, part)}
        return sorted(name for name in columns if name.startswith(SEGMENT))

    def require_compatible_settings(self) -> None:
        """Compacted days were summed up over all segments, under the noise rules of that time."""
        if (compacted := self.manifest.compacted) and (
            self.settings.segments or list(self.settings.keep) != compacted.keep
        ):
            kept = f"--keep {','.join(compacted.keep)}" if compacted.keep else "every noise rule on"
            raise UpwellError(
                f"{self.store.root} has been compacted, so it answers only for all segments and with {kept}."
            )

    def require_searches(self) -> None:
        _ = self.first_time

    def require_warmed_up(self) -> None:
        if self.now <= self.novel_from:
            warm_up = format_duration(self.novel_from - self.first_time)
            raise TooEarlyError(
                f"Nothing counts as new until the {warm_up} warm-up ends on {self.describe(self.novel_from)}, and "
                f"the searches end on {self.describe(self.now)}; ingest more days, or start a workspace with a "
                "shorter --warm-up or with a history."
            )

    def describe(self, time: int) -> str:
        return format_time(time, self.settings.timezone)

    def spans(self, first_day: int | None = None, last_day: int | None = None) -> list[Span]:
        """By default, of all the days that have single searches. None mixes those with compacted days."""
        first_day, spans = self.detailed_from if first_day is None else first_day, list[Span]()
        for day in self.days:
            if day.day < first_day or (last_day is not None and day.day > last_day):
                continue
            alike = spans and (spans[-1].first_day < self.detailed_from) == (day.day < self.detailed_from)
            if alike and spans[-1].rows + day.rows <= _SPAN_ROWS:
                spans[-1] = Span(spans[-1].first_day, day.day, spans[-1].rows + day.rows)
            else:
                spans.append(Span(day.day, day.day, day.rows))
        return spans

    def read(self, span: Span, extra: Collection[str] = ()) -> Cleaned:
        """A span's searches in time order: `time, key, user, query, count`, and any `extra` stored.

        Asking for any of `OUTCOMES` gives them all, with the events of later days up to T. Otherwise `clicks`
        holds only those of the search's own day, so that what is derived from a day never changes.
        """
        self.require_compatible_settings()
        if span.first_day < self.detailed_from:
            raise self._compacted_away()
        segments = {SEGMENT + name for name, _ in self.settings.segments}
        rows = self._with_events(span, {*segments, *extra})
        if "count" in rows.columns:
            rows = rows.with_columns(pl.col("count").fill_null(1))
        in_segment = rows.filter(self._in_segments(rows.columns)).drop(segments, strict=False) if segments else rows
        searches, set_aside = clean(in_segment, self.settings.keep)
        if len(in_segment) < len(rows):
            set_aside[OTHER_SEGMENT] = len(rows) - len(in_segment)
        if "count" not in searches.columns:
            searches = searches.with_columns(count=pl.lit(1, pl.Int64))
        return Cleaned(searches, set_aside)

    def totals(self, span: Span) -> Days:
        """What grouping needs of a span, which is also what is left of compacted days."""
        if span.first_day >= self.detailed_from:
            return sum_up(self.read(span).searches)
        self.require_compatible_settings()
        within = pl.col("day").is_between(span.first_day, span.last_day)
        parts = [
            one for one in self.summaries if one.days[0].day <= span.last_day and one.days[-1].day >= span.first_day
        ]
        tables = [read_summary(self.store, part) for part in parts]
        return Days(*(pl.concat(some[name] for some in tables).filter(within) for name in Days._fields))

    def compacted_totals(self) -> Iterator[pl.DataFrame]:
        """In order of time."""
        return in_order(lambda span: self.totals(span).totals, self.spans(self.days[0].day, self.detailed_from - 1))

    def each_span(
        self,
        task: Callable[[Cleaned], R],
        description: str,
        spans: Sequence[Span] | None = None,
        extra: Collection[str] = (),
    ) -> Iterator[R]:
        """Run a task on the searches of each span, side by side, and yield the results in time order."""
        spans = self.spans() if spans is None else spans
        with progress(description, sum(span.rows for span in spans)) as advance:
            for span, result in zip(spans, in_order(lambda span: task(self.read(span, extra)), spans), strict=True):
                yield result
                advance(span.rows)

    def _compacted_away(self) -> CompactedError:
        return CompactedError(
            f"This needs single searches from before {format_time(self.detailed_from * DAY)}, which have been "
            "compacted; ask about a later time."
        )

    def _with_events(self, span: Span, extra: set[str]) -> pl.DataFrame:
        def stored(first_day: int, last_day: int, columns: set[str]) -> pl.DataFrame:
            rows = read_days(self.store, self.parts, first_day, last_day, {*EVENT_COLUMNS, *columns})
            return rows.filter(pl.col("time") < self.cutoff) if self.cutoff < (last_day + 1) * DAY else rows

        days = 0 if extra.isdisjoint(OUTCOMES) else EVENT_DAYS
        rows = stored(span.first_day, span.last_day, {"count", "clicks", *extra, *(OUTCOMES if days else ())})
        ahead = self._event_days.intersection(range(span.last_day + 1, span.last_day + days + 1))
        later = stored(span.last_day + 1, max(ahead), set()) if ahead else None
        return with_events(rows, later, days=days).drop({APPLICATION} - extra, strict=False)

    @cached_property
    def _event_days(self) -> set[int]:
        return {day.day for part in self.parts if part.events for day in part.days}

    def _in_segments(self, columns: Sequence[str]) -> pl.Expr:
        """Values of one name are alternatives; different names must all hold."""
        wanted: dict[str, list[str]] = {}
        for name, value in self.settings.segments:
            wanted.setdefault(SEGMENT + name, []).append(value)
        if not set(wanted) <= set(columns):
            return pl.lit(False)
        return pl.all_horizontal(pl.col(name).str.to_lowercase().is_in(values) for name, values in wanted.items())

    def _edge(self, days: Sequence[PartDay], end: int) -> int:
        for day in days:
            times = self.read(Span(day.day, day.day, day.rows)).searches["time"]
            if len(times):
                return int(times[end])
        unmatched = self.parts and (not self.days or self.settings.segments)
        raise (NoMatchError if unmatched else TooEarlyError)(self._why_empty())

    def _why_empty(self) -> str:
        if not self.manifest.parts:
            return f"{self.store.root} holds no searches yet; add a log with: upwell ingest LOG -w {self.store.root}"
        if not self.parts:
            return "Every time in the log is before 1995 or in the future; check --time-column, or --keep stray-time."
        if not self.days:
            start = min(part.days[0].first_time for part in self.parts)
            return f"The log starts on {self.describe(start)}, so nothing came before --as-of; give a later time."
        if self.settings.segments:
            names = [name.removeprefix(SEGMENT) for name in self.segment_columns]
            return f"No search is in that --segment; the log has {', '.join(names) or 'no segment columns'}."
        reasons = self.read(self.spans()[0]).set_aside
        if set(reasons) == {EVENT}:
            return "The log has only events, such as clicks; add the file of their queries."
        return f"Every row was set aside as noise ({', '.join(sorted(reasons))}); use --keep all to count them."

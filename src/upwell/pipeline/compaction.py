"""Replaces the single searches of old days with their daily totals."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from upwell.clock import DAY, format_time
from upwell.errors import UpwellError
from upwell.feedback import counted, note, warn
from upwell.logs.noise import Cleaned
from upwell.pipeline.status import Tally, tally
from upwell.pipeline.view import View
from upwell.settings import Settings
from upwell.topics.daily import Days, sum_up
from upwell.workspace.erasure import Verdict, without_rows
from upwell.workspace.manifest import COMPACTED, REPLACED, Compacted, Manifest, Part
from upwell.workspace.store import Store
from upwell.workspace.summaries import write_summary

_DAYS_NEEDED = {1: 56, 7: 63, 30: 124}
"""By period: how far back today's topics read single searches."""


def compact(store: Store, settings: Settings, before: int, agreed: Callable[[], bool]) -> pl.DataFrame:
    """One row that says what was dropped, or what would have been unless `agreed`."""
    store.manifest()
    with store.writing():
        view, day = View(store, store.manifest(), settings), before // DAY
        _check(view, day)
        spans = view.spans(last_day=day - 1)
        rows, days = (
            sum(span.rows for span in spans),
            [one.day for one in view.days if view.detailed_from <= one.day < day],
        )
        if rows:
            warn(
                f"This drops the {counted(rows, 'row')} of {counted(len(days), 'day')} before {format_time(day * DAY)} "
                "for good, and keeps their first sights and daily totals. Afterwards the workspace cannot answer for "
                "dates near or before then, by --segment or under other noise rules, or take rows for those days."
            )
        else:
            note(f"There are no single searches before {format_time(day * DAY)}.")
        if done := bool(rows) and agreed():
            store.commit(_compacted(view, day))
    return pl.DataFrame({"before": [day * DAY], "days": [len(days)], "rows": [rows], "dropped": [done]})


def _check(view: View, day: int) -> None:
    view.require_compatible_settings()
    needed = _DAYS_NEEDED[view.period.days]
    if day > (latest := view.now // DAY - needed):
        raise UpwellError(
            f"Today's topics need the last {needed} days of single searches; give --before "
            f"{format_time(latest * DAY)} or earlier."
        )


def _compacted(view: View, day: int) -> Manifest:
    def summed(cleaned: Cleaned) -> tuple[Days, Tally]:
        return sum_up(cleaned.searches), tally(cleaned)

    manifest, spans = view.manifest, view.spans(last_day=day - 1)
    earlier = manifest.compacted or Compacted(day, list(view.settings.keep), view.first_time)
    parts, searches, used, aside = (
        list(earlier.parts),
        earlier.searches,
        earlier.used_rows,
        Counter(earlier.set_aside),
    )
    for span, (tables, counts) in zip(spans, view.each_span(summed, "Summing up days", spans), strict=True):
        days = [one for one in view.days if span.first_day <= one.day <= span.last_day]
        parts.append(write_summary(view.store, days, tables._asdict()))
        searches, used, aside = searches + counts.searches, used + counts.used_rows, aside + counts.set_aside

    def verdict(part: Part) -> Verdict:
        if part.days[0].day >= day or (part.stray and "stray-time" not in view.settings.keep):
            return False
        return part.days[-1].day < day or pl.col("time") < day * DAY

    after = without_rows(view.store, manifest, COMPACTED, verdict)
    dropped = sum(intake.set_aside.get(COMPACTED, 0) for intake in after.intakes)
    aside[REPLACED] += dropped - used - aside.total()
    return replace(
        after,
        compacted=replace(
            earlier, before_day=day, parts=parts, searches=searches, used_rows=used, set_aside=dict(+aside)
        ),
    )

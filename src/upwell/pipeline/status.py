"""What a workspace holds, with every row accounted for."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from upwell.clock import DAY, format_duration
from upwell.logs.noise import Cleaned
from upwell.logs.rules import DUPLICATE, NOISE_RULES
from upwell.pipeline.view import View
from upwell.workspace.history_files import open_history
from upwell.workspace.manifest import COMPACTED, REPLACED, Manifest

_SOURCES = dict.fromkeys(
    ["id", "rows", "replaced_rows", "rejected_rows", "first_time", "last_time", "ingested_at"], pl.Int64
)


class Tally(NamedTuple):
    searches: int
    used_rows: int
    first_time: int | None
    last_time: int | None
    set_aside: Counter[str]


def tally(cleaned: Cleaned) -> Tally:
    searches = cleaned.searches
    first, last = (searches["time"][0], searches["time"][-1]) if len(searches) else (None, None)
    return Tally(int(searches["count"].sum()), len(searches), first, last, cleaned.set_aside)


def never_read(view: View) -> Counter[str]:
    """Rows that were set aside before any span is read."""
    counts = sum((Counter(intake.set_aside) for intake in view.manifest.intakes), Counter[str]())
    counts["stray-time"] = sum(part.rows for part in view.manifest.parts) - sum(part.rows for part in view.parts)
    del counts[COMPACTED]
    return +counts


def status(view: View) -> pl.DataFrame:
    """One row, in which `rows` is `used_rows` + `duplicate_rows` + `set_aside_rows` + `rejected_rows`."""
    manifest = view.manifest
    tallies = list(view.each_span(tally, "Counting searches"))
    if old := manifest.compacted:
        tallies.append(Tally(old.searches, old.used_rows, old.first_time, None, Counter(old.set_aside)))
    if manifest.history:
        open_history(view.store, manifest.history, thorough=True)
    set_aside = sum((span.set_aside for span in tallies), never_read(view))
    duplicates = set_aside.pop(DUPLICATE, 0)
    used, rejected = (sum(span.used_rows for span in tallies), sum(one.rejected_rows for one in manifest.intakes))
    times = [time for span in tallies for time in (span.first_time, span.last_time) if time is not None]
    row = {
        "searches": sum(span.searches for span in tallies),
        "first_time": min(times, default=None),
        "last_time": max(times, default=None),
        "novel_from": view.novel_from if times else None,
        "detailed_from": old.before_day * DAY if old else None,
        "warm_up": None if manifest.warm_up is None else format_duration(manifest.warm_up),
        "counted_by": view.period.name if view.period.counted else "search",
        "sources": len(manifest.sources),
        "history_keys": manifest.history.count if manifest.history else 0,
        "language": manifest.language,
        "sample": manifest.sample,
        "rows": used + duplicates + set_aside.total() + rejected,
        "used_rows": used,
        "duplicate_rows": duplicates,
        "rejected_rows": rejected,
        "set_aside_rows": set_aside.total(),
    }
    reasons = [*NOISE_RULES, *sorted(set(set_aside) - set(NOISE_RULES))]
    return pl.DataFrame([row | {f"aside_{reason.replace('-', '_')}": set_aside[reason] for reason in reasons}])


def sources(manifest: Manifest) -> pl.DataFrame:
    rows = []
    in_force = manifest.intakes_by_source()
    for source in manifest.sources:
        intakes = in_force[source.id]
        days = [day for intake in intakes for part in intake.parts if not part.stray for day in part.days]
        rows.append(
            {
                "id": source.id,
                "source": source.name,
                "format": source.format,
                "rows": sum(intake.rows for intake in intakes),
                "replaced_rows": sum(intake.set_aside.get(REPLACED, 0) for intake in intakes),
                "rejected_rows": sum(intake.rejected_rows for intake in intakes),
                "first_time": min((day.first_time for day in days), default=None),
                "last_time": max((day.last_time for day in days), default=None),
                "ingested_at": source.ingested_at,
                "extends": source.extends,
            }
        )
    return pl.DataFrame(
        rows, {"id": pl.Int64, "source": pl.String, "format": pl.String} | _SOURCES | {"extends": pl.Int64}
    )

"""Decides which earlier sources give way to a new one, on the days that it covers."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from upwell.feedback import counted, note
from upwell.logs.formats.reading import Reading
from upwell.logs.formats.recognition import FORMATS
from upwell.pipeline.overlap import count_repeated, distinct, with_segments
from upwell.workspace.manifest import REPLACED, Manifest, StoredSource
from upwell.workspace.store import Store

_SHARD_NUMBER = re.compile(r"\d{12}(?=(?:\.[a-z]\w*)*$)|(?<=part-)\d{5}")
"""BigQuery and Spark number the files of one large export so."""


def with_replacements(
    store: Store, manifest: Manifest, added: StoredSource, reading: Reading, batch: Collection[int], asked: bool
) -> StoredSource:
    """`batch` are the sources added by the same call, and `asked` is --replace."""
    if not (asked or FORMATS[added.format].restated):
        return added
    days = _days(added) | set(reading.days or ())
    own = {earlier.id for earlier in manifest.lineage(added)}

    def gives_way(older: StoredSource) -> bool:
        if older.id in own or days.isdisjoint(_days(older)):
            return False
        if asked and older.id not in batch:
            return True
        if not _same_series(older, added) or _shards_of_one_export(older.name, added.name):
            return False
        # A report sums up whole days, while a log of single events may have been cut anywhere.
        whole_days = FORMATS[added.format].prefiltered and older.id not in batch
        same_file = older.name == added.name and Path(added.name).is_absolute()
        return whole_days or same_file or _restates(store, older, added)

    replaced = [older.id for older in manifest.sources if gives_way(older)]
    if not replaced:
        return added
    added = replace(added, replaces=replaced, replaced_days=sorted(days))
    rows = _replaced_rows(replace(manifest, sources=[*manifest.sources, added])) - _replaced_rows(manifest)
    undo = f"; to undo that, run: upwell sources remove {added.id} -w {store.root}" if store.durable else "."
    note(f"{reading.table.name} replaces {counted(rows, 'earlier row')} on its {counted(len(days), 'day')}{undo}")
    return added


def _days(source: StoredSource) -> set[int]:
    return {day for part in source.parts if not part.stray for day in part.calendar_days}


def _same_series(older: StoredSource, newer: StoredSource) -> bool:
    """Exports for different sites, streams or campaigns add up."""
    apart = older.origins and newer.origins and set(older.origins).isdisjoint(newer.origins)
    return FORMATS[newer.format].restated and older.format == newer.format and not apart


def _shards_of_one_export(first: str, second: str) -> bool:
    return first != second and _SHARD_NUMBER.sub("", first) == _SHARD_NUMBER.sub("", second)


def _restates(store: Store, older: StoredSource, newer: StoredSource) -> bool:
    """Whether the newer repeats most of the older's rows on the days that they share. If not, it adds to them."""
    shared = _days(older) & _days(newer)
    first, last = min(shared), max(shared)

    def rows(source: StoredSource) -> pl.DataFrame:
        parts = [run for part in source.parts if not part.stray for run in part.without(_days(source) - shared)]
        return distinct(with_segments(store, parts, first - 1, last + 1))

    before = rows(older)
    return 2 * count_repeated(before, rows(newer)) > len(before)


def _replaced_rows(manifest: Manifest) -> int:
    return sum(intake.set_aside.get(REPLACED, 0) for intake in manifest.intakes)

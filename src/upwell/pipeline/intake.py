"""Parses one source and stores its searches in parts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, to_arrow, to_numpy
from upwell.clock import DAY, parse_time
from upwell.errors import UpwellError
from upwell.feedback import progress
from upwell.files.blocks import NOT_DATA
from upwell.files.sources import Piece
from upwell.logs.formats.reading import Log
from upwell.logs.searches import Encoder
from upwell.parallel import spread
from upwell.workspace.manifest import FORGOTTEN, TOO_LATE, Intake, Part
from upwell.workspace.parts import by_day, write_part
from upwell.workspace.rejects import write_rejects
from upwell.workspace.store import Store

MOST_REJECTED = 0.01

_EARLIEST_TIME = parse_time("1995-01-01")
_PART_BYTES = 24 << 20
_HOPELESS_REJECTS = 100_000
"""With this many rejects, and more than half of all rows so far, reading on would only waste time."""


@dataclass
class Outcome:
    parts: list[Part] = field(default_factory=list)
    rejects: list[tuple[int, str]] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)
    origins: set[str] = field(default_factory=set)
    size: int = 0
    progress: float = 0
    complete: bool = True

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts) + len(self.rejects) + self.set_aside.total()

    def absorb(self, other: "Outcome") -> None:
        self.parts += other.parts
        self.rejects += other.rejects
        self.set_aside += other.set_aside
        self.origins |= other.origins
        self.size += other.size


class Taken(NamedTuple):
    body: Intake
    tail: Intake
    """Of an unfinished last line."""
    tail_bytes: int
    origins: list[str]


@dataclass(frozen=True)
class Intaker:
    store: Store
    log: Log
    encoder: Encoder
    ingested_at: int
    timezone: str | None = None
    """The zone of the log's calendar, unless it names its days itself."""
    forgotten: Sequence[str] = ()
    compacted_before: int | None = None

    def take(self, name: str, pieces: Iterable[Piece], earlier: Sequence[Intake] = ()) -> Taken:
        """`earlier` is what was taken of the same file before it grew."""
        body, tail, done = Outcome(), Outcome(), 0.0
        # Syncing waits on the disk, so it runs beside the tasks instead of all at the commit.
        with progress(f"Reading {Path(name).name}", 1) as advance, ThreadPoolExecutor(1) as syncer:
            syncs = []
            for outcome in spread(partial(Intaker._store_pieces, self), _grouped(pieces)):
                (body if outcome.complete else tail).absorb(outcome)
                syncs += [syncer.submit(self.store.sync, self.store.root / part.file) for part in outcome.parts]
                advance(outcome.progress - done)
                done = outcome.progress
                if len(body.rejects) > max(_HOPELESS_REJECTS, body.rows // 2):
                    break
        for sync in syncs:
            sync.result()
        # A last line may be cut short by its writer, which says nothing against a file that has others.
        _refuse_if_too_many(name, body if body.rows or earlier else tail, earlier)
        origins = sorted(body.origins | tail.origins)
        return Taken(self._intake(name, body), self._intake(name, tail), tail.size, origins)

    def _intake(self, name: str, outcome: Outcome) -> Intake:
        rejects = write_rejects(self.store, name, outcome.rejects)
        return Intake(outcome.parts, rejects, len(outcome.rejects), dict(+outcome.set_aside))

    def _store_pieces(self, pieces: list[Piece]) -> Outcome:
        size = sum(piece.size for piece in pieces)
        outcome = Outcome(size=size, progress=pieces[-1].progress, complete=pieces[-1].complete)
        blocks: dict[tuple[bool, int], list[pa.Table]] = {}
        while pieces:
            searches, left_out, set_aside = self.log.parse(pieces.pop(0).read())
            if "origin" in searches.column_names:
                outcome.origins.update(filter(None, searches["origin"].unique().to_pylist()))
                searches = searches.drop_columns("origin")
            stored = by_day(self.encoder.encode(searches)) if len(searches) else searches
            rejects = [entry for entry in left_out if entry[1] != NOT_DATA]
            outcome.rejects += rejects
            unstored = {"not-data": len(left_out) - len(rejects), "not-sampled": len(searches) - len(stored)}
            outcome.set_aside += Counter(unstored) + Counter(set_aside)
            stored = self._admitted(stored, outcome.set_aside) if len(stored) else stored
            for kind, block in self._kept_apart(stored) if len(stored) else ():
                blocks.setdefault(kind, []).append(block)
        outcome.parts = [
            replace(write_part(self.store, tables, stray), shift=shift)
            for (stray, shift), tables in sorted(blocks.items())
        ]
        return outcome

    def _admitted(self, stored: pa.Table, set_aside: Counter[str]) -> pa.Table:
        def without(rows: pa.Table, barred: Array, reason: str) -> pa.Table:
            set_aside[reason] += int(barred.sum())
            return rows.filter(to_arrow(~barred))

        if self.forgotten:
            hashes = np.array([int(text, 16) for text in self.forgotten], np.uint64)
            stored = without(stored, np.isin(to_numpy(stored["user"], np.uint64), hashes), FORGOTTEN)
        if self.compacted_before is not None:
            stored = without(stored, to_numpy(stored["time"], np.int64) < self.compacted_before * DAY, TOO_LATE)
        return stored

    def _kept_apart(self, stored: pa.Table) -> Iterator[tuple[tuple[bool, int], pa.Table]]:
        """Rows by their part's `stray` and `shift`, so that either kind can be left out without reading it."""
        times = to_numpy(stored["time"], np.int64)
        stray = stray_times(times, self.ingested_at)
        shifts = self._shifts(stored, np.where(stray, 0, times)) if self._has_calendar(stored) else None
        stored = stored.drop_columns("day") if "day" in stored.column_names else stored
        if shifts is None and not stray.any():
            yield (False, 0), stored
            return
        kinds = {(True, 0): stray}
        kinds |= {(False, 0): ~stray} if shifts is None else {(False, n): ~stray & (shifts == n) for n in (-1, 0, 1)}
        for kind, mask in kinds.items():
            if mask.any():
                yield kind, stored if mask.all() else stored.filter(to_arrow(mask))

    def _has_calendar(self, stored: pa.Table) -> bool:
        return self.timezone is not None or "day" in stored.column_names

    def _shifts(self, stored: pa.Table, times: Array) -> Array:
        if "day" in stored.column_names:
            days = pl.Series(stored["day"])
        else:
            moments = pl.Series(times).cast(pl.Datetime("us", "UTC"))
            days = moments.dt.convert_time_zone(self.timezone or "UTC").dt.date().cast(pl.Int64)
        return (days - pl.Series(times // DAY)).fill_null(0).clip(-1, 1).to_numpy()


def stray_times(times: Array, now: int) -> Array:
    return (times < _EARLIEST_TIME) | (times > now + DAY)


def _grouped(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """A part's worth at a time. Groups are smaller near the start and end, to keep every thread busy."""
    group: list[Piece] = []
    size = total = 0
    for piece in pieces:
        left = total * (1 - piece.progress) / max(piece.progress, 1e-9)
        if group and (not piece.complete or size >= min(_PART_BYTES, total / 3, left / 3)):
            yield group
            group, size = [], 0
        group.append(piece)
        size, total = size + piece.size, total + piece.size
    if group:
        yield group


def _refuse_if_too_many(name: str, outcome: Outcome, earlier: Sequence[Intake]) -> None:
    """A file is judged whole, however it was taken in."""
    bad = len(outcome.rejects) + sum(intake.rejected_rows for intake in earlier)
    rows = outcome.rows + sum(intake.rows for intake in earlier)
    if outcome.rejects and bad > MOST_REJECTED * rows:
        reason = Counter(reason for _, reason in outcome.rejects).most_common(1)[0][0]
        line = next(line for line, other in outcome.rejects if other == reason)
        fix = "name the right column with --time-column" if "time" in reason else "check its format"
        raise UpwellError(
            f"Nothing was ingested: {bad:,} of {rows:,} rows of {name} are bad, which is "
            f"over {MOST_REJECTED:.0%} (line {line:,}: {reason}); mend them, or {fix}."
        )

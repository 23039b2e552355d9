"""Adds logs to a workspace, and takes them out again."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace

import polars as pl

from upwell.clock import Duration
from upwell.errors import UpwellError
from upwell.feedback import counted, note, warn
from upwell.files.sources import Source, Table, open_table
from upwell.logs.options import LogOptions
from upwell.logs.searches import SEGMENT, Encoder
from upwell.logs.tabular import HEADER_NAMES, TabularLog
from upwell.pipeline.creation import open_or_create, settle_warm_up
from upwell.pipeline.intake import Intaker
from upwell.pipeline.recognition import Digest, longest_prefix, with_same_start
from upwell.workspace.manifest import Manifest, Part, StoredSource
from upwell.workspace.parts import read_days
from upwell.workspace.store import Store

_REPORT = {"source": pl.String, "rows": pl.Int64, "rejected_rows": pl.Int64}


def listed(sources: Sequence[Source]) -> list[Source]:
    """Arguments that are each a source or a list of them, as one list."""
    flat = [item for entry in sources for item in (entry if isinstance(entry, list | tuple) else [entry])]
    if not flat:
        raise UpwellError("Name at least one file or frame to read.")
    return flat


def ingest(
    store: Store,
    sources: Sequence[Source],
    options: LogOptions,
    *,
    warm_up: Duration | None = None,
    language: str | None = None,
    sample: str | float | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """Add all the sources or none. Returns the rows that each one added."""
    with store.writing():
        manifest = open_or_create(store, language=language, sample=sample, warm_up=warm_up)
        logs = [_prepare(source, options, manifest) for source in listed(sources)]
        _announce(logs)
        report = []
        for table, log in logs:
            added = _add(store, manifest, table, log, executor)
            if added is None:
                note(f"{table.name} was ingested before, and adds nothing.")
                report.append((table.name, 0, 0))
            else:
                manifest = replace(manifest, sources=[*manifest.sources, added])
                rejected = added.body.rejected_rows + added.tail.rejected_rows
                report.append((table.name, added.body.rows + added.tail.rows, rejected))
                _warn_of_rejects(store, added)
        if not manifest.parts:
            raise UpwellError(f"{logs[0][0].name} has a header but no searches; name a log with rows.")
        store.commit(settle_warm_up(store, manifest))
    return pl.DataFrame(report, _REPORT, orient="row")


def remove_source(store: Store, source: int | str | os.PathLike[str]) -> None:
    """Undo the ingest of a source, named by its id or file, along with whatever later extended it."""
    store.manifest()
    with store.writing():
        manifest = store.manifest()
        doomed = {stored.id for stored in manifest.sources if _is_called(stored, str(source))}
        if not doomed:
            raise UpwellError(f"{store.root} has no source {str(source)!r}; `upwell sources` lists them.")
        for stored in manifest.sources:
            if stored.extends in doomed:
                doomed.add(stored.id)
        store.commit(replace(manifest, sources=[kept for kept in manifest.sources if kept.id not in doomed]))
    note(f"Removed {counted(len(doomed), 'source')}.")


def _is_called(source: StoredSource, name: str) -> bool:
    return name in (str(source.id), source.name) or os.path.abspath(name) == source.name  # noqa: PTH100


def _prepare(source: Source, options: LogOptions, manifest: Manifest) -> tuple[Table, TabularLog]:
    named = [name for name in (options.query_column, options.time_column) if name and not name.isdecimal()]
    table = open_table(source, [*HEADER_NAMES, *named], options.format, options.encoding)
    log = TabularLog.prepare(table, options)
    if manifest.sample < 1 and "user" not in log.roles:
        raise UpwellError(
            f"--sample picks users, and {table.name} has no user column; name it with --user-column."
        )
    return table, log


def _announce(logs: Sequence[tuple[Table, TabularLog]]) -> None:
    readers: dict[str, list[str]] = {}
    for table, log in logs:
        roles = ", ".join(
            f"{role} = {name}" for role, name in log.roles.items() if not role.startswith(SEGMENT)
        )
        readers.setdefault(roles, []).append(table.name)
    for roles, names in readers.items():
        note(f"Columns of {names[0] if len(names) == 1 else counted(len(names), 'file')}: {roles}.")


def _add(
    store: Store, manifest: Manifest, table: Table, log: TabularLog, executor: Executor | None
) -> StoredSource | None:
    """The new source, or None if the workspace has all of the table already."""
    candidates = with_same_start(table, manifest.sources)
    earlier, has_more = longest_prefix(table, candidates)
    if earlier is not None and _differs(earlier.reading, log):
        raise UpwellError(
            f"{table.name} was ingested before with other columns or another time zone; to read it anew, first "
            f"run: upwell sources remove {earlier.id} -w {store.root}"
        )
    if not has_more:
        return None

    digest, now = Digest(), time.time_ns() // 1000
    pieces = table.pieces(log.columns, earlier.content.settled if earlier else 0, digest.update)
    encoder = Encoder(manifest.language, bytes.fromhex(manifest.salt), manifest.sample)
    body, tail, unfinished = Intaker(store, log, encoder, now).take(table.name, pieces, executor)
    number = 1 + max((source.id for source in manifest.sources), default=0)
    name = os.path.abspath(table.name) if os.path.exists(table.name) else table.name  # noqa: PTH100, PTH110
    added = StoredSource(
        number,
        name,
        now,
        digest.content(unfinished),
        asdict(log),
        body,
        tail,
        earlier.id if earlier else None,
    )
    longer = [source for source in candidates if source.content.length > digest.length]
    return None if any(_starts_with(store, manifest, source, added) for source in longer) else added


def _differs(reading: dict[str, object], log: TabularLog) -> bool:
    """Column names may differ, as between a file and a copy that was first read by column number."""
    return reading["roles"] != log.roles or reading["timezone"] != log.timezone


def _starts_with(store: Store, manifest: Manifest, longer: StoredSource, shorter: StoredSource) -> bool:
    """Whether `shorter` is an earlier copy of `longer`. Its bytes are gone, so its first rows are compared."""
    if not shorter.body.parts or longer.extends != shorter.extends:
        return False
    first, last = _day_range(shorter.body.parts)
    if not any(first <= day.day <= last for part in longer.body.parts for day in part.days):
        return False

    def tally(parts: list[Part]) -> pl.DataFrame:
        rows = read_days(store, parts, first, last, ["count"])
        return rows.with_columns(count=pl.coalesce(pl.col("^count$"), 1)).group_by(pl.all()).len()

    short, long = tally(shorter.body.parts), tally(longer.body.parts)
    both = short.join(long, on=short.columns[:-1], how="left", suffix="_long")
    return bool((both["len"] <= both["len_long"].fill_null(0)).all())


def _day_range(parts: Sequence[Part]) -> tuple[int, int]:
    return min(part.days[0].day for part in parts), max(part.days[-1].day for part in parts)


def _warn_of_rejects(store: Store, source: StoredSource) -> None:
    for intake in (source.body, source.tail):
        if intake.rejects:
            path = store.root / intake.rejects
            first = pl.read_csv(path, n_rows=1).row(0, named=True)
            listing = f"; {path} lists them" if store.durable else ""
            warn(
                f"Rejected {counted(intake.rejected_rows, 'row')} of {source.name} "
                f"(line {first['line']}: {first['reason']}){listing}."
            )

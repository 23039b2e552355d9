"""Adds logs to a workspace, and takes them out again."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import polars as pl

from upwell.clock import Duration
from upwell.errors import UpwellError
from upwell.feedback import counted, note, warn
from upwell.files.sources import Source
from upwell.logs.formats.reading import Reading
from upwell.logs.formats.recognition import FORMATS, read_log, read_logs
from upwell.logs.formats.table import Dated
from upwell.logs.options import LogOptions
from upwell.logs.rules import UNREADABLE
from upwell.logs.searches import SEGMENT, Encoder
from upwell.pipeline.bookmarks import Bookmarks
from upwell.pipeline.creation import open_or_create, settle_warm_up
from upwell.pipeline.intake import Intaker
from upwell.pipeline.overlap import warn_of_repeats
from upwell.pipeline.recognition import Digest, longest_prefix, with_same_start
from upwell.pipeline.replacement import with_replacements
from upwell.workspace.manifest import COMPACTED, TOO_LATE, Manifest, Part, StoredSource
from upwell.workspace.parts import read_days
from upwell.workspace.store import Store

_REPORT = {"source": pl.String, "rows": pl.Int64, "rejected_rows": pl.Int64}
_DECISIVE = ("roles", "timezone", "search_path")


def ingest(
    store: Store,
    sources: Sequence[Source],
    options: LogOptions,
    *,
    warm_up: Duration | None = None,
    language: str | None = None,
    sample: str | float | None = None,
    bookmarks: Bookmarks | None = None,
) -> pl.DataFrame:
    """Add all the sources or none. Returns the rows that each one added."""
    with store.writing():
        manifest = open_or_create(store, language=language, sample=sample, warm_up=warm_up)
        logs = read_logs(sources, options)
        _announce([reading for _, reading in logs], manifest)
        report, batch = [], set[int]()
        for source, reading in logs:
            added = _Adding(store, manifest, options, bookmarks).add(source, reading)
            if added is None:
                note(f"{reading.table.name} was ingested before, and adds nothing.")
                report.append((reading.table.name, 0, 0))
                continue
            added = with_replacements(store, manifest, added, reading, batch, options.replace)
            warn_of_repeats(store, manifest, added)
            manifest = replace(manifest, sources=[*manifest.sources, added])
            batch.add(added.id)
            rejected = added.body.rejected_rows + added.tail.rejected_rows
            report.append((reading.table.name, added.body.rows + added.tail.rows, rejected))
            _warn_of_rejects(store, added)
        if not manifest.parts and not manifest.forgotten:
            raise UpwellError(_why_empty(logs[0][1]))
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
        gone = [intake for one in manifest.sources if one.id in doomed for intake in (one.body, one.tail)]
        if any(COMPACTED in intake.set_aside for intake in gone):
            raise UpwellError(f"Rows of source {source} have been compacted with others', so it cannot be removed.")
        store.commit(replace(manifest, sources=[kept for kept in manifest.sources if kept.id not in doomed]))
    note(f"Removed {counted(len(doomed), 'source')}.")


def _is_called(source: StoredSource, name: str) -> bool:
    return name in (str(source.id), source.name) or os.path.abspath(name) == source.name  # noqa: PTH100


def _announce(logs: Sequence[Reading], manifest: Manifest) -> None:
    alike: dict[str, list[str]] = {}
    for log in logs:
        if manifest.sample < 1 and "user" not in log.roles:
            raise UpwellError(
                f"--sample picks users, and {log.table.name} has no user column; name it with --user-column."
            )
        roles = (f"{role} = {name}" for role, name in log.roles.items() if not role.startswith(SEGMENT))
        alike.setdefault(f"{FORMATS[log.format].title}: {', '.join(roles)}", []).append(log.table.name)
    for found, names in alike.items():
        note(f"Reading {names[0] if len(names) == 1 else counted(len(names), 'file')} as {found}.")


def _why_empty(log: Reading) -> str:
    if log.format in ("access", "solr"):
        return f"{log.table.name} has no searches in its {log.roles['query']}; name another with --query-param."
    return f"{log.table.name} has no searches; name a log with rows that tell of some."


@dataclass(frozen=True)
class _Adding:
    store: Store
    manifest: Manifest
    options: LogOptions
    bookmarks: Bookmarks | None

    def add(self, source: Source, reading: Reading) -> StoredSource | None:
        """The new source, or None if the workspace has all of it already."""
        return self._add_index(reading) if isinstance(source, str) else self._add_table(source, reading)

    def _add_table(self, source: Source, reading: Reading) -> StoredSource | None:
        if self.bookmarks and (resumed := self.bookmarks.resume(reading.table, self.manifest.sources)):
            reading = self._as_before(source, reading, resumed.earlier)
            return self._take(replace(reading, table=resumed.table), resumed.earlier, resumed.bookmark)
        # The same rows are other searches under another --date.
        date = self._recorded(reading)["date"]
        files = [s for s in self.manifest.sources if s.cursor is None and s.reading["date"] == date]
        candidates = with_same_start(reading.table, files)
        earlier, has_more = longest_prefix(reading.table, candidates)
        if self._starts_anew(earlier, reading):
            earlier, has_more = None, True
        if not has_more:
            return None
        reading = self._as_before(source, reading, earlier)
        added = self._take(reading, earlier, self.bookmarks.start(reading.table) if self.bookmarks else Digest())
        longer = [] if self.options.replace else [s for s in candidates if s.content.length > added.content.length]
        if FORMATS[reading.format].restated:
            # Fewer rows may be just what is being corrected, unless the bytes show an earlier copy.
            longer = [stored for stored in longer if stored.content.head_digest == added.content.head_digest]
        return None if any(_starts_with(self.store, stored, added) for stored in longer) else added

    def _as_before(self, source: Source, reading: Reading, earlier: StoredSource | None) -> Reading:
        found = earlier.reading["found"] if earlier else None
        return read_log(source, replace(self.options, **found)) if found and found != reading.found else reading

    def _add_index(self, reading: Reading) -> StoredSource | None:
        from upwell.engines.index import LiveIndex

        index = reading.table
        if not isinstance(index, LiveIndex):
            raise UpwellError(f"{index.name} is a live index; name its times with --time-column, not --date.")
        keys = {shard.key for shard in index.shards}
        known = [stored for stored in self.manifest.sources if keys.intersection(stored.cursor or ())]
        earlier = known[-1] if known and not self._starts_anew(known[-1], reading) else None
        index.cursor = {key: place for stored in known if earlier for key, place in (stored.cursor or {}).items()}
        added = replace(self._take(reading, earlier, Digest()), cursor=index.reached)
        return added if added.body.rows else None

    def _starts_anew(self, earlier: StoredSource | None, reading: Reading) -> bool:
        """Whether a known source is read again from its start. Only --replace can do so without counting twice."""
        if earlier is None:
            return False
        before, now = earlier.reading, self._recorded(reading)
        # What is found by itself may change as a log grows, and names differ if columns were first numbered.
        differs = before["given"] != now["given"] and any(before[name] != now[name] for name in _DECISIVE)
        if self.options.replace:
            return differs or not before["replace"] or any(earlier.id in s.replaces for s in self.manifest.sources)
        if differs:
            raise UpwellError(
                f"{reading.table.name} was ingested before with other columns or another time zone; to read it "
                f"anew, first run: upwell sources remove {earlier.id} -w {self.store.root}"
            )
        return False

    def _take(self, reading: Reading, earlier: StoredSource | None, digest: Digest) -> StoredSource:
        manifest, table, now = self.manifest, reading.table, time.time_ns() // 1000
        pieces = table.pieces(reading.log.columns, earlier.content.settled if earlier else 0, digest.update)
        encoder = Encoder(manifest.language, bytes.fromhex(manifest.salt), manifest.sample)
        compacted_before = manifest.compacted.before_day if manifest.compacted else None
        intaker = Intaker(
            self.store, reading.log, encoder, now, self.options.timezone, manifest.forgotten, compacted_before
        )
        taken = intaker.take(table.name, pieces, [source.body for source in manifest.lineage(earlier)])
        return StoredSource(
            id=1 + max((source.id for source in manifest.sources), default=0),
            name=os.path.abspath(table.name) if os.path.exists(table.name) else table.name,  # noqa: PTH100, PTH110
            ingested_at=now,
            content=digest.content(taken.tail_bytes),
            reading=self._recorded(reading),
            body=taken.body,
            tail=taken.tail,
            extends=earlier.id if earlier else None,
            format=reading.format,
            prefiltered=FORMATS[reading.format].prefiltered,
            origins=taken.origins,
        )

    def _recorded(self, reading: Reading) -> dict[str, object]:
        return {
            "roles": dict(reading.roles),
            "found": dict(reading.found),
            "given": self._given,
            "date": reading.table.date if isinstance(reading.table, Dated) else None,
            **{name: getattr(self.options, name) for name in ("timezone", "search_path", "replace")},
        }

    @property
    def _given(self) -> dict[str, str]:
        options = asdict(self.options)
        return {name: str(value) for name, value in options.items() if value is not None and name != "replace"}


def _starts_with(store: Store, longer: StoredSource, shorter: StoredSource) -> bool:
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
    if unreadable := source.body.set_aside.get(UNREADABLE):
        warn(f"Set aside {counted(unreadable, 'line')} of {source.name} that the log's format does not fit.")
    if late := source.body.set_aside.get(TOO_LATE):
        warn(f"Set aside {counted(late, 'row')} of {source.name} for days that have been compacted.")
    for intake in (source.body, source.tail):
        if intake.rejects:
            path = store.root / intake.rejects
            first = pl.read_csv(path, n_rows=1).row(0, named=True)
            listing = f"; {path} lists them" if store.durable else ""
            warn(
                f"Rejected {counted(intake.rejected_rows, 'row')} of {source.name} "
                f"(line {first['line']}: {first['reason']}){listing}."
            )

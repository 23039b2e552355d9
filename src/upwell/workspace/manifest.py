"""The manifest: the one file that says what a workspace holds. docs/workspace.md describes its fields."""

import json
import secrets
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from upwell.errors import UpwellError

FORMAT_VERSION = 1
REPLACED, COMPACTED, TOO_LATE, FORGOTTEN = "replaced", "compacted", "too-late", "forgotten"
"""Why rows are no longer in force, or were never stored."""


class PartDay(NamedTuple):
    day: int
    rows: int
    first_time: int
    last_time: int


@dataclass(frozen=True)
class Part:
    """A Parquet file of searches in order of day."""

    file: str
    days: list[PartDay]
    stray: bool = False
    """Its times are not to be believed."""
    events: bool = False
    """Some of its rows are events, which may belong to searches of earlier days."""
    shift: int = 0
    """The log's own calendar day, less the day in UTC."""
    start: int = 0
    """The row of the file at which `days` begin, where those before were replaced."""

    @property
    def rows(self) -> int:
        return sum(day.rows for day in self.days)

    @property
    def calendar_days(self) -> set[int]:
        return {day.day + self.shift for day in self.days}

    def without(self, calendar_days: Collection[int]) -> Iterator["Part"]:
        """The runs of days that are left."""
        start = self.start
        for gone, run in groupby(self.days, lambda day: day.day + self.shift in calendar_days):
            part = replace(self, days=list(run), start=start)
            start += part.rows
            if not gone:
                yield part


@dataclass(frozen=True)
class Intake:
    """What became of some rows of a source."""

    parts: list[Part] = field(default_factory=list)
    rejects: str | None = None
    rejected_rows: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)
    """Rows that were not stored, by reason."""

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts) + self.rejected_rows + sum(self.set_aside.values())

    def without(self, calendar_days: Collection[int]) -> "Intake":
        """The same rows, with those of these days set aside as replaced."""
        left = replace(self, parts=[run for part in self.parts for run in part.without(calendar_days)])
        return replace(left, set_aside=self.set_aside | {REPLACED: self.rows - left.rows})


@dataclass(frozen=True)
class Content:
    """Recognises a source again, also after it has been renamed, compressed or added to."""

    length: int
    digest: str
    head_length: int
    head_digest: str
    settled: int
    """Where the last finished line ends."""


@dataclass(frozen=True)
class StoredSource:
    id: int
    name: str
    ingested_at: int
    content: Content
    reading: dict[str, Any]
    """The columns, and how times were read."""
    body: Intake
    tail: Intake
    """An unfinished last line. A source that extends this one reads it again."""
    extends: int | None = None
    format: str = "table"
    prefiltered: bool = False
    """Google withheld its rare queries."""
    origins: list[str] = field(default_factory=list)
    """The sites, streams or campaigns that an export reports on."""
    replaces: list[int] = field(default_factory=list)
    """The sources whose rows on `replaced_days` give way to this one's."""
    replaced_days: list[int] = field(default_factory=list)
    cursor: dict[str, Any] | None = None
    """How far a live index has been read."""

    @property
    def parts(self) -> list[Part]:
        return self.body.parts + self.tail.parts


@dataclass(frozen=True)
class StoredLayer:
    file: str
    lanes: int
    capacity: int
    count: int
    checksum: str


@dataclass(frozen=True)
class StoredHistory:
    capacity: int
    error_rate: float
    layers: list[StoredLayer]

    @property
    def count(self) -> int:
        return sum(layer.count for layer in self.layers)


@dataclass(frozen=True)
class Compacted:
    """What is left of the days before `before_day`."""

    before_day: int
    keep: list[str]
    """The noise rules that were off when those days were summed up."""
    first_time: int
    parts: list[Part] = field(default_factory=list)
    """Summaries, in order of day. Their `days` count the rows that they stand for."""
    searches: int = 0
    used_rows: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    language: str
    key_version: int
    stemmer_version: str
    sample: float = 1.0
    warm_up: int | None = None
    """None until the searches show whether they are daily, weekly or monthly."""
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    sources: list[StoredSource] = field(default_factory=list)
    history: StoredHistory | None = None
    compacted: Compacted | None = None
    forgotten: list[str] = field(default_factory=list)
    """The hashes of users whose searches are not stored, in hexadecimal."""
    format: int = FORMAT_VERSION

    @property
    def intakes(self) -> list[Intake]:
        """The intakes in force."""
        return [intake for intakes in self.intakes_by_source().values() for intake in intakes]

    def intakes_by_source(self) -> dict[int, list[Intake]]:
        """What is in force of each source: no replaced days, and no last line that was read again."""
        extended = {source.extends for source in self.sources}
        replaced: dict[int, set[int]] = {}
        for source in self.sources:
            for older in source.replaces:
                replaced.setdefault(older, set()).update(source.replaced_days)
        return {
            source.id: [
                intake.without(replaced[source.id]) if source.id in replaced else intake
                for intake in ([source.body] if source.id in extended else [source.body, source.tail])
            ]
            for source in self.sources
        }

    def lineage(self, source: StoredSource | None) -> list[StoredSource]:
        """A source, and the earlier states of the same growing file."""
        by_id, states = {stored.id: stored for stored in self.sources}, []
        while source is not None:
            states.append(source)
            source = by_id.get(source.extends or 0)
        return states

    @property
    def prefiltered(self) -> bool:
        """Whether every search comes from a report whose rare queries were withheld already."""
        return bool(self.sources) and all(source.prefiltered for source in self.sources)

    @property
    def parts(self) -> list[Part]:
        return [part for intake in self.intakes for part in intake.parts]

    @property
    def files(self) -> set[str]:
        intakes = [intake for source in self.sources for intake in (source.body, source.tail)]
        files = {part.file for intake in intakes for part in intake.parts}
        files |= {intake.rejects for intake in intakes if intake.rejects}
        files |= {part.file for part in (self.compacted.parts if self.compacted else [])}
        return files | {layer.file for layer in (self.history.layers if self.history else [])}

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: bytes, name: str) -> "Manifest":
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT_VERSION:
                raise UpwellError(f"{name} was written by a newer Upwell (format {fields['format']}); upgrade.")
            fields["sources"] = [_source(source) for source in fields["sources"]]
            if history := fields["history"]:
                layers = [StoredLayer(**layer) for layer in history["layers"]]
                fields["history"] = StoredHistory(**history | {"layers": layers})
            if compacted := fields["compacted"]:
                fields["compacted"] = Compacted(**_with_parts(compacted))
            return cls(**fields)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise UpwellError(f"{name} is damaged, or is not Upwell's; restore it from a backup.") from error


def _source(fields: dict[str, Any]) -> StoredSource:
    fields.update(body=_intake(fields["body"]), tail=_intake(fields["tail"]), content=Content(**fields["content"]))
    return StoredSource(**fields)


def _intake(fields: dict[str, Any]) -> Intake:
    return Intake(**_with_parts(fields))


def _with_parts(fields: dict[str, Any]) -> dict[str, Any]:
    parts = [Part(**part | {"days": [PartDay(*day) for day in part["days"]]}) for part in fields["parts"]]
    return fields | {"parts": parts}

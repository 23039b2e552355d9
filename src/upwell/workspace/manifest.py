"""The manifest: the one file that says what a workspace holds. docs/workspace.md describes its fields."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from upwell.errors import UpwellError

FORMAT_VERSION = 1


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

    @property
    def rows(self) -> int:
        return sum(day.rows for day in self.days)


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


@dataclass(frozen=True)
class StoredLayer:
    file: str
    lanes: int
    capacity: int
    count: int


@dataclass(frozen=True)
class StoredHistory:
    capacity: int
    error_rate: float
    layers: list[StoredLayer]

    @property
    def count(self) -> int:
        return sum(layer.count for layer in self.layers)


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
    format: int = FORMAT_VERSION

    @property
    def intakes(self) -> list[Intake]:
        """The intakes in force."""
        extended = {source.extends for source in self.sources}
        tails = [source.tail for source in self.sources if source.id not in extended]
        return [source.body for source in self.sources] + tails

    @property
    def parts(self) -> list[Part]:
        return [part for intake in self.intakes for part in intake.parts]

    @property
    def files(self) -> set[str]:
        intakes = [intake for source in self.sources for intake in (source.body, source.tail)]
        files = {part.file for intake in intakes for part in intake.parts}
        files |= {intake.rejects for intake in intakes if intake.rejects}
        return files | {layer.file for layer in (self.history.layers if self.history else [])}

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: bytes, name: str) -> "Manifest":
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT_VERSION:
                raise UpwellError(
                    f"{name} was written by a newer Upwell (format {fields['format']}); upgrade."
                )
            fields["sources"] = [_source(source) for source in fields["sources"]]
            if history := fields["history"]:
                layers = [StoredLayer(**layer) for layer in history["layers"]]
                fields["history"] = StoredHistory(**history | {"layers": layers})
            return cls(**fields)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise UpwellError(f"{name} is damaged, or is not Upwell's; restore it from a backup.") from error


def _source(fields: dict[str, Any]) -> StoredSource:
    fields.update(
        body=_intake(fields["body"]), tail=_intake(fields["tail"]), content=Content(**fields["content"])
    )
    return StoredSource(**fields)


def _intake(fields: dict[str, Any]) -> Intake:
    fields["parts"] = [
        Part(**part | {"days": [PartDay(*day) for day in part["days"]]}) for part in fields["parts"]
    ]
    return Intake(**fields)

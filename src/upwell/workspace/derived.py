"""State that can be rebuilt from the searches: daily records, and checkpoints of the grouping.

Each piece is a folder whose name holds a digest of all the searches up to its last day. Late or removed data
changes the digests from its day on, so stale pieces are simply no longer found. Pieces appear by one rename, and
two commands that build the same piece build it alike, so no lock is needed.
"""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from upwell.errors import UpwellError
from upwell.files.output import write_table
from upwell.workspace.checksums import checksum, file_checksum
from upwell.workspace.manifest import Part
from upwell.workspace.store import MissingFileError

_PIECE = re.compile(r"(days|grouper)_(-?\d+)_(-?\d+)_([0-9a-f]+)")
_RECENT_CHECKPOINTS, _CHECKPOINT_SPACING = 3, 28
_MOST_SETTINGS = 4
_CHECKSUMS = "checksums.json"


class Piece(NamedTuple):
    first_day: int
    last_day: int
    folder: Path


def digest_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def day_digests(parts: Sequence[Part]) -> dict[int, str]:
    """For each day with rows, in order, a digest of the files that hold it and all earlier days."""
    files: dict[int, list[str]] = {}
    for part in parts:
        for day in part.days:
            files.setdefault(day.day, []).append(part.file)
    digests, digest = {}, ""
    for number in sorted(files):
        digests[number] = digest = digest_of(digest, number, sorted(files[number]))
    return digests


@dataclass(frozen=True)
class Derived:
    folder: Path
    """One for each combination of settings."""
    digests: Mapping[int, str]

    def records(self) -> list[Piece]:
        """The saved records that follow on from each other from the first day."""
        starting = {piece.first_day: piece for piece in self._pieces("days")}
        chain: list[Piece] = []
        for day in self.digests:
            if chain and day <= chain[-1].last_day:
                continue
            if day not in starting:
                break
            chain.append(starting[day])
        return chain

    def checkpoint(self, last_day: int) -> Piece | None:
        """The latest checkpoint up to a day."""
        return max((piece for piece in self._pieces("grouper") if piece.last_day <= last_day), default=None)

    def save_record(self, first_day: int, last_day: int, tables: Mapping[str, pl.DataFrame]) -> Piece:
        def write(folder: Path) -> None:
            for name, table in tables.items():
                write_table(table, folder / f"{name}.parquet")

        return self._save("days", first_day, last_day, write)

    def save_checkpoint(self, day: int, write: Callable[[Path], None]) -> None:
        self._save("grouper", day, day, write)

    def tidy(self) -> None:
        """Drop stale pieces, most old checkpoints, and the state of settings long unused."""
        checkpoints = self._pieces("grouper")
        spaced = {piece.last_day // _CHECKPOINT_SPACING: piece for piece in checkpoints}
        kept = {
            piece.folder for piece in (*self._pieces("days"), *spaced.values(), *checkpoints[-_RECENT_CHECKPOINTS:])
        }
        stale = [path for path in self.folder.iterdir() if _PIECE.fullmatch(path.name) and path not in kept]
        settings = sorted(
            (path for path in self.folder.parent.iterdir() if path.is_dir()), key=lambda path: -path.stat().st_mtime
        )
        for path in (*stale, *settings[_MOST_SETTINGS:]):
            shutil.rmtree(path, ignore_errors=True)

    def _pieces(self, kind: str) -> list[Piece]:
        names = [(_PIECE.fullmatch(path.name), path) for path in self.folder.glob(f"{kind}_*")]
        return sorted(
            Piece(int(name[2]), int(name[3]), path)
            for name, path in names
            if name and self.digests.get(int(name[3])) == name[4]
        )

    def _save(self, kind: str, first_day: int, last_day: int, write: Callable[[Path], None]) -> Piece:
        folder = self.folder / f"{kind}_{first_day}_{last_day}_{self.digests[last_day]}"
        draft = self.folder / f"draft_{secrets.token_hex(8)}"
        draft.mkdir(parents=True)
        try:
            write(draft)
            sums = {path.name: file_checksum(path) for path in draft.iterdir()}
            (draft / _CHECKSUMS).write_text(json.dumps(sums), "utf-8")
            draft.rename(folder)
        except OSError:
            if not folder.exists():
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return Piece(first_day, last_day, folder)


def read_record(piece: Piece, name: str) -> pl.DataFrame:
    with _checking(piece, f"{name}.parquet") as (path, expected):
        if checksum(content := path.read_bytes()) != expected:
            raise ValueError
        return pl.read_parquet(content)


def checked(piece: Piece) -> Path:
    """The piece's folder, once every file in it has been found whole."""
    for name in sorted(path.name for path in piece.folder.glob("*") if path.name != _CHECKSUMS):
        with _checking(piece, name) as (path, expected):
            if file_checksum(path) != expected:
                raise ValueError
    return piece.folder


@contextmanager
def _checking(piece: Piece, name: str) -> Iterator[tuple[Path, str]]:
    path, advice = piece.folder / _CHECKSUMS, f"delete {piece.folder}, and it will be rebuilt."
    try:
        expected = json.loads(path.read_bytes())[name]
        yield (path := piece.folder / name), expected
    except FileNotFoundError as error:
        raise MissingFileError(f"{path} is missing; {advice}") from error
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UpwellError(f"{path} is damaged; {advice}") from error

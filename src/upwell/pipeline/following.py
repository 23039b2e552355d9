"""Follows files that grow and rotate, folders and live indexes into a workspace."""

import io
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from upwell.clock import HOUR, SECOND
from upwell.errors import UpwellError
from upwell.feedback import warn
from upwell.files.blocks import MOST_RECORD_BYTES
from upwell.files.finding import Source, expand
from upwell.files.jsonlines import is_json_document
from upwell.files.opening import File
from upwell.pipeline.rotation import rotated_copies
from upwell.workspace.folding import fold
from upwell.workspace.manifest import StoredSource
from upwell.workspace.store import Store

_ABANDONED_AFTER = HOUR
"""A last line that has gone this long without its line end will get none."""
_CLOCK_SLACK = 2 * SECOND


class Follower:
    def __init__(self, store: Store, sources: Sequence[Source], ingest: Callable[[list[Source]], object]) -> None:
        self._store, self._sources, self._ingest = store, sources, ingest
        self._tried: dict[str, object] = {}

    def catch_up(self, strict: bool) -> None:
        """Ingest what is new. Unless `strict`, a source that fails is reported, and tried again when it changes."""
        for source in self._sources:
            try:
                self._take(source)
            except UpwellError as error:
                if strict:
                    raise
                warn(str(error))

    def _take(self, source: Source) -> None:
        manifest = self._store.find_manifest()
        known = manifest.sources if manifest else []
        last_read = {stored.name: stored.ingested_at - _CLOCK_SLACK for stored in known}
        files = [file for file in _files(source, known) if self._may_have_news(file, last_read)]
        files = [cut for file in files if not isinstance(cut := _finished_lines(file), File) or cut.size]
        if not files:
            return
        try:
            self._ingest(files)
        except UpwellError:
            if not all(isinstance(file, File) and file.found for file in files):
                raise
            # One bad file in a folder must not hold back the others.
            for file in files:
                try:
                    self._ingest([file])
                except UpwellError as error:
                    warn(str(error))
        if self._store.find_manifest() is not None:
            fold(self._store, newer_than=max((stored.id for stored in known), default=0))

    def _may_have_news(self, file: Source, last_read: dict[str, int]) -> bool:
        if not isinstance(file, File):
            return True
        changed = _changed_at(file.path) if file.path else None
        state = file.size, changed, changed is not None and _is_abandoned(changed)
        tried, self._tried[file.name] = self._tried.get(file.name), state
        if tried == state:
            return False
        if changed is None or changed >= last_read.get(os.path.abspath(file.name), 0):  # noqa: PTH100
            return True
        return _line_end(file) < file.size


def _files(source: Source, known: Sequence[StoredSource]) -> list[Source]:
    """What a source names now. A file comes after any rotated copies with lines that were written since it was read."""
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = Path(os.path.abspath(source))  # noqa: PTH100
    if path.is_dir() and not any(entry.is_file() and entry.stat().st_size for entry in path.rglob("*")):
        return []
    last = next((stored for stored in reversed(known) if stored.name == str(path)), None)
    if last is None:
        return expand([source])
    return expand([*rotated_copies(path, last.content, last.ingested_at - _CLOCK_SLACK), *[path] * path.exists()])


def _changed_at(path: Path) -> int:
    status = path.stat()
    return max(status.st_mtime_ns, status.st_ctime_ns) // 1000


def _is_abandoned(changed: int) -> bool:
    return time.time_ns() // 1000 - changed > _ABANDONED_AFTER


def _finished_lines(file: Source) -> Source:
    """The file as it is now, without a line that is still being written."""
    if not isinstance(file, File) or file.path is None:
        return file
    size = file.size if _is_abandoned(file.path.stat().st_mtime_ns // 1000) else _line_end(file)
    return replace(file, size=size, open=partial(_open_start, file.path, size))


def _line_end(file: File) -> int:
    """Where the last whole line ends. JSON documents have no lines, nor have binary files, which zeros give away."""
    with file.open() as stream:
        head = stream.read(4096)
        start = stream.seek(max(0, file.size - MOST_RECORD_BYTES))
        tail = stream.read(file.size - start)
    if b"\0" in head or b"\0" in tail or is_json_document(head):
        return file.size
    return start + (tail.rfind(b"\n") + 1 or tail.rfind(b"\r") + 1)


def _open_start(path: Path, size: int) -> IO[bytes]:
    return io.BufferedReader(_Start(path, size))


class _Start(io.FileIO):
    """The first bytes of a file."""

    def __init__(self, path: Path, size: int) -> None:
        super().__init__(path)
        self._size = size

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[: max(0, self._size - self.tell())])

    def readall(self) -> bytes:
        return self.read(max(0, self._size - self.tell()))

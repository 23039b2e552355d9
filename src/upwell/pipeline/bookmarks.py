"""Lets a process that follows a growing file read only what is new, instead of recognising all of it each time."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from upwell.files.blocks import count_lines
from upwell.files.opening import File
from upwell.files.pieces import Table
from upwell.files.text import Remainder, TextTable
from upwell.pipeline.recognition import Digest
from upwell.workspace.manifest import StoredSource

_ENDING_BYTES, _MOST_NEW_BYTES = 4096, 64 << 20


class Bookmark(Digest):
    """The digest of a text that is stored as it is read, with what it takes to go on from its end."""

    def __init__(self, newline: bytes) -> None:
        super().__init__()
        self.lines, self.ending, self._newline = 0, b"", newline

    def update(self, chunk: bytes) -> None:
        super().update(chunk)
        self.lines += count_lines(chunk, self._newline)
        self.ending = (self.ending + chunk[-_ENDING_BYTES:])[-_ENDING_BYTES:]


class Resumed(NamedTuple):
    earlier: StoredSource
    table: Table
    bookmark: Bookmark


class Bookmarks:
    def __init__(self) -> None:
        self._marks: dict[Path, Bookmark] = {}

    def start(self, table: Table) -> Digest:
        """The digest for a table that is read from its start."""
        if not (isinstance(table, TextTable) and (file := _local(table)) and file.path):
            return Digest()
        self._marks[file.path] = mark = Bookmark(table.layout.newline)
        return mark

    def resume(self, table: Table, sources: Sequence[StoredSource]) -> Resumed | None:
        """None unless the file still ends its old length with the same bytes, and has gained only UTF-8."""
        if not (isinstance(table, TextTable) and (file := _local(table)) and file.path in self._marks):
            return None
        mark, content = self._marks[file.path], self._marks[file.path].content()
        earlier = next((source for source in reversed(sources) if source.content == content), None)
        if earlier is None or not 0 < file.size - mark.length <= _MOST_NEW_BYTES:
            return None
        with file.open() as stream, suppress(UnicodeDecodeError):
            stream.seek(mark.length - len(mark.ending))
            ending, added = stream.read(len(mark.ending)), stream.read(file.size - mark.length)
            if ending == mark.ending and added.decode():
                self._marks[file.path] = further = copy.deepcopy(mark)
                return Resumed(earlier, replace(table, remainder=Remainder(added, mark.lines + 1)), further)
        return None


def _local(table: TextTable) -> File | None:
    return table.path if isinstance(table.path, File) and table.encoding is None else None

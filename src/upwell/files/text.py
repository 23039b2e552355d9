"""Tables that are lines of text."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from upwell.errors import UpwellError
from upwell.files.blocks import Block, Rows, TextLayout, cut_blocks
from upwell.files.delimited import Delimited
from upwell.files.opening import File, opened, utf8_chunks
from upwell.files.pieces import Piece, Table
from upwell.parallel import is_on_cluster


class Remainder(NamedTuple):
    """The text after what has been read before."""

    text: bytes
    first_line: int


@dataclass(frozen=True)
class TextTable:
    path: File | Path
    layout: TextLayout
    encoding: str | None
    remainder: Remainder | None = None
    """If given, `pieces` are of this alone."""

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def columns(self) -> Sequence[str]:
        return self.layout.names

    def content(self) -> Iterator[bytes]:
        with opened(self.path) as file:
            yield from utf8_chunks(file, self.encoding)

    def pieces(self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len) -> Iterator[Piece]:
        if self.remainder is not None:
            see(self.remainder.text)
            for block in cut_blocks([self.remainder.text], self.layout, 0, self.name, self.remainder.first_line):
                yield Piece(partial(self.layout.parse, block, columns), len(block), 1.0, block.complete)
            return
        size = self.path.size if isinstance(self.path, File) else self.path.stat().st_size
        with opened(self.path) as file:
            chunks, offset = _seen(utf8_chunks(file, self.encoding), see), max(skip, self.layout.start)
            for block in cut_blocks(chunks, self.layout, offset, self.name):
                done = 1.0 if file.closed else min(1.0, file.tell() / max(size, 1))
                read = partial(self.layout.parse, block, columns)
                if is_on_cluster() and (place := self._place_of(block, offset)):
                    read = partial(_parse_in_place, self.layout, place, replace(block, data=b""), columns)
                yield Piece(read, len(block), done, block.complete)
                offset += len(block)

    def _place_of(self, block: Block, offset: int) -> "_Place | None":
        """Where a worker can read the block for itself. It cannot if the file is compressed or in another encoding."""
        path = self.path.path if isinstance(self.path, File) else self.path
        if path is None:
            return None
        mark = len(BOM_UTF8) * (_Place(path, 0, len(BOM_UTF8)).read() == BOM_UTF8)
        place = _Place(path.absolute(), offset + mark, len(block))
        return place._replace(checksum=xxh3_64_intdigest(block.data)) if place.read() == block.data else None

    def without_header(self) -> "Table":
        if not isinstance(self.layout, Delimited):
            return self
        return replace(self, layout=replace(self.layout, start=self.layout.header_start))


class _Place(NamedTuple):
    path: Path
    offset: int
    size: int
    checksum: int = 0

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)


def _parse_in_place(layout: TextLayout, place: _Place, block: Block, columns: Sequence[str]) -> Rows:
    if xxh3_64_intdigest(data := place.read()) != place.checksum:
        raise UpwellError(f"{place.path} is not the same on every worker, or changed while it was read.")
    return layout.parse(replace(block, data=data), columns)


def with_totals(table: Table) -> Table:
    """The same table, with its rows of totals as ordinary rows."""
    if isinstance(table, TextTable) and isinstance(table.layout, Delimited):
        return replace(table, layout=replace(table.layout, footing=None))
    return table


def _seen(chunks: Iterator[bytes], see: Callable[[bytes], object]) -> Iterator[bytes]:
    for chunk in chunks:
        see(chunk)
        yield chunk

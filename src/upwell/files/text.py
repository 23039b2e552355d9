"""Tables that are lines of text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from upwell.files.blocks import TextLayout, cut_blocks
from upwell.files.delimited import Delimited
from upwell.files.opening import File, opened, utf8_chunks
from upwell.files.pieces import Piece, Table


@dataclass(frozen=True)
class TextTable:
    path: File | Path
    layout: TextLayout
    encoding: str | None

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def columns(self) -> Sequence[str]:
        return self.layout.names

    def content(self) -> Iterator[bytes]:
        with opened(self.path) as file:
            yield from utf8_chunks(file, self.encoding)

    def pieces(
        self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len
    ) -> Iterator[Piece]:
        size = self.path.size if isinstance(self.path, File) else self.path.stat().st_size
        with opened(self.path) as file:
            chunks = _seen(utf8_chunks(file, self.encoding), see)
            for block in cut_blocks(chunks, self.layout, max(skip, self.layout.start), self.name):
                done = 1.0 if file.closed else min(1.0, file.tell() / max(size, 1))
                yield Piece(partial(self.layout.parse, block, columns), len(block), done, block.complete)

    def without_header(self) -> "Table":
        if not isinstance(self.layout, Delimited):
            return self
        return replace(self, layout=replace(self.layout, start=self.layout.header_start))


def with_totals(table: Table) -> Table:
    """The same table, with its rows of totals as ordinary rows."""
    if isinstance(table, TextTable) and isinstance(table.layout, Delimited):
        return replace(table, layout=replace(table.layout, footing=None))
    return table


def _seen(chunks: Iterator[bytes], see: Callable[[bytes], object]) -> Iterator[bytes]:
    for chunk in chunks:
        see(chunk)
        yield chunk

"""Cuts a stream of text into blocks of whole records, which can be parsed apart from each other."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa

from upwell.arrays import Array
from upwell.errors import UpwellError

MOST_RECORD_BYTES = 1 << 20
NOT_DATA = "not data"
"""Why titles, totals and blank rows are left out. They are no fault of the file."""


@dataclass(frozen=True)
class Block:
    data: bytes
    first_line: int
    complete: bool = True
    """False for a last line without a line end, which its writer may not have finished."""

    def __len__(self) -> int:
        return len(self.data)


@dataclass(frozen=True)
class Rows:
    """Parsed records, and those that could not be parsed."""

    table: pa.Table
    positions: Callable[[], Array]
    """The line or record number of each row. Only rejects need it, so it is worked out on request."""
    left_out: list[tuple[int, str]] = field(default_factory=list)


class TextLayout(Protocol):
    """How one file's text falls into records and columns."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def start(self) -> int:
        """The offset of the first record."""

    @property
    def newline(self) -> bytes: ...

    def records_end(self, data: bytes) -> int:
        """The offset after the last record that is known to be whole."""

    def parse(self, block: Block, columns: Sequence[str]) -> Rows:
        """The named columns, as text."""


def cut_blocks(chunks: Iterable[bytes], layout: TextLayout, skip: int, source: str, line: int = 1) -> Iterator[Block]:
    """Blocks from the record that starts at offset `skip` to the end."""
    pending = b""
    for chunk in chunks:
        if skip:
            line += count_lines(chunk[:skip], layout.newline)
            chunk, skip = chunk[skip:], max(0, skip - len(chunk))
        last = chunk.rfind(layout.newline) + 1
        data = pending + memoryview(chunk)[:last]
        _refuse_long_lines(data, layout.newline, line, source)
        end = layout.records_end(data)
        data, pending = data[:end], data[end:] + chunk[last:]
        if data:
            yield Block(data, line)
            line += count_lines(data, layout.newline)
        _refuse_long_lines(pending, layout.newline, line, source)
        if len(pending) > 4 * MOST_RECORD_BYTES:
            raise UpwellError(f"{source}: the record on line {line:,} is over 1 MB long; is this a table?")
    # What is left is an unfinished line, perhaps after lines that a quote left open.
    end = pending.rfind(layout.newline) + 1
    if end:
        yield Block(pending[:end], line)
    if pending[end:]:
        yield Block(pending[end:], line + count_lines(pending[:end], layout.newline), complete=False)


def _refuse_long_lines(data: bytes, newline: bytes, first_line: int, source: str) -> None:
    start = 0
    while len(data) - start > MOST_RECORD_BYTES:
        end = data.rfind(newline, start, start + MOST_RECORD_BYTES + 1)
        if end < 0:
            line = first_line + count_lines(data[:start], newline)
            raise UpwellError(f"{source}: line {line:,} is over 1 MB long; is this a table?")
        start = end + 1


def count_lines(data: bytes, newline: bytes) -> int:
    text, step = np.frombuffer(data, np.uint8), 1 << 18  # small steps stay in the processor's cache
    return sum(int(np.count_nonzero(text[at : at + step] == newline[0])) for at in range(0, len(text), step))


def newline_of(sample: bytes) -> bytes:
    head = sample[: 1 << 16] if b"\n" in sample[: 1 << 16] else sample
    return b"\r" if head.count(b"\r") > 2 * head.count(b"\n") else b"\n"

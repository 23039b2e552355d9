"""A file or frame, opened as named columns whose rows come in pieces."""

import io
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from upwell.errors import UpwellError, choose
from upwell.files.blocks import Rows, TextLayout, cut_blocks
from upwell.files.delimited import Delimited
from upwell.files.jsonlines import JsonLines
from upwell.files.opening import decompressed_chunks, opened, utf8_chunks

Source = str | os.PathLike[str] | Any
"""A path, or a pandas, Polars or Arrow frame."""

_SAMPLE_BYTES = 1 << 20
_ROWS_IN_A_PIECE = 100_000


@dataclass(frozen=True)
class Piece:
    """Some rows, not yet parsed. Parsing is the slow part, and pieces can do it side by side."""

    read: Callable[[], Rows]
    size: int
    """Bytes of content."""
    progress: float
    """How much of its source has been read with this piece, from 0 to 1."""
    complete: bool = True


class Table(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> Sequence[str]: ...

    def content(self) -> Iterator[bytes]:
        """Bytes that identify the table, whatever its name or compression."""

    def pieces(
        self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len
    ) -> Iterator[Piece]:
        """The rows from content offset `skip` on. All of the content passes through `see`."""

    def without_header(self) -> "Table":
        """The same table, with what looked like a header taken as its first row."""


@dataclass(frozen=True)
class TextTable:
    path: Path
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
        size = self.path.stat().st_size
        with opened(self.path) as file:
            chunks = _seen(utf8_chunks(file, self.encoding), see)
            for block in cut_blocks(chunks, self.layout, max(skip, self.layout.start), self.name):
                done = 1.0 if file.closed else file.tell() / size
                yield Piece(partial(self.layout.parse, block, columns), len(block), done, block.complete)

    def without_header(self) -> "Table":
        if not isinstance(self.layout, Delimited):
            return self
        return replace(self, layout=replace(self.layout, start=0))


@dataclass(frozen=True)
class TypedTable:
    """Parquet, Excel and frames, which come with columns already apart."""

    name: str
    columns: Sequence[str]
    rows: int
    batches: Callable[[Sequence[str]], Iterator[pa.RecordBatch]]
    content: Callable[[], Iterator[bytes]]

    def pieces(
        self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len
    ) -> Iterator[Piece]:
        known_rows = 0
        for chunk in self.content():
            see(chunk)
            # Only a frame's content can extend another's, and it has a line for each row.
            known_rows, skip = known_rows + chunk.count(b"\n", 0, skip), max(0, skip - len(chunk))
        done = 0
        for batch in self.batches(columns):
            done += len(batch)
            if len(fresh := batch.slice(max(0, min(len(batch), known_rows - done + len(batch))))):
                numbers = partial(np.arange, done - len(fresh) + 1, done + 1)
                yield Piece(
                    partial(Rows, pa.Table.from_batches([fresh]), numbers), fresh.nbytes, done / self.rows
                )

    def without_header(self) -> "Table":
        return self


def open_table(
    source: Source, expected: Collection[str] = (), format: str | None = None, encoding: str | None = None
) -> Table:
    """Open a file by what it holds, not by its name. `expected` names help to find a header below titles."""
    if not isinstance(source, str | os.PathLike):
        return _frame_table(source, "The frame")
    path = Path(source)
    format = format or _format_of(path, encoding)
    return choose(FORMATS, format.lower(), "format")(path, expected, encoding)


def _format_of(path: Path, encoding: str | None) -> str:
    if path.exists() and not path.is_file() and not path.is_dir():
        raise UpwellError(f"{path} is a pipe or device; save it to a file first.")
    with opened(path) as file:
        magic = file.read(4)
    if magic == b"PK\x03\x04" and path.suffix.lower() in (".xlsx", ".xlsm", ".ods"):
        return "excel"
    with opened(path) as file:
        if next(decompressed_chunks(file, 4), b"") == b"PAR1":
            return "parquet"
    return "jsonl" if _sample(path, encoding).lstrip().startswith(b"{") else "csv"


def _sample(path: Path, encoding: str | None) -> bytes:
    with opened(path) as file:
        sample = b"".join(islice(utf8_chunks(file, encoding), 1))[:_SAMPLE_BYTES]
    if not sample.strip():
        raise UpwellError(f"{path} is empty; name a file with a header and rows.")
    if sample[:1024].count(b"\0") > 8:
        raise UpwellError(f"{path} is not text; Upwell reads {', '.join(FORMATS)}.")
    return sample


def _open_delimited(
    path: Path, expected: Collection[str], encoding: str | None, delimiter: str | None
) -> Table:
    return TextTable(path, Delimited.detect(_sample(path, encoding), expected, delimiter), encoding)


def _open_json_lines(path: Path, expected: Collection[str], encoding: str | None) -> Table:
    layout = JsonLines.detect(_sample(path, encoding))
    if not layout.names:
        raise UpwellError(f"{path} is not JSON Lines; write one whole JSON object on each line.")
    return TextTable(path, layout, encoding)


def _open_parquet(path: Path, expected: Collection[str], encoding: str | None) -> Table:
    def content() -> Iterator[bytes]:
        with opened(path) as file:
            yield from decompressed_chunks(file)

    def batches(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        try:
            yield from parquet.iter_batches(_ROWS_IN_A_PIECE, columns=columns, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise UpwellError(f"{path} is a damaged Parquet file ({error}).") from error

    with opened(path) as file:
        compressed = file.read(4) != b"PAR1"
    try:
        # Parquet is read from its end, which a compressed stream cannot do.
        parquet = pq.ParquetFile(pa.BufferReader(b"".join(content())) if compressed else path)
    except (pa.ArrowException, OSError) as error:
        raise UpwellError(f"{path} is cut short or is not Parquet; get a whole copy.") from error
    return TypedTable(str(path), parquet.schema_arrow.names, parquet.metadata.num_rows, batches, content)


def _open_excel(path: Path, expected: Collection[str], encoding: str | None) -> Table:
    import fastexcel

    try:
        return _frame_table(pl.read_excel(path, infer_schema_length=None), str(path))
    except (fastexcel.FastExcelError, pl.exceptions.NoDataError) as error:
        raise UpwellError(f"{path} is not a workbook with rows on its first sheet.") from error


def _frame_table(frame: Any, name: str) -> Table:
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise UpwellError(f"Expected a path or a pandas, Polars or Arrow frame, not {type(frame).__name__}.")
    try:
        table = frame.to_arrow() if isinstance(frame, pl.DataFrame) else pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise UpwellError(f"{name} cannot be read as a table ({error}).") from error

    def batches(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(table), _ROWS_IN_A_PIECE):
            yield from table.select(columns).slice(start, _ROWS_IN_A_PIECE).combine_chunks().to_batches()

    def content() -> Iterator[bytes]:
        # As JSON Lines, equal frames have equal content and a frame with more rows extends a shorter one.
        for batch in batches(table.column_names):
            text = io.BytesIO()
            pl.DataFrame(batch).with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson(text)
            yield text.getvalue()

    return TypedTable(name, table.column_names, len(table), batches, content)


def _seen(chunks: Iterator[bytes], see: Callable[[bytes], object]) -> Iterator[bytes]:
    for chunk in chunks:
        see(chunk)
        yield chunk


FORMATS: dict[str, Callable[[Path, Collection[str], str | None], Table]] = {
    "csv": partial(_open_delimited, delimiter=None),
    "tsv": partial(_open_delimited, delimiter="\t"),
    "jsonl": _open_json_lines,
    "parquet": _open_parquet,
    "excel": _open_excel,
}

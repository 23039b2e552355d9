"""Parquet files and frames, which come with their columns already apart."""

import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from upwell.errors import UpwellError
from upwell.files.blocks import Rows
from upwell.files.opening import File, check_fits, decompressed_chunks, held_whole, opened
from upwell.files.pieces import Piece, Table

_ROWS_IN_A_PIECE = 100_000


@dataclass(frozen=True)
class TypedTable:
    """Parquet, Excel and frames, which come with columns already apart."""

    name: str
    columns: Sequence[str]
    rows: int
    batches: Callable[[Sequence[str]], Iterator[pa.RecordBatch]]
    content: Callable[[], Iterator[bytes]]

    def pieces(self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len) -> Iterator[Piece]:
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
                yield Piece(partial(Rows, pa.Table.from_batches([fresh]), numbers), fresh.nbytes, done / self.rows)

    def without_header(self) -> "Table":
        return self


def open_parquet(file: File, expected: Collection[str], encoding: str | None) -> Table:
    def content() -> Iterator[bytes]:
        with opened(file) as stream:
            yield from decompressed_chunks(stream)

    def batches(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with _parquet_errors(file), opened(file) as stream:
            source = pa.BufferReader(held) if held else file.path or stream
            parquet = pq.ParquetFile(source, metadata=metadata, read_dictionary=_repetitive(metadata))
            for batch in parquet.iter_batches(_ROWS_IN_A_PIECE, columns=columns, use_threads=False):
                spelled = [_spelled_out(column, file) for column in batch.columns]
                yield pa.RecordBatch.from_arrays(spelled, batch.schema.names)

    with _parquet_errors(file), opened(file) as stream:
        # Parquet is read from its end, which a compressed stream cannot do.
        held = held_whole(file, content()) if stream.read(4) != b"PAR1" or file.packed else b""
        metadata = pq.read_metadata(pa.BufferReader(held) if held else file.path or stream)
        names = metadata.schema.to_arrow_schema().names
    for group in range(metadata.num_row_groups):
        check_fits(file, metadata.row_group(group).total_byte_size)
    return TypedTable(file.name, _distinct(names, file.name), metadata.num_rows, batches, content)


@contextmanager
def _parquet_errors(file: File) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise UpwellError(f"{file} is cut short, damaged or not Parquet; get a whole copy.") from error


def _repetitive(metadata: pq.FileMetaData) -> list[str]:
    """Columns of text that are stored once and referred to, so that a small file can spell out to any size."""
    groups = (metadata.row_group(group) for group in range(metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    texts = (chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page)
    small = {chunk.path_in_schema for chunk in texts if chunk.total_compressed_size < chunk.num_values}
    return [name for name in small if "." not in name]


def _spelled_out(column: pa.Array, file: File) -> pa.Array:
    column.validate(full=True)
    if not pa.types.is_dictionary(column.type):
        return column
    if column.type.value_type in (pa.string(), pa.large_string(), pa.binary()):
        import pyarrow.compute as pc

        check_fits(file, pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)
    return column.dictionary_decode()


def _distinct(names: Sequence[str], source: str) -> Sequence[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UpwellError(f"{source} has two columns named {repeated[0]!r}; rename one.")
    return names


def _to_arrow(frame: Any) -> pa.Table:
    if isinstance(frame, pl.DataFrame):
        return frame.to_arrow()
    if type(frame).__module__.startswith("pandas") and hasattr(frame, "select_dtypes"):
        from pandas.api.types import infer_dtype

        # pandas lets a column mix text with numbers, as queries read from a spreadsheet do.
        mixed = [
            name
            for name, cells in frame.items()
            if cells.dtype == object and infer_dtype(cells).startswith("mixed") and cells.map(type).eq(str).any()
        ]
        frame = frame.astype(dict.fromkeys(mixed, "string")).rename(columns=str)
        # Only pandas can read its periods and intervals.
        for name, cells in frame.items():
            if (kind := str(getattr(cells.dtype, "categories", cells).dtype)).startswith(("period", "interval")):
                is_time = kind == str(cells.dtype) and kind.startswith("period")
                frame[name] = cells.dt.start_time if is_time else cells.astype("string")
    return pa.table(frame)


def frame_table(frame: Any, name: str) -> Table:
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise UpwellError(f"Expected a path or a pandas, Polars or Arrow frame, not {type(frame).__name__}.")
    try:
        table = _to_arrow(frame)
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

    return TypedTable(name, _distinct(table.column_names, name), len(table), batches, content)

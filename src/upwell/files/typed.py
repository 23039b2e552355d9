"""Parquet files and frames, which come with their columns already apart."""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from upwell.errors import UpwellError
from upwell.files.blocks import Rows
from upwell.files.opening import File, decompressed_chunks, opened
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


def open_parquet(path: File, expected: Collection[str], encoding: str | None) -> Table:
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
        parquet = pq.ParquetFile(
            pa.BufferReader(b"".join(content())) if compressed or not path.path else path.path
        )
    except (pa.ArrowException, OSError) as error:
        raise UpwellError(f"{path} is cut short or is not Parquet; get a whole copy.") from error
    return TypedTable(str(path), parquet.schema_arrow.names, parquet.metadata.num_rows, batches, content)


def frame_table(frame: Any, name: str) -> Table:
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

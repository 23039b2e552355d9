"""Writes and reads the Parquet files that hold searches."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from upwell.arrays import is_sorted, run_starts, stable_order, to_arrow, to_numpy
from upwell.clock import DAY
from upwell.workspace.manifest import Part, PartDay
from upwell.workspace.store import SEARCHES, Store

BASIC_COLUMNS = ("time", "key", "user", "flags", "query")

_LEAST_GROUP_ROWS = 4096


def write_part(store: Store, searches: pa.Table, stray: bool = False) -> Part:
    """Store searches in time order, in row groups that end where days do."""
    times = to_numpy(searches["time"], np.int64)
    if not is_sorted(times):
        order = stable_order(times)
        searches, times = searches.combine_chunks().take(to_arrow(order)), times[order]
    starts = run_starts(times // DAY).tolist()
    days = [
        PartDay(int(times[a] // DAY), b - a, int(times[a]), int(times[b - 1])) for a, b in pairwise(starts)
    ]
    file = store.new_file(SEARCHES, ".parquet")
    schema = pa.schema(field.with_nullable(field.name not in BASIC_COLUMNS) for field in searches.schema)
    searches = pa.Table.from_arrays(searches.columns, schema=schema)
    # Hashes neither compress nor repeat, and dictionaries or statistics on them cost more than they save.
    with pq.ParquetWriter(
        store.root / file,
        schema,
        use_dictionary=[name for name in searches.column_names if name not in BASIC_COLUMNS],
        column_encoding={"time": "DELTA_BINARY_PACKED", "flags": "DELTA_BINARY_PACKED"},
        compression="none",
        write_statistics=False,
        write_page_checksum=True,
        write_batch_size=1 << 14,
    ) as writer:
        for start, end in _row_groups(starts):
            writer.write_table(searches.slice(start, end - start), row_group_size=end - start)
    return Part(file, days, stray)


def read_days(
    store: Store, parts: Sequence[Part], first_day: int, last_day: int, extra: Collection[str] = ()
) -> pl.DataFrame:
    """The stored rows of these days, in no order. `extra` columns are null where a part lacks them."""
    tables = [
        table for part in parts if (table := _read_part(store, part, first_day, last_day, extra)) is not None
    ]
    return pl.DataFrame(pa.concat_tables(tables, promote_options="default")).rechunk()


def stored_columns(store: Store, part: Part) -> list[str]:
    with store.reading(part.file) as path:
        return list(_metadata(path).schema.to_arrow_schema().names)


def _row_groups(day_starts: list[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for end in day_starts[1:]:
        if end - start >= _LEAST_GROUP_ROWS or end == day_starts[-1]:
            yield start, end
            start = end


def _read_part(
    store: Store, part: Part, first_day: int, last_day: int, extra: Collection[str]
) -> pa.Table | None:
    start = sum(day.rows for day in part.days if day.day < first_day)
    end = sum(day.rows for day in part.days if day.day <= last_day)
    if start == end:
        return None
    with store.reading(part.file) as path:
        metadata = _metadata(path)
        edges = [
            0,
            *accumulate(metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)),
        ]
        groups = [index for index, (a, b) in enumerate(pairwise(edges)) if a < end and b > start]
        with pq.ParquetFile(
            path, metadata=metadata, page_checksum_verification=True, pre_buffer=False, memory_map=True
        ) as file:
            columns = [*BASIC_COLUMNS, *(name for name in extra if name in file.schema_arrow.names)]
            table = file.read_row_groups(groups, columns, use_threads=False)
        if edges[-1] != part.rows:
            raise ValueError("the manifest counts other rows")
    return table.slice(start - edges[groups[0]], end - start)


@lru_cache(maxsize=512)
def _metadata(path: Path) -> pq.FileMetaData:
    """Files never change and names are never reused, so a footer can be kept."""
    return pq.read_metadata(path)

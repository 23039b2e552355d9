"""Writes and reads the Parquet files that hold searches."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from upwell.arrays import is_sorted, run_starts, to_arrow, to_numpy
from upwell.clock import DAY
from upwell.ordering import stable_order
from upwell.workspace.manifest import Part, PartDay
from upwell.workspace.store import SEARCHES, Store

BASIC_COLUMNS = ("time", "key", "user", "flags", "query")

_LEAST_GROUP_ROWS = 4096


def by_day(searches: pa.Table) -> pa.Table:
    """Rows in order of day. A block is best put in order by itself, while it is in the processor's cache."""
    days = to_numpy(searches["time"], np.int64) // DAY
    return searches if is_sorted(days) else searches.take(to_arrow(stable_order(days)))


def write_part(store: Store, blocks: Sequence[pa.Table], stray: bool = False) -> Part:
    """Store blocks of searches, each in order of day, in row groups that end where days do."""
    slices: dict[int, list[pa.Table]] = {}
    spans: dict[int, list[int]] = {}
    for block in blocks:
        times = to_numpy(block["time"], np.int64)
        starts = run_starts(times // DAY)
        firsts, lasts = np.minimum.reduceat(times, starts[:-1]), np.maximum.reduceat(times, starts[:-1])
        for (start, end), first, last in zip(pairwise(starts.tolist()), firsts.tolist(), lasts.tolist(), strict=True):
            slices.setdefault(first // DAY, []).append(block.slice(start, end - start))
            spans.setdefault(first // DAY, []).extend((first, last))
    days = [PartDay(day, sum(map(len, slices[day])), min(spans[day]), max(spans[day])) for day in sorted(slices)]
    searches = pa.concat_tables(piece for day in days for piece in slices[day.day])
    file = store.new_file(SEARCHES, ".parquet")
    schema = pa.schema(field.with_nullable(field.name not in BASIC_COLUMNS) for field in searches.schema)
    searches = pa.Table.from_arrays(searches.columns, schema=schema)
    # Hashes neither compress nor repeat, and dictionaries or statistics on them cost more than they save.
    with pq.ParquetWriter(
        store.root / file,
        schema,
        use_dictionary=[name for name in searches.column_names if name not in (*BASIC_COLUMNS, "link")],
        column_encoding={"time": "DELTA_BINARY_PACKED", "flags": "DELTA_BINARY_PACKED"},
        compression="none",
        write_statistics=False,
        write_page_checksum=True,
        write_batch_size=1 << 14,
    ) as writer:
        for start, end in _row_groups([0, *accumulate(day.rows for day in days)]):
            writer.write_table(searches.slice(start, end - start), row_group_size=end - start)
    return Part(file, days, stray, events="action" in schema.names and searches["action"].null_count < len(searches))


def read_days(
    store: Store, parts: Sequence[Part], first_day: int, last_day: int, extra: Collection[str] = ()
) -> pl.DataFrame:
    """The stored rows of these days, in no order. `extra` columns are null where a part lacks them."""
    tables = [table for part in parts if (table := _read_part(store, part, first_day, last_day, extra)) is not None]
    return pl.DataFrame(pa.concat_tables(tables, promote_options="default")).rechunk()


def read_part(store: Store, part: Part, extra: Collection[str] | None = None) -> pa.Table:
    """All of a part's rows: with all its columns, or the basic ones and `extra`."""
    extra = stored_columns(store, part)[len(BASIC_COLUMNS) :] if extra is None else extra
    return _read_part(store, part, part.days[0].day, part.days[-1].day, extra)


def merge_parts(store: Store, parts: Sequence[Part]) -> Part:
    """One part with the rows of several."""
    rows = pa.concat_tables((read_part(store, part) for part in parts), promote_options="default")
    return write_part(store, [by_day(rows)], parts[0].stray)


def stored_columns(store: Store, part: Part) -> list[str]:
    with store.reading(part.file) as path:
        return _footer(path).columns


def _row_groups(day_starts: list[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for end in day_starts[1:]:
        if end - start >= _LEAST_GROUP_ROWS or end == day_starts[-1]:
            yield start, end
            start = end


def _read_part(store: Store, part: Part, first_day: int, last_day: int, extra: Collection[str]) -> pa.Table | None:
    start = part.start + sum(day.rows for day in part.days if day.day < first_day)
    end = part.start + sum(day.rows for day in part.days if day.day <= last_day)
    if start == end:
        return None
    with store.reading(part.file) as path:
        metadata, edges, names = _footer(path)
        if edges[-1] < part.start + part.rows:
            raise ValueError("the manifest counts other rows")
        groups = range(bisect_right(edges, start) - 1, bisect_left(edges, end))
        with pa.OSFile(str(path)) as stream:
            file = pq.ParquetFile(stream, metadata=metadata, page_checksum_verification=True, pre_buffer=False)
            columns = [*BASIC_COLUMNS, *(name for name in extra if name in names)]
            table = file.read_row_groups(groups, columns, use_threads=False)
    return table.slice(start - edges[groups[0]], end - start)


class _Footer(NamedTuple):
    metadata: pq.FileMetaData
    edges: list[int]
    """The row at which each row group starts, and then the number of rows."""
    columns: list[str]


@lru_cache(maxsize=512)
def _footer(path: Path) -> _Footer:
    """Files never change and names are never reused, so a footer can be kept."""
    metadata = pq.read_metadata(path)
    edges = [0, *accumulate(metadata.row_group(index).num_rows for index in range(metadata.num_row_groups))]
    return _Footer(metadata, edges, metadata.schema.to_arrow_schema().names)

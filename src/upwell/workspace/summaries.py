"""The files that stand for compacted days: what grouping needs of them, and no single search or user."""

from collections.abc import Mapping, Sequence

import polars as pl
import pyarrow.parquet as pq

from upwell.workspace.manifest import Part, PartDay
from upwell.workspace.store import SEARCHES, Store

COLUMNS = {
    "totals": ("day", "key", "query", "first_time", "searches", "users", "people", "hours"),
    "clicks": ("day", "key", "document", "clicks"),
    "rewordings": ("day", "key", "next_key", "users"),
}


def write_summary(store: Store, days: Sequence[PartDay], tables: Mapping[str, pl.DataFrame]) -> Part:
    """The tables stand one below the other, told apart by a `table` column."""
    stacked = pl.concat(
        (tables[name].select(*columns, table=pl.lit(name)) for name, columns in COLUMNS.items()), how="diagonal"
    )
    file = store.new_file(SEARCHES, ".parquet")
    pq.write_table(
        stacked.to_arrow(), store.root / file, compression="zstd", use_dictionary=["table"], write_page_checksum=True
    )
    return Part(file, list(days))


def read_summary(store: Store, part: Part) -> dict[str, pl.DataFrame]:
    with store.reading(part.file) as path, pq.ParquetFile(path, page_checksum_verification=True) as file:
        stacked = pl.DataFrame(file.read())
    return {name: stacked.filter(table=name).select(columns) for name, columns in COLUMNS.items()}

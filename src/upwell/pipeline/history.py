"""Fills and asks a workspace's history."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
import pyarrow as pa

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.feedback import counted, note, progress, warn
from upwell.files.blocks import NOT_DATA
from upwell.files.columns import QUERY_NAMES, find_column, match_column
from upwell.files.sources import Piece, Source, Table, open_table
from upwell.logs.options import LogOptions
from upwell.logs.tabular import HEADER_NAMES, as_text
from upwell.novelty.history import DEFAULT_CAPACITY
from upwell.parallel import in_order
from upwell.pipeline.creation import open_or_create
from upwell.pipeline.ingest import listed
from upwell.pipeline.intake import MOST_REJECTED
from upwell.text.keys import EMPTY_KEY, key_queries
from upwell.workspace.history_files import draft_history, finish_history, open_history
from upwell.workspace.store import Store


def add_to_history(
    store: Store, sources: Sequence[Source], options: LogOptions, capacity: int | None, language: str | None
) -> pl.DataFrame:
    """Add the keys of the sources' queries. Returns one row that describes the history."""
    with store.writing():
        manifest = open_or_create(store, language=language)
        if manifest.history and capacity not in (None, manifest.history.capacity):
            note("The history keeps the capacity it was made with, and grows by itself past it.")
        tables = [_open(source, options) for source in listed(sources)]
        history = draft_history(store, manifest.history, DEFAULT_CAPACITY if capacity is None else capacity)
        before = len(history)
        for table, column in tables:
            for _, keys in _keyed(table, column, manifest.language, MOST_REJECTED):
                history.add_hashes(keys[keys != EMPTY_KEY])
        if len(history) > before or manifest.history is None:
            store.commit(replace(manifest, history=finish_history(history)))
    sizes = {"added": len(history) - before, "keys": len(history), "layers": len(history.layers)}
    return pl.DataFrame(
        [sizes | {"capacity": sum(layer.capacity for layer in history.layers), "bytes": history.nbytes}]
    )


def check_history(store: Store, source: Source, options: LogOptions) -> pl.DataFrame:
    """Whether the key of each query is in the history: one row for each input row, in order."""
    manifest = store.manifest()
    if manifest.history is None:
        raise UpwellError(
            f"{store.root} has no history; fill one with: upwell history add FILE -w {store.root}"
        )
    history = open_history(store, manifest.history)
    answers = [
        pl.DataFrame({"query": queries, "seen": history.contains_hashes(keys) & (keys != EMPTY_KEY)})
        for queries, keys in _keyed(*_open(source, options), manifest.language, most_rejected=0)
    ]
    return pl.concat([pl.DataFrame(schema={"query": pl.String, "seen": pl.Boolean}), *answers])


def _open(source: Source, options: LogOptions) -> tuple[Table, str]:
    table = open_table(
        source, [*HEADER_NAMES, options.query_column or "query"], options.format, options.encoding
    )
    if (
        len(table.columns) == 1
        and options.query_column is None
        and not match_column(table.columns, QUERY_NAMES)
    ):
        bare = table.without_header()
        return bare, bare.columns[0]
    return table, find_column(
        table.columns, QUERY_NAMES, options.query_column, role="query", source=table.name
    )


def _keyed(
    table: Table, column: str, language: str, most_rejected: float
) -> Iterator[tuple[pa.Array, Array]]:
    def key(piece: Piece) -> tuple[pa.Array, Array, list[tuple[int, str]], float]:
        rows = piece.read()
        queries = as_text(rows.table[column])
        rejects = [entry for entry in rows.left_out if entry[1] != NOT_DATA]
        return queries, key_queries(queries, language).fingerprints, rejects, piece.progress

    rows, rejected, first, done = 0, 0, "", 0.0
    with progress(f"Reading {Path(table.name).name}", 1) as advance:
        for queries, keys, rejects, share in in_order(key, table.pieces([column])):
            rows, rejected = rows + len(keys) + len(rejects), rejected + len(rejects)
            first = first or next((f"line {line:,}: {reason}" for line, reason in rejects), "")
            advance(share - done)
            done = share
            yield queries, keys
    if rejected > most_rejected * rows:
        raise UpwellError(f"{table.name} has {counted(rejected, 'bad row')} ({first}); mend the file.")
    if rejected:
        warn(f"Rejected {counted(rejected, 'row')} of {table.name} ({first}).")

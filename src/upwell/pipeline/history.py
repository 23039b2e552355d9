"""Fills and asks a workspace's history."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, to_arrow, to_numpy
from upwell.errors import UpwellError
from upwell.feedback import counted, note, progress, warn
from upwell.files.blocks import NOT_DATA, Rows
from upwell.files.columns import QUERY_NAMES, find_column
from upwell.files.sources import Piece, Source, Table
from upwell.logs.formats.access import has_urls
from upwell.logs.formats.reading import Log, NotALogError
from upwell.logs.formats.recognition import open_each, open_log, read_log
from upwell.logs.formats.table import find_field
from upwell.logs.options import LogOptions
from upwell.logs.searches import Flag
from upwell.logs.tabular import as_text
from upwell.novelty.history import DEFAULT_CAPACITY
from upwell.parallel import spread
from upwell.pipeline.creation import open_or_create
from upwell.pipeline.intake import MOST_REJECTED
from upwell.text.keys import EMPTY_KEY, key_queries
from upwell.workspace.history_files import draft_history, finish_history, open_history
from upwell.workspace.store import Store

_NO_SEARCH = np.uint16(Flag.EVENT | Flag.CRAWLER | Flag.SUGGESTION | Flag.SHARD)


def add_to_history(
    store: Store, sources: Sequence[Source], options: LogOptions, capacity: int | None, language: str | None
) -> pl.DataFrame:
    """Add the keys of the sources' queries. Returns one row that describes the history."""
    with store.writing():
        manifest = open_or_create(store, language=language)
        if manifest.history and capacity not in (None, manifest.history.capacity):
            note("The history keeps the capacity it was made with, and grows by itself past it.")
        opened = open_each(sources, options, _open)
        history = draft_history(store, manifest.history, DEFAULT_CAPACITY if capacity is None else capacity)
        before = len(history)
        for _, queries in opened:
            for _, keys in _keyed(queries, manifest.language, checking=False):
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
        raise UpwellError(f"{store.root} has no history; fill one with: upwell history add FILE -w {store.root}")
    history = open_history(store, manifest.history)
    answers = [
        pl.DataFrame({"query": queries, "seen": history.contains_hashes(keys) & (keys != EMPTY_KEY)})
        for _, opened in open_each([source], options, _open)
        for queries, keys in _keyed(opened, manifest.language, checking=True)
    ]
    return pl.concat([pl.DataFrame(schema={"query": pl.String, "seen": pl.Boolean}), *answers])


class _Queries(NamedTuple):
    table: Table
    columns: Sequence[str]
    log: Log | None = None
    """Needed where queries are not simply a column."""


def _queries(rows: Rows, columns: Sequence[str], log: Log | None) -> tuple[pa.Array, list[tuple[int, str]]]:
    if log is None:
        return as_text(rows.table[columns[0]]), rows.left_out
    searches, left_out, _ = log.parse(rows)
    if "flags" in searches.column_names:
        searches = searches.filter(to_arrow(to_numpy(searches["flags"], np.uint16) & _NO_SEARCH == 0))
    return as_text(searches["query"]), left_out


def _open(source: Source, options: LogOptions) -> _Queries:
    table, name = open_log(source, options)
    column = find_field(table.columns, QUERY_NAMES)
    if name or options.query_param or (has_urls(table) and not (options.query_column or column)):
        # A report's rows need no dates here.
        reading = read_log(source, replace(options, date=options.date or "2000-01-01"))
        return _Queries(reading.table, reading.log.columns, reading.log)
    if len(table.columns) == 1 and options.query_column is None and column is None:
        bare = table.without_header()
        return _Queries(bare, bare.columns[:1])
    chosen = options.query_column or column
    try:
        return _Queries(table, [find_column(table.columns, (), chosen, role="query", source=table.name)])
    except UpwellError as error:
        raise NotALogError(str(error)) from error


def _key(
    columns: Sequence[str], log: Log | None, language: str, with_queries: bool, piece: Piece
) -> tuple[pa.Array | None, Array, list[tuple[int, str]], float]:
    queries, left_out = _queries(piece.read(), columns, log)
    rejects = [entry for entry in left_out if entry[1] != NOT_DATA]
    return (queries if with_queries else None, key_queries(queries, language).fingerprints, rejects, piece.progress)


def _keyed(source: _Queries, language: str, checking: bool) -> Iterator[tuple[pa.Array | None, Array]]:
    """Checking needs every row, and the queries as well as their keys."""
    key = partial(_key, source.columns, source.log, language, checking)
    table = source.table
    rows, rejected, first, done = 0, 0, "", 0.0
    with progress(f"Reading {Path(table.name).name}", 1) as advance:
        for queries, keys, rejects, share in spread(key, table.pieces(source.columns)):
            rows, rejected = rows + len(keys) + len(rejects), rejected + len(rejects)
            first = first or next((f"line {line:,}: {reason}" for line, reason in rejects), "")
            advance(share - done)
            done = share
            yield queries, keys
    if rejected > (0 if checking else MOST_REJECTED * rows):
        raise UpwellError(f"{table.name} has {counted(rejected, 'bad row')} ({first}); mend the file.")
    if rejected:
        warn(f"Rejected {counted(rejected, 'row')} of {table.name} ({first}).")

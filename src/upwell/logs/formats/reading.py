"""What every format of log provides, and the steps that several share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, to_arrow
from upwell.errors import UpwellError
from upwell.files.blocks import Rows
from upwell.files.jsonlines import JsonLines
from upwell.files.sources import Table
from upwell.files.typed import TypedTable
from upwell.logs.lists import IDS
from upwell.logs.options import LogOptions
from upwell.logs.rules import NOT_SEARCH
from upwell.logs.searches import MOST_QUERY_BYTES, Flag, Parsed
from upwell.logs.tabular import as_text
from upwell.logs.times import parse_times

NO_IDS = pl.lit([], IDS)
NO_TEXT = pl.lit(None, pl.String)

_TEXT_TYPES = (pa.string(), pa.large_string())


class NotALogError(UpwellError):
    """The file holds no queries. In a folder or an archive, that is no mistake."""


class Log(Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """Those that `parse` needs."""

    def parse(self, rows: Rows) -> Parsed: ...


@dataclass(frozen=True)
class Reading:
    """A source, and how its rows become searches."""

    table: Table
    log: Log
    format: str
    roles: Mapping[str, str]
    """Where each fact about a search is found, in words for the user."""
    found: Mapping[str, str] = field(default_factory=dict)
    """Options that were worked out from the rows, and must not change when more are added."""
    days: range | None = None
    """The days that a report sums up in each row."""


def flag(bit: Flag, condition: pl.Expr) -> pl.Expr:
    return condition.fill_null(False).cast(pl.UInt16) * pl.lit(int(bit), pl.UInt16)


def whole_number(text: pl.Expr) -> pl.Expr:
    number = text.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    return pl.when(number >= 0).then(number)


def is_json(table: Table) -> bool:
    return isinstance(getattr(table, "layout", None), JsonLines)


def readable(table: Table, names: Sequence[str]) -> list[str]:
    """Those of the fields that the table may have. In JSON, any can turn up late."""
    return [name for name in dict.fromkeys(names) if is_json(table) or name in table.columns]


def first_rows(table: Table, columns: Sequence[str]) -> pa.Table | None:
    if isinstance(table, TypedTable):
        # Its pieces would first pass over all of its content.
        return next((pa.Table.from_batches([batch]) for batch in table.batches(columns)), None)
    return next((piece.read().table for piece in table.pieces(columns)), None)


def text_cells(rows: Rows, names: Sequence[str]) -> pl.DataFrame:
    """The named columns as text, null where they are blank or absent, and each `row`'s number from 0."""
    table = rows.table
    filled = [name for name in dict.fromkeys(names) if has_values(table, name)]
    texts = {name: table[name] if table[name].type in _TEXT_TYPES else as_text(table[name]) for name in filled}
    return pl.DataFrame({"row": np.arange(len(table))} | texts).with_columns(
        (pl.when(pl.col(name) != "").then(name) if name in texts else NO_TEXT).alias(name)
        for name in dict.fromkeys(names)
    )


def has_values(table: pa.Table, name: str) -> bool:
    return name in table.column_names and table[name].null_count < len(table)


def rows_where(rows: Rows, wanted: Array) -> Rows:
    if wanted.all():
        return rows
    return Rows(rows.table.filter(to_arrow(wanted)), lambda: rows.positions()[wanted], rows.left_out)


def finish(found: pl.DataFrame, rows: Rows, options: LogOptions, **set_aside: int) -> Parsed:
    """Read the `time` of what was found at each `row`. The rows in which nothing was found are set aside."""
    times = parse_times(pa.chunked_array([found["time"].to_arrow()]), options.timezone, bool(options.day_first))
    searches = found.drop("row").with_columns(
        pl.col("^user$", "^link$").fill_null(""),
        pl.col("query").fill_null("").str.strip_chars(" \t\r\n"),
        time=times.microseconds,
        coarse=times.coarse,
    )
    set_aside[NOT_SEARCH] = len(rows.table) - len(found) - sum(set_aside.values())
    faulty = ~times.valid | (searches["query"].str.len_bytes() > MOST_QUERY_BYTES).to_numpy()
    if not faulty.any():
        return Parsed(searches.to_arrow(), rows.left_out, set_aside)
    lines = rows.positions()[found["row"].to_numpy()[faulty]]
    reasons = np.where(times.valid[faulty], "the query is too long", "the time cannot be read")
    left_out = [*rows.left_out, *zip(lines.tolist(), reasons.tolist(), strict=True)]
    return Parsed(searches.filter(~faulty).to_arrow(), sorted(left_out), set_aside)

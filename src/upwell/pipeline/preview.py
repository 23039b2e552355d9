"""Shows how a log would be read, without storing anything."""

import secrets
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from upwell.files.blocks import NOT_DATA
from upwell.files.sources import Source
from upwell.logs.events import EVENT_DAYS, with_events
from upwell.logs.formats.reading import Reading
from upwell.logs.formats.recognition import FORMATS, read_logs
from upwell.logs.noise import clean
from upwell.logs.options import LogOptions
from upwell.logs.searches import Encoder
from upwell.pipeline.intake import stray_times
from upwell.text.words import check_language

MOST_BYTES = 32 << 20

_FIRST_SEARCHES = 10
_COUNTS = pl.List(pl.Struct({"reason": pl.String, "rows": pl.Int64}))
_SEARCH: dict[str, Any] = {
    "time": pl.Int64,
    "query": pl.String,
    "count": pl.Int64,
    "results": pl.Int64,
    "clicks": pl.List(pl.String),
}
_SCHEMA: dict[str, Any] = {
    "source": pl.String,
    "format": pl.String,
    "description": pl.String,
    "columns": pl.List(pl.Struct({"role": pl.String, "column": pl.String})),
    "whole": pl.Boolean,
    "rows": pl.Int64,
    "searches": pl.Int64,
    "users": pl.Int64,
    "first_time": pl.Int64,
    "last_time": pl.Int64,
    "set_aside": _COUNTS,
    "rejected": pl.List(pl.Struct({"reason": pl.String, "rows": pl.Int64, "first_line": pl.Int64})),
    "first_searches": pl.List(pl.Struct(_SEARCH)),
}


def preview(sources: Sequence[Source], options: LogOptions, language: str | None = None) -> pl.DataFrame:
    """A row for each log. Of a large one only the start is read, and `whole` is false."""
    encoder = Encoder(check_language(language or "english"), secrets.token_bytes(16))
    table = pl.DataFrame([_describe(reading, encoder) for _, reading in read_logs(sources, options)], _SCHEMA)
    moment = pl.field("time").cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(options.timezone or "UTC")
    return table.with_columns(pl.col("first_searches").list.eval(pl.element().struct.with_fields(moment)))


def _describe(reading: Reading, encoder: Encoder) -> dict[str, object]:
    blocks, left_out, set_aside, size, whole = [], [], Counter[str](), 0, True
    for piece in reading.table.pieces(reading.log.columns):
        if size >= MOST_BYTES:
            whole = False
            break
        parsed = reading.log.parse(piece.read())
        blocks += [encoder.encode(parsed.searches)] if len(parsed.searches) else []
        left_out += parsed.left_out
        set_aside.update(parsed.set_aside)
        size += piece.size
    rejects = pl.DataFrame(left_out, {"line": pl.Int64, "reason": pl.String}, orient="row")
    rejects = rejects.filter(pl.col("reason") != NOT_DATA)
    set_aside["not-data"] += len(left_out) - len(rejects)
    searches = _searches(blocks, set_aside)
    return {
        "source": reading.table.name,
        "format": reading.format,
        "description": FORMATS[reading.format].title,
        "columns": [{"role": role, "column": column} for role, column in reading.roles.items()],
        "whole": whole,
        "rows": len(searches) + set_aside.total() + len(rejects),
        "searches": searches["count"].sum(),
        "users": searches["user"].filter(searches["user"] != 0).n_unique() or None,
        "first_time": searches["time"].min(),
        "last_time": searches["time"].max(),
        "set_aside": [{"reason": reason, "rows": rows} for reason, rows in (+set_aside).most_common()],
        "rejected": rejects.group_by("reason", maintain_order=True)
        .agg(rows=pl.len(), first_line=pl.col("line").min())
        .to_dicts(),
        "first_searches": searches.head(_FIRST_SEARCHES).select(*_SEARCH).to_dicts(),
    }


def _searches(blocks: Sequence[pa.Table], set_aside: Counter[str]) -> pl.DataFrame:
    searches = pl.DataFrame(schema=_SEARCH | {"user": pl.UInt64})
    if blocks:
        rows = pl.DataFrame(pa.concat_tables(blocks)).rechunk()
        stray = stray_times(rows["time"].to_numpy(), time.time_ns() // 1000)
        cleaned = clean(with_events(rows.filter(~stray), days=EVENT_DAYS))
        set_aside.update(cleaned.set_aside + Counter({"stray-time": int(stray.sum())}))
        searches = pl.concat([searches, cleaned.searches], how="diagonal")
    return searches.with_columns(pl.col("count").fill_null(1))

"""Google Analytics 4, as BigQuery exports it: nested as JSON or Parquet, or flattened by a query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from upwell.files.blocks import Rows
from upwell.files.columns import match_column
from upwell.files.jsonlines import typed_json
from upwell.files.sources import Table
from upwell.logs.formats.reading import Reading, finish, flag, readable, rows_where, text_cells, whole_number
from upwell.logs.formats.signs import later_page
from upwell.logs.options import LogOptions
from upwell.logs.rules import NOT_SEARCH
from upwell.logs.searches import SEGMENT, Flag, Parsed

_AUTOMATIC, _HAND_SENT = "view_search_results", "search"
_PARAMETERS = "event_params"
_SLOTS = ("string_value", "int_value", "float_value", "double_value")
_SHAPE = [{"key": "VARCHAR", "value": dict.fromkeys(_SLOTS, "VARCHAR")}]
_FIELDS = {
    "name": ("event_name",),
    "time": ("event_timestamp", "event_date"),
    "day": ("event_date",),
    "user": ("user_pseudo_id", "user_id"),
    "origin": ("stream_id",),
    SEGMENT + "country": ("geo.country", "country"),
    SEGMENT + "device": ("device.category", "device_category"),
    SEGMENT + "platform": ("platform",),
}
_KEYS = {
    "query": ("search_term",),
    "results": ("search_results", "result_count", "results_count", "search_results_count"),
    "location": ("page_location",),
}


def fits(table: Table) -> bool:
    names = set(table.columns)
    if _PARAMETERS in names:
        return "event_name" in names
    flat = {"event_name", "event_timestamp", "search_term"} <= names
    return flat and match_column(table.columns, ["count", "searches", "event count"]) is None


def read(table: Table, options: LogOptions) -> Reading:
    named = {"time": options.time_column, "user": options.user_column}
    fields = _FIELDS | {role: (name,) for role, name in named.items() if name}
    keys = _KEYS | ({"query": (name,)} if (name := options.query_param or options.query_column) else {})
    sources = [[_PARAMETERS]] if _PARAMETERS in table.columns else keys.values()
    columns = readable(table, [name for names in (*fields.values(), *sources) for name in names])
    roles = {"query": keys["query"][0]} | {role: fields[role][0] for role in named}
    return Reading(table, Ga4Log(columns, fields, keys, options), "ga4", roles)


@dataclass(frozen=True)
class Ga4Log:
    columns: Sequence[str]
    fields: Mapping[str, Sequence[str]]
    keys: Mapping[str, Sequence[str]]
    """The event's parameters that hold each fact."""
    options: LogOptions

    def parse(self, everything: Rows) -> Parsed:
        names = text_cells(everything, ["event_name"])["event_name"]
        rows = rows_where(everything, names.is_in([_AUTOMATIC, _HAND_SENT]).fill_null(False).to_numpy())
        keys = [key for keys in self.keys.values() for key in keys]
        cells = text_cells(rows, [*(name for names in self.fields.values() for name in names), *keys])
        if _PARAMETERS in self.columns and len(cells):
            cells = cells.with_columns(_parameters(rows.table[_PARAMETERS], keys))
        facts = cells.select(
            "row", *(pl.coalesce(names).alias(role) for role, names in {**self.fields, **self.keys}.items())
        )
        found = facts.with_columns(
            day=pl.col("day").str.to_date("%Y%m%d", strict=False).cast(pl.Int64),
            results=whole_number(pl.col("results")),
            flags=flag(Flag.ECHO, pl.col("name") == _HAND_SENT) | flag(Flag.PAGING, later_page(pl.col("location"))),
        )
        parsed = finish(found.drop("name", "location"), rows, self.options)
        return parsed._replace(set_aside={NOT_SEARCH: len(everything.table) - len(rows.table)})


def _parameters(column: pa.ChunkedArray, keys: Sequence[str]) -> list[pl.Series]:
    """The value of each key in each row, from whichever slot has it."""
    lists = pl.Series("entry", column)
    if not isinstance(lists.dtype, pl.List):
        lists = pl.Series("entry", typed_json(lists.cast(pl.String).to_arrow(), _SHAPE))
    entries = lists.to_frame().with_row_index().explode("entry").unnest("entry").filter(pl.col("key").is_in(keys))
    slots = [slot for slot in _SLOTS if slot in entries["value"].struct.fields]
    entries = entries.with_columns(value=pl.coalesce(pl.col("value").struct.field(*slots).cast(pl.String)))
    blank = pl.Series(dtype=pl.String).extend_constant(None, len(lists))
    chosen = {key: entries.filter(key=key) for key in keys}
    return [blank.clone().scatter(rows["index"], rows["value"]).alias(key) for key, rows in chosen.items()]

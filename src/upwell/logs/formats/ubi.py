"""User Behavior Insights: query records, and events that refer to them by `query_id`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from upwell.files.blocks import Rows
from upwell.files.sources import Table
from upwell.logs.formats.reading import (
    NO_IDS,
    NO_TEXT,
    Reading,
    finish,
    flag,
    has_values,
    is_json,
    readable,
    text_cells,
    whole_number,
)
from upwell.logs.formats.signs import from_crawler
from upwell.logs.lists import IDS, id_lists
from upwell.logs.options import LogOptions
from upwell.logs.searches import SEGMENT, Action, Flag, Parsed

_HITS = ("query_response_hit_ids", "query_response_object_ids")
_FIELDS = {
    "time": ("timestamp", "@timestamp"),
    "query": ("user_query",),
    "user": ("client_id", "user_id"),
    "link": ("query_id",),
    "name": ("action_name",),
    "message": ("message",),
    "document": ("event_attributes.object.object_id",),
    "rank": ("event_attributes.position.ordinal", "event_attributes.position.ordinal.index"),
    "results": ("query_attributes.total_hits", "query_attributes.result_count", "event_attributes.result_count"),
    "page": ("query_attributes.page",),
    "offset": ("query_attributes.from", "query_attributes.offset"),
    "agent": ("query_attributes.user_agent", "event_attributes.browser"),
    SEGMENT + "application": ("application",),
}
_ACTIONS = {
    "impression": Action.IMPRESSION,
    **dict.fromkeys(["click", "click_through", "item_click", "product_click", "result_click"], Action.CLICK),
    **dict.fromkeys(["add_to_cart", "addtocart", "add_to_basket"], Action.CART),
    "purchase": Action.PURCHASE,
}
_SEARCH_EVENTS = ["search", "on_search"]


def fits(table: Table) -> bool:
    names = set(table.columns)
    if "action_name" in names:
        return not names.isdisjoint(["query_id", "client_id", "user_query"]) and "timestamp" in names
    marked = not names.isdisjoint(_HITS) or (is_json(table) and "query_id" in names)
    return marked and {"user_query", "timestamp"} <= names


def read(table: Table, options: LogOptions) -> Reading:
    named = {"time": options.time_column, "query": options.query_column, "user": options.user_column}
    fields = _FIELDS | {role: (name,) for role, name in named.items() if name}
    columns = readable(table, [*(name for names in fields.values() for name in names), *_HITS])
    roles = {role: fields[role][0] for role in named} | {"shown": _HITS[0], "events": "action_name"}
    return Reading(table, UbiLog(columns, fields, options), "ubi", roles)


@dataclass(frozen=True)
class UbiLog:
    columns: Sequence[str]
    fields: Mapping[str, Sequence[str]]
    options: LogOptions

    def parse(self, rows: Rows) -> Parsed:
        cells = text_cells(rows, [name for names in self.fields.values() for name in names])
        hits = [id_lists(rows.table[name]) for name in _HITS if has_values(rows.table, name)]
        facts = cells.select(
            "row",
            *(pl.coalesce(names).alias(role) for role, names in self.fields.items()),
            shown=pl.coalesce(*hits, pl.lit(None, IDS)),
        )
        name = pl.col("name").str.to_lowercase().str.replace_all("-", "_", literal=True)
        facts = facts.with_columns(
            action=name.replace_strict(_ACTIONS, default=None, return_dtype=pl.UInt8),
            echo=name.is_in(_SEARCH_EVENTS).fill_null(False),
            crawler=from_crawler(facts["agent"]),
        )
        event = pl.col("action").is_not_null()
        joinable = event & pl.col("link").is_not_null() & pl.col("document").is_not_null()
        record = pl.col("name").is_null() & pl.any_horizontal(pl.col("query", "link", "time").is_not_null())
        paging = (whole_number(pl.col("page")) > 1) | (whole_number(pl.col("offset")) > 0)
        found = facts.filter(record | joinable | pl.col("echo")).select(
            "row",
            "time",
            "user",
            "link",
            "action",
            SEGMENT + "application",
            query=pl.when(event).then(NO_TEXT).when("echo").then(pl.coalesce("query", "message")).otherwise("query"),
            flags=flag(Flag.EVENT, event)
            | flag(Flag.ECHO, pl.col("echo"))
            | flag(Flag.PAGING, paging)
            | flag(Flag.CRAWLER, pl.col("crawler")),
            document=pl.when(event).then("document"),
            # Before version 1.3 an ordinal is an object, {"index": 3}.
            rank=whole_number(pl.col("rank").str.strip_prefix('{"index":').str.strip_suffix("}")),
            results=pl.coalesce(whole_number(pl.col("results")), pl.col("shown").list.len().cast(pl.Int64)),
            shown="shown",
            **dict.fromkeys(["clicks", "carts", "purchases"], NO_IDS),
        )
        return finish(found, rows, self.options)

"""Logs that are tables, with a column for each fact about a search."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from upwell.arrays import Array, string_buffers, to_arrow, whole
from upwell.errors import UpwellError
from upwell.files.blocks import NOT_DATA, Rows
from upwell.files.columns import QUERY_NAMES, find_column, find_optional_column, match_column
from upwell.files.numbers import parse_numbers
from upwell.files.sources import Table
from upwell.logs.dates import possible_orders
from upwell.logs.lists import holds_counts, holds_lists, id_lists
from upwell.logs.options import LogOptions
from upwell.logs.searches import MOST_QUERY_BYTES, SEGMENT, Parsed
from upwell.logs.times import date_texts, parse_times

TIME_NAMES = (
    "query time", "search time", "searched at", "search timestamp", "query timestamp", "timestamp", "datetime",
    "event time", "event timestamp", "time", "ts", "created at", "logged at", "occurred at", "request time",
    "search date", "query date", "date", "data date", "event date", "day", "week", "month", "created", "datum",
)  # fmt: skip
USER_NAMES = (
    "user", "user id", "uid", "client id", "visitor id", "visitor", "user pseudo id", "anon id", "anonymous id",
    "customer id", "user token", "username", "device id", "cookie", "cookie id", "session id", "session",
    "ip", "ip address", "client ip", "remote addr",
)  # fmt: skip
_COUNT_NAMES = (
    "count", "searches", "search count", "query count", "total searches", "num searches", "impressions", "impr",
    "frequency", "freq", "volume", "search volume", "anzahl",
)  # fmt: skip
_CLICK_NAMES = (
    "clicked", "click", "clicked id", "clicked doc", "clicked document", "clicked sku", "clicked product",
    "clicked item", "clicked url", "click url", "sku", "product id", "item id", "doc id", "document id",
)  # fmt: skip
_RESULTS_NAMES = (
    "results", "result count", "results count", "num results", "n results", "total results", "hits", "num hits",
    "nb hits", "total hits", "num found",
)  # fmt: skip
_CLICK_COUNT_NAMES = ("clicks", "click count", "num clicks", "n clicks")
_LIST_NAMES = {
    "shown": ("shown", "shown ids", "shown docs", "shown documents", "result ids", "hit ids", "displayed"),
    "carts": ("carts", "cart", "carted", "added to cart", "add to cart"),
    "purchases": ("purchases", "purchase", "purchased", "bought"),
}
_SEGMENT_NAMES = (
    "segment", "country", "region", "state", "market", "locale", "language", "shop", "store", "site", "device",
    "platform", "channel", "application",
)  # fmt: skip
HEADER_NAMES = (*QUERY_NAMES, *TIME_NAMES, *USER_NAMES, *_COUNT_NAMES)

_NO_COLUMN = "none"
_TOTAL = re.compile(r"\s*(?:#|(?:grand )?totals?\b|sum\b|summe\b|gesamt)", re.IGNORECASE)


@dataclass(frozen=True)
class TabularLog:
    roles: Mapping[str, str]
    """The column that holds each fact."""
    timezone: str | None
    day_first: bool

    @classmethod
    def prepare(cls, table: Table, options: LogOptions) -> "TabularLog":
        roles = _find_roles(table, options)
        day_first = _settle_date_order(table, roles) if options.day_first is None else options.day_first
        return cls(roles, options.timezone, day_first)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.roles.values()))

    def parse(self, rows: Rows) -> Parsed:
        cells = {role: rows.table[name] for role, name in self.roles.items()}
        written_times = _written_times(cells.pop("time"), cells.pop("date", None))
        times = parse_times(written_times, self.timezone, self.day_first)
        columns = {"time": to_arrow(times.microseconds), "coarse": to_arrow(times.coarse)}
        columns |= {
            role: _CONVERTERS.get(role, as_text)(column) for role, column in cells.items() if role != "click"
        }
        if "click" in cells:
            columns["clicks"] = _as_lists(cells["click"])

        faults = {"the time cannot be read": ~times.valid}
        faults["the query is too long"] = np.diff(string_buffers(columns["query"])[1]) > MOST_QUERY_BYTES
        if "count" in columns:
            faults["the count is not a whole number from 0 up"] = (
                pl.Series(columns["count"]).is_null().to_numpy()
            )
        faulty = np.logical_or.reduce(list(faults.values()))
        if not faulty.any():
            return Parsed(pa.table(columns), rows.left_out)
        left_out = self._explain(rows, written_times, columns["query"], faults, faulty)
        return Parsed(pa.table(columns).filter(to_arrow(~faulty)), sorted(rows.left_out + left_out))

    def _explain(
        self, rows: Rows, times: pa.ChunkedArray, queries: pa.Array, faults: dict[str, Array], faulty: Array
    ) -> list[tuple[int, str]]:
        reasons = np.select(list(faults.values()), list(faults), "")[faulty]
        mask = to_arrow(faulty)
        cells = zip(as_text(times.filter(mask)).to_pylist(), queries.filter(mask).to_pylist(), strict=True)
        return [
            (int(position), NOT_DATA if self._is_not_data(time or "", query or "") else str(reason))
            for position, reason, (time, query) in zip(rows.positions()[faulty], reasons, cells, strict=True)
        ]

    def _is_not_data(self, time: str, query: str) -> bool:
        """A blank row, a total, or the header again where files were joined."""
        header = query.lstrip("\ufeff") == self.roles["query"]
        return header or bool(_TOTAL.match(time)) or (not time and (not query or bool(_TOTAL.match(query))))


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column as strings without spaces around them."""
    if pa.types.is_floating(column.type):
        # pandas keeps whole numbers as floats when some are missing.
        numbers = pl.Series(column).fill_nan(None)
        column = (numbers.cast(pl.Int64, strict=False) if (numbers % 1 == 0).all() else numbers).to_arrow()
    try:
        texts = whole(column.cast(pa.large_string()))
    except pa.ArrowException as error:
        raise UpwellError(f"A column of type {column.type} cannot be read as text.") from error
    data, offsets = string_buffers(texts)
    padded = (
        len(data) and min(data.take(at, mode="clip").min() for at in (offsets[:-1], offsets[1:] - 1)) <= 32
    )
    return pc.ascii_trim_whitespace(texts) if padded else texts


def _as_counts(column: pa.ChunkedArray) -> pa.Array:
    numbers = parse_numbers(pl.Series(column), whole=True)
    sound = ((numbers % 1 == 0) & numbers.is_between(0, 1e12)).fill_null(False)
    return numbers.cast(pl.Int64, strict=False).set(~sound, None).to_arrow()


def _as_lists(column: pa.ChunkedArray) -> pa.Array:
    cells = pl.Series(column)
    if holds_lists(column):
        return id_lists(cells).fill_null([]).to_arrow()
    texts = pl.Series(as_text(column)).replace("", None)
    return pl.select(pl.concat_list(texts).list.drop_nulls()).to_series().to_arrow()


_CONVERTERS = {"count": _as_counts, "results": _as_counts, "click_count": _as_counts}
_CONVERTERS["shown"] = lambda column: id_lists(column).to_arrow()
_CONVERTERS["carts"] = _CONVERTERS["purchases"] = lambda column: id_lists(column).fill_null([]).to_arrow()


def _written_times(times: pa.ChunkedArray, dates: pa.ChunkedArray | None) -> pa.ChunkedArray:
    if dates is None:
        return times
    clock = pl.Series(as_text(times))
    dated = (pl.Series(as_text(dates)).str.strip_suffix(" 00:00:00.000000") + " " + clock).str.strip_chars()
    return pa.chunked_array(
        [dated.zip_with(clock.str.contains(r"^(?:\d\d?:|$)").fill_null(True), clock).to_arrow()]
    )


def _find_roles(table: Table, options: LogOptions) -> dict[str, str]:
    names = table.columns
    roles = {"query": find_column(names, QUERY_NAMES, options.query_column, role="query", source=table.name)}
    roles["time"] = find_column(
        names, _time_aliases(names), options.time_column, role="time", source=table.name
    )
    if match_column([roles["time"]], ["time"]) and (date := match_column(names, ["date", "day"])):
        roles["date"] = date
    optional = [
        ("user", USER_NAMES, options.user_column),
        ("count", _COUNT_NAMES, options.count_column),
        ("click", _CLICK_NAMES, options.click_column),
        ("results", _RESULTS_NAMES, None),
        ("click_count", _CLICK_COUNT_NAMES, None),
        *((role, aliases, None) for role, aliases in _LIST_NAMES.items()),
        *((SEGMENT + name, (name,), None) for name in _SEGMENT_NAMES),
    ]
    # Columns that the user named are placed first, so that no guess takes one of them.
    for role, aliases, chosen in sorted(optional, key=lambda entry: entry[2] is None):
        if chosen == _NO_COLUMN and chosen not in names:
            continue
        found = find_optional_column(names, aliases, chosen, role=role, source=table.name)
        if found is not None and (chosen is not None or found not in roles.values()):
            roles[role] = found
    return _settle_lists(table, roles)


def _settle_lists(table: Table, roles: dict[str, str]) -> dict[str, str]:
    """A column such as `clicks` or `purchases` may say how many documents, or which ones."""
    unsure = {role: roles[role] for role in ("click_count", *_LIST_NAMES) if role in roles}
    piece = next(table.pieces(list(unsure.values())), None) if unsure else None
    if piece is None:
        return roles
    cells = piece.read().table
    for role, name in unsure.items():
        if role == "click_count" and holds_lists(cells[name]):
            roles["click"] = roles.pop(role)
        elif role != "click_count" and holds_counts(cells[name]):
            del roles[role]
    return roles


def _time_aliases(names: Sequence[str]) -> list[str]:
    """The usual names, and then a lone column that speaks of a time or date."""
    hinted = [
        name
        for name in names
        if re.search(r"(?i)(?:^|[\W_])(?:date|time|timestamp|datetime)(?:$|[\W_])", name)
    ]
    return [*TIME_NAMES, *(hinted if len(hinted) == 1 else [])]


def _settle_date_order(table: Table, roles: Mapping[str, str]) -> bool:
    """Whether the day comes before the month, from the first dates that can tell."""
    name, example = roles.get("date", roles["time"]), None
    for piece in table.pieces([name]):
        times = piece.read().table[name]
        if not any(re.match(r"\D*\d\d?[-/.] ?\d\d?[-/.]", str(time)) for time in times[:100].to_pylist()):
            break
        dates = date_texts(pl.Series(as_text(times))).drop_nulls().unique().sort()
        orders = possible_orders(dates)
        if orders is not None and len(orders) == 1:
            return orders.pop()
        example = example or (orders and next(date for date in dates if possible_orders([date])))
    if example:
        raise UpwellError(
            f"{table.name}: a date such as {example} could have its day or its month first; "
            "say which with --day-first or --month-first."
        )
    return False

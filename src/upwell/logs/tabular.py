"""Logs that are tables, with a column for each fact about a search."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from upwell.arrays import Array, string_buffers, to_arrow, whole
from upwell.errors import UpwellError
from upwell.files.asides import are_asides
from upwell.files.blocks import NOT_DATA, Rows
from upwell.files.columns import QUERY_NAMES, find_column, find_optional_column, match_column
from upwell.files.numbers import is_missing, parse_numbers
from upwell.files.sources import Table
from upwell.logs.lists import holds_counts, holds_lists, id_lists, plain_ids, says_whether, single_ids, times_said
from upwell.logs.options import LogOptions
from upwell.logs.searches import MOST_QUERY_BYTES, SEGMENT, Parsed
from upwell.logs.time_columns import TIME_NAMES as TIME_NAMES
from upwell.logs.time_columns import TIME_ROLES, find_time_roles, settle_date_order, written_times
from upwell.logs.times import parse_times

USER_NAMES = (
    "user", "user id", "uid", "client id", "visitor id", "visitor", "user pseudo id", "anon id", "anonymous id",
    "customer id", "user token", "username", "device id", "cookie", "cookie id", "session id", "session",
    "ip", "ip address", "client ip", "remote addr",
)  # fmt: skip
_COUNT_NAMES = (
    "count", "searches", "search count", "query count", "total searches", "num searches", "impressions", "impr",
    "frequency", "freq", "volume", "search volume", "anzahl",
)  # fmt: skip
_DOCUMENT_NAMES = (
    "clicked id", "clicked doc", "clicked document", "clicked sku", "clicked product", "clicked item", "clicked url",
    "click url", "sku", "product id", "item id", "doc id", "document id",
)  # fmt: skip
_CLICK_NAMES = ("clicked", "click", *_DOCUMENT_NAMES, "is clicked", "has click", "was clicked")
RESULTS_NAMES = (
    "results", "result count", "results count", "num results", "n results", "total results", "hits", "num hits",
    "nb hits", "total hits", "num found",
)  # fmt: skip
_CLICK_COUNT_NAMES = ("clicks", "click count", "num clicks", "n clicks")
_LIST_NAMES = {
    "shown": ("shown", "shown ids", "shown docs", "shown documents", "result ids", "hit ids", "displayed"),
    "carts": ("carts", "cart", "carted", "added to cart", "add to cart"),
    "purchases": ("purchases", "purchase", "purchased", "bought"),
}
SEGMENT_NAMES = (
    "segment", "country", "region", "state", "market", "locale", "language", "shop", "store", "site", "device",
    "platform", "channel", "application",
)  # fmt: skip
HEADER_NAMES = (*QUERY_NAMES, *TIME_NAMES, *USER_NAMES, *_COUNT_NAMES)

_NO_COLUMN = "none"


@dataclass(frozen=True)
class TabularLog:
    roles: Mapping[str, str]
    """The column that holds each fact."""
    timezone: str | None
    day_first: bool

    @classmethod
    def prepare(cls, table: Table, options: LogOptions) -> "TabularLog":
        roles = _find_roles(table, options)
        day_first = settle_date_order(table, roles) if options.day_first is None else options.day_first
        return cls(roles, options.timezone, day_first)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.roles.values()))

    def parse(self, rows: Rows) -> Parsed:
        cells = {role: rows.table[name] for role, name in self.roles.items()}
        when = written_times({role: cells.pop(role) for role in TIME_ROLES if role in cells}, self.roles["time"])
        times = parse_times(when, self.timezone, self.day_first)
        columns = {"time": to_arrow(times.microseconds), "coarse": to_arrow(times.coarse)}
        columns |= {role: _CONVERTERS.get(role, as_text)(column) for role, column in cells.items() if role != "click"}
        if "click" in cells:
            several = match_column([self.roles["click"]], ["clicks"]) or holds_lists(cells["click"])
            columns["clicks"] = (_all_ids if several else _one_id)(cells["click"])
        if "clicked" in columns:
            columns.setdefault("click_count", columns.pop("clicked"))

        faults = {"the time cannot be read": ~times.valid}
        faults["the query is too long"] = np.diff(string_buffers(columns["query"])[1]) > MOST_QUERY_BYTES
        if "count" in columns:
            faults["the count is not a whole number from 0 up"] = pl.Series(columns["count"]).is_null().to_numpy()
        faulty = np.logical_or.reduce(list(faults.values()))
        if not faulty.any():
            return Parsed(pa.table(columns), rows.left_out)
        left_out = self._explain(rows, when, columns["query"], faults, faulty)
        return Parsed(pa.table(columns).filter(to_arrow(~faulty)), sorted(rows.left_out + left_out))

    def _explain(
        self, rows: Rows, times: pa.ChunkedArray, queries: pa.Array, faults: dict[str, Array], faulty: Array
    ) -> list[tuple[int, str]]:
        mask, reasons = to_arrow(faulty), [*faults, NOT_DATA]
        fault = np.argmax([found[faulty] for found in faults.values()], axis=0)
        fault[self._is_not_data(pl.Series(as_text(times.filter(mask))), pl.Series(queries.filter(mask)))] = -1
        positions = rows.positions()[faulty].tolist()
        return list(zip(positions, np.array(reasons, object).take(fault).tolist(), strict=True))

    def _is_not_data(self, times: pl.Series, queries: pl.Series) -> Array:
        """A blank row, a total, a comment, or the header again where files were joined."""
        times, queries = times.fill_null(""), queries.fill_null("")
        header = (queries.str.strip_prefix("\ufeff") == self.roles["query"]) & ~times.str.contains(r"\d")
        untimed = times.str.contains(r"^[-\s]*$")
        return (header | (are_asides(times) & (~untimed | are_asides(queries)))).to_numpy()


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
    padded = len(data) and min(data.take(at, mode="clip").min() for at in (offsets[:-1], offsets[1:] - 1)) <= 32
    return pc.ascii_trim_whitespace(texts) if padded else texts


def _as_counts(column: pa.ChunkedArray) -> pa.Array:
    numbers = parse_numbers(pl.Series(column), whole=True)
    sound = ((numbers % 1 == 0) & numbers.is_between(0, 1e12)).fill_null(False)
    return numbers.cast(pl.Int64, strict=False).set(~sound, None).to_arrow()


def _all_ids(column: pa.ChunkedArray) -> pa.Array:
    return id_lists(column).fill_null([]).to_arrow()


def _one_id(column: pa.ChunkedArray) -> pa.Array:
    return single_ids(as_text(column)).to_arrow()


_CONVERTERS = {"count": _as_counts, "results": _as_counts, "click_count": _as_counts}
_CONVERTERS["user"] = lambda column: plain_ids(as_text(column))
_CONVERTERS["clicked"] = lambda column: times_said(pl.Series(as_text(column))).to_arrow()
_CONVERTERS["shown"] = lambda column: id_lists(column).to_arrow()
_CONVERTERS["carts"] = _CONVERTERS["purchases"] = _all_ids


def _find_roles(table: Table, options: LogOptions) -> dict[str, str]:
    names = table.columns
    roles = {"query": find_column(names, QUERY_NAMES, options.query_column, role="query", source=table.name)}
    roles |= find_time_roles(table, options.time_column)
    optional = [
        ("user", USER_NAMES, options.user_column),
        ("count", _COUNT_NAMES, options.count_column),
        ("click", _CLICK_NAMES, options.click_column),
        ("results", RESULTS_NAMES, None),
        ("click_count", _CLICK_COUNT_NAMES, None),
        *((role, aliases, None) for role, aliases in _LIST_NAMES.items()),
        *((SEGMENT + name, (name,), None) for name in SEGMENT_NAMES),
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
    unsure = {role: roles[role] for role in ("click", "click_count", *_LIST_NAMES) if role in roles}
    if "click" in unsure and match_column([unsure["click"]], _DOCUMENT_NAMES):
        del unsure["click"]
    piece = next(table.pieces(list(unsure.values())), None) if unsure else None
    if piece is None:
        return roles
    cells = piece.read().table
    for role, name in unsure.items():
        if role == "click" and _says_whether(cells[name]):
            roles["clicked"] = roles.pop(role)
        elif role == "click_count" and (holds_lists(cells[name]) or _holds_ids(cells[name])):
            roles["clicked" if _says_whether(cells[name]) else "click"] = roles.pop(role)
        elif role in _LIST_NAMES and holds_counts(cells[name]):
            del roles[role]
    return roles


def _says_whether(column: pa.ChunkedArray) -> bool:
    return not holds_lists(column) and says_whether(pl.Series(as_text(column)))


def _holds_ids(column: pa.ChunkedArray) -> bool:
    texts = pl.Series(as_text(column[:1000]))
    filled = texts.filter(~is_missing(texts))
    return 2 * parse_numbers(filled, whole=True).null_count() > len(filled)

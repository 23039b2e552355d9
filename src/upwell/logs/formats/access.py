"""Access logs of nginx and Apache: as lines, or as JSON or any table with a column of URLs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from upwell.errors import UpwellError
from upwell.files.blocks import Rows
from upwell.files.columns import find_optional_column
from upwell.files.lines import LINE
from upwell.files.sources import Table
from upwell.logs.formats import clients
from upwell.logs.formats.log_format import COMBINED, REST, fields_of
from upwell.logs.formats.reading import NO_TEXT, Reading, finish, first_rows, text_cells
from upwell.logs.formats.table import find_field
from upwell.logs.formats.visits import likeliest_param, searches_and_clicks, spellings
from upwell.logs.options import LogOptions
from upwell.logs.rules import UNREADABLE
from upwell.logs.searches import Parsed
from upwell.logs.tabular import TIME_NAMES, as_text

_SIGN = re.compile(rb'\[\d\d/\w{3}/\d{4}:[\d:.]+(?: [+-]\d{4})?\] |"[A-Z]+ /\S* HTTP/\d')
_TARGET_NAMES = (
    "request uri", "request", "request url", "url original", "url full", "http target", "url", "page url",
    "page location", "uri", "request path", "path",
)  # fmt: skip
_NAMES = {
    "time": ("time iso8601", "time local", "time written", "msec", *TIME_NAMES),
    "target": _TARGET_NAMES,
    "args": ("args", "query string", "url query", "cs uri query"),
    "method": ("request method", "method"),
    "status": ("status", "status code", "response code"),
    "referer": ("http referer", "referer", "referrer", "http referrer"),
    "agent": (*clients.AGENT_NAMES, "agent"),
    "forwarded": clients.FORWARDED_NAMES,
    "address": (*clients.ADDRESS_NAMES, "client"),
    "user": ("user id", "visitor id", "client id", "uid got", "cookie uid", "cookie visitor id", "cookie user id"),
    "cookies": clients.COOKIES_NAMES,
    REST: (REST,),
}  # fmt: skip
_WIDTHS = {"time_local": len("01/Mar/2026:09:00:00")}


def fits(sample: bytes) -> bool:
    lines = [line for line in sample.splitlines()[:200] if line.strip()]
    return 3 * sum(_SIGN.search(line) is not None for line in lines) > len(lines)


def has_urls(table: Table) -> bool:
    return find_field(table.columns, _TARGET_NAMES) is not None


def read(table: Table, options: LogOptions) -> Reading:
    fields = fields_of(options.log_format or COMBINED) if list(table.columns) == [LINE] else None
    roles = _find_roles(table.name, [name for name, _ in fields] if fields else table.columns, options)
    log = AccessLog(fields, roles, options.query_param or "", options)
    param = options.query_param or log.find_param(table)
    log = replace(log, param=param or "q")
    first = next(log.requests_of(table), None)
    if first is not None and options.user_cookie and first["cookie"].is_null().all():
        raise UpwellError(f"{table.name} does not log a cookie {options.user_cookie!r}; check --user-cookie.")
    told = {"query": f"parameter {log.param}", "time": roles["time"], **_told_of_users(roles, first, options)}
    told |= {"clicks": "referer"} if "referer" in roles else {}
    return Reading(table, log, "access", told, {"query_param": param} if param else {})


def _find_roles(source: str, names: Sequence[str], options: LogOptions) -> dict[str, str]:
    found = {role: find_field(names, aliases) for role, aliases in _NAMES.items()}
    for role, chosen in (("time", options.time_column), ("user", options.user_column)):
        if chosen not in (None, "none"):
            found[role] = find_optional_column(names, (), chosen, role=role, source=source)
    if options.query_column and options.query_param:
        found["target"] = find_optional_column(names, (), options.query_column, role="query", source=source)
    if options.user_cookie:
        found["user"] = find_field(names, [f"cookie {options.user_cookie}", f"cookies {options.user_cookie}"])
    if options.user_column == "none":
        found |= dict.fromkeys(["user", "forwarded", "address", REST])
    if not found["time"] or not (found["target"] or found["args"]):
        raise UpwellError(
            f"{source}: an access log needs a time and a request, such as $time_local and $request, or %t and %r."
        )
    return {role: name for role, name in found.items() if name}


def _told_of_users(roles: Mapping[str, str], first: pl.DataFrame | None, options: LogOptions) -> dict[str, str]:
    if options.user_cookie or "user" in roles:
        return {"user": f"cookie {options.user_cookie}" if options.user_cookie else roles["user"]}
    if roles.keys().isdisjoint(["address", "forwarded"]):
        return {}
    forwarded = first is not None and first["forwarded"].is_not_null().any()
    return {"user": f"{'forwarded-for' if forwarded else 'client'} address and user agent"}


@dataclass(frozen=True)
class AccessLog:
    fields: Sequence[tuple[str, str]] | None
    """How a line is cut, unless the table has columns already."""
    roles: Mapping[str, str]
    param: str
    options: LogOptions

    @property
    def columns(self) -> list[str]:
        return [LINE] if self.fields else list(dict.fromkeys(self.roles.values()))

    def parse(self, rows: Rows) -> Parsed:
        requests, unreadable = self._requests(rows, [f"{name}=" for name in spellings(self.param)])
        found = searches_and_clicks(requests, self.param, self.options.search_path, escaped=bool(self.fields))
        if "referer" not in self.roles:
            found = found.drop("action", "document", "clicks")
        return finish(found, rows, self.options, **{UNREADABLE: unreadable})

    def requests_of(self, table: Table) -> Iterator[pl.DataFrame]:
        """The first requests of each piece that have parameters."""
        for piece in table.pieces(self.columns):
            requests, unreadable = self._requests(piece.read(), ["?", "="], most=5000)
            if unreadable > len(requests) and piece.complete:
                given = "--log-format" if self.options.log_format else "the combined format; give its --log-format"
                raise UpwellError(f"Most lines of {table.name} do not fit {given}.")
            if len(requests):
                yield requests

    def find_param(self, table: Table) -> str | None:
        """From the first requests that show it. In a quiet hour, only the referers of clicks may."""
        referred = None
        for requests in self.requests_of(table):
            if param := likeliest_param(requests["target"], self.options.search_path):
                return param
            referred = referred or likeliest_param(requests["referer"], self.options.search_path)
        return referred

    def _requests(self, rows: Rows, signs: list[str], most: int | None = None) -> tuple[pl.DataFrame, int]:
        """The requests of the lines that hold any of these signs, and how many such lines do not fit."""
        cells = self._split(rows, self.fields, signs, most) if self.fields else text_cells(rows, self.columns)
        text = {role: pl.col(self.roles[role]) if role in self.roles else NO_TEXT for role in _NAMES}
        if not self.fields:
            # Some servers log each header as a list.
            text = {role: cell.str.strip_prefix('["').str.strip_suffix('"]') for role, cell in text.items()}
        cells = cells.select("row", **text)
        readable = pl.coalesce("target", "args") != ""
        if self.fields:
            readable &= pl.col("time").str.contains(r"^\[?\d|^\w{3}\b") & pl.col("status").ne_missing("")
        requests = cells.filter(readable).with_columns(_method_and_target(self.roles))
        requests = self._with_users(requests).with_columns(pl.col("referer").fill_null(""))
        return requests, len(cells) - len(requests) if self.fields else 0

    def _split(self, rows: Rows, fields: Sequence[tuple[str, str]], signs: list[str], most: int | None) -> pl.DataFrame:
        from upwell.logs.formats.scanning import split_fields

        lines = rows.table[LINE]
        wanted = np.flatnonzero(pl.Series(lines).str.contains("|".join(map(pl.escape_regex, signs))).to_numpy())[:most]
        lines = lines if len(wanted) == len(lines) else lines.take(pl.Series(wanted).to_arrow())
        widths = [_WIDTHS.get(name, 0) + 6 * (name in _WIDTHS and ending[:1] == " ") for name, ending in fields]
        return split_fields(lines, fields, set(self.roles.values()), widths).with_columns(row=wanted)

    def _with_users(self, requests: pl.DataFrame) -> pl.DataFrame:
        address, cookie = pl.col("address"), clients.known(pl.col("user"))
        written = clients.leading_address(address) if self.roles.get("address") == "client" else address
        requests = requests.with_columns(address=written.str.split_exact(",", 1).struct[0].str.strip_chars())
        if "forwarded" in self.roles or self.options.log_format:
            forwarded = clients.first_address(pl.col("forwarded"))
        else:
            forwarded = clients.trailing_address(pl.col(REST), address)
        if name := self.options.user_cookie:
            cookie = pl.coalesce(cookie, clients.cookie_in(pl.coalesce("cookies", REST), name))
        client = clients.client(pl.col("forwarded"), address, pl.col("agent"))
        return requests.with_columns(forwarded=forwarded, cookie=cookie).with_columns(
            user=pl.coalesce("cookie", client)
        )


def _method_and_target(roles: Mapping[str, str]) -> list[pl.Expr]:
    """From a request line like `GET /search?q=tea HTTP/1.1`, or from its parts."""
    written = pl.col("target").fill_null("/")
    method = written.str.extract(r"^[A-Z]+ ", 0)
    target = written.str.strip_prefix(method.fill_null("")).str.split_exact(" HTTP/", 1).struct[0]
    if "args" in roles:
        args = "?" + pl.col("args").fill_null("").str.strip_prefix("?")
        target = pl.when(target.str.contains("?", literal=True)).then(target).otherwise(target + args)
    return [
        pl.coalesce(pl.col("method").str.to_uppercase(), method.str.strip_suffix(" "), pl.lit("GET")).alias("method"),
        target.alias("target"),
    ]


def holds_parameters(table: Table, name: str) -> bool:
    """Whether a column has texts like `q=tea&page=2`, and not queries."""
    first = first_rows(table, [name])
    texts = pl.Series([], dtype=pl.String) if first is None else pl.Series(as_text(first[name]))
    texts = texts.filter(~texts.is_in(["", "-"]))
    return 2 * int(texts.str.contains(r"^\??[\w%.\[\]-]+=\S*$").sum()) > len(texts)

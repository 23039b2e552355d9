"""Any table with a column for each fact, JSON with its facts at any depth included."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import strings_from_buffers
from upwell.errors import UpwellError
from upwell.files.blocks import Rows
from upwell.files.columns import QUERY_NAMES, match_column
from upwell.files.sources import Piece, Table
from upwell.logs.formats import clients
from upwell.logs.formats.reading import NO_TEXT, NotALogError, Reading, flag, is_json, rows_where, whole_number
from upwell.logs.formats.signs import PAGE_NAMES, from_crawler
from upwell.logs.options import LogOptions
from upwell.logs.rules import NOT_SEARCH
from upwell.logs.searches import SEGMENT, Flag, Parsed
from upwell.logs.tabular import RESULTS_NAMES, SEGMENT_NAMES, TIME_NAMES, USER_NAMES, TabularLog

_PATH = re.compile(r"[^\s.]+(?:\.[^\s.]+)+")
_NESTED_USER_NAMES = [name for name in USER_NAMES if name != "cookie"]
"""Nested, a `cookie` is the request's whole header, which changes from one request to the next."""
_GIVEN_DATE = "--date"


def find_field(names: Sequence[str], aliases: Sequence[str]) -> str | None:
    """The column with one of these names, or else the least nested one whose path ends in one."""
    if found := match_column(names, aliases):
        return found
    paths = sorted((name.split(".") for name in names if _PATH.fullmatch(name)), key=len, reverse=True)
    endings = {".".join(path[-steps:]): ".".join(path) for steps in (1, 2) for path in paths}
    return endings.get(match_column(list(endings), aliases) or "")


def read(table: Table, options: LogOptions) -> Reading:
    def nested(aliases: Sequence[str]) -> str | None:
        return None if match_column(table.columns, aliases) else find_field(table.columns, aliases)

    users_named = options.user_column is not None
    options = replace(
        options,
        query_column=options.query_column or nested(QUERY_NAMES),
        time_column=options.time_column or nested(TIME_NAMES),
        user_column=options.user_column or nested(_NESTED_USER_NAMES),
    )
    table, log = prepare(table, options)
    roles = dict(log.roles)
    others = {"agent": clients.AGENT_NAMES, "page": PAGE_NAMES, "results": RESULTS_NAMES}
    for role, names in (others | {SEGMENT + name: (name,) for name in SEGMENT_NAMES}).items():
        if role not in roles and (found := find_field(table.columns, names)) and found not in roles.values():
            roles[role] = found
    roles |= {} if users_named else _client_roles(table, roles.get("user"), options.user_cookie)
    # An application's JSON log tells of much besides searches.
    unwanted = {NOT_SEARCH: pl.col(roles["query"]).is_null()} if is_json(table) else {}
    return Reading(table, TableLog(replace(log, roles=roles), unwanted, options.user_cookie), "table", roles)


def _client_roles(table: Table, user: str | None, cookie: str | None) -> dict[str, str]:
    """Behind a load balancer, a column of addresses holds only the balancer's."""
    if cookie and (own := find_field(table.columns, [f"cookie {cookie}", f"cookies {cookie}"])):
        return {"user": own}
    if cookie and (header := find_field(table.columns, clients.COOKIES_NAMES)):
        return {"user": header, "cookies": header}
    if cookie:
        raise UpwellError(f"{table.name} does not log a cookie {cookie!r}; check --user-cookie.")
    forwarded = find_field(table.columns, clients.FORWARDED_NAMES)
    if forwarded and (user is None or find_field([user], clients.ADDRESS_NAMES)):
        return {"user": user or forwarded, "forwarded": forwarded}
    return {}


def prepare(table: Table, options: LogOptions) -> tuple[Table, TabularLog]:
    """Find the columns. A table without times is given those of `options.date`."""
    try:
        return table, TabularLog.prepare(table, options)
    except UpwellError as error:
        if "--query-column" in str(error):
            raise NotALogError(str(error)) from error
        if options.time_column or "--time-column" not in str(error):
            raise
        if options.date is None:
            raise UpwellError(
                f"{str(error).removesuffix('.')}. A file without dates works with `upwell cluster` and "
                "`upwell history`, or as one day's searches with --date."
            ) from error
    dated = Dated(table, str(options.date))
    return dated, TabularLog.prepare(dated, replace(options, time_column=_GIVEN_DATE))


@dataclass(frozen=True)
class TableLog:
    log: TabularLog
    unwanted: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Rows that are not stored, by reason."""
    cookie: str | None = None

    @property
    def columns(self) -> list[str]:
        consulted = [name for rule in self.unwanted.values() for name in rule.meta.root_names()]
        return list(dict.fromkeys([*self.log.columns, *consulted]))

    def parse(self, rows: Rows) -> Parsed:
        set_aside = {}
        for reason, rule in self.unwanted.items():
            cells = pl.DataFrame(rows.table.select(list(set(rule.meta.root_names()))))
            unwanted = cells.select(rule.fill_null(False)).to_series().to_numpy()
            rows, set_aside[reason] = rows_where(rows, ~unwanted), int(unwanted.sum())
        searches, left_out, _ = self.log.parse(rows)
        return Parsed(self._with_request_facts(searches), left_out, set_aside)

    def _with_request_facts(self, searches: pa.Table) -> pa.Table:
        """Flags, and the user, from columns that tell of the request and are not stored themselves."""
        told = [name for name in ("agent", "page", "forwarded", "cookies") if name in searches.column_names]
        if not told:
            return searches
        cells = pl.DataFrame(searches)
        agent, page = (pl.col(name) if name in told else NO_TEXT for name in ("agent", "page"))
        crawler = pl.lit(from_crawler(cells["agent"]) if "agent" in told else False)
        facts = {"flags": flag(Flag.PAGING, whole_number(page) > 1) | flag(Flag.CRAWLER, crawler)}
        if "forwarded" in told:
            facts["user"] = clients.client(clients.first_address(pl.col("forwarded")), pl.col("user"), agent)
        if "cookies" in told:
            facts["user"] = clients.cookie_in(pl.col("cookies"), self.cookie or "")
        return cells.with_columns(**facts).drop(told).to_arrow()


@dataclass(frozen=True)
class Dated:
    """A table with one more column, which has the same date in every row."""

    table: Table
    date: str

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def columns(self) -> Sequence[str]:
        return [*self.table.columns, _GIVEN_DATE]

    def content(self) -> Iterator[bytes]:
        return self.table.content()

    def pieces(self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len) -> Iterator[Piece]:
        own = [name for name in columns if name != _GIVEN_DATE] or self.table.columns[:1]
        for piece in self.table.pieces(own, skip, see):
            yield replace(piece, read=partial(_with_date, piece.read, self.date))

    def without_header(self) -> Table:
        return replace(self, table=self.table.without_header())


def _with_date(read: Callable[[], Rows], date: str) -> Rows:
    rows, text = read(), np.frombuffer(date.encode(), np.uint8)
    dates = strings_from_buffers(np.tile(text, len(rows.table)), np.arange(len(rows.table) + 1) * len(text))
    return replace(rows, table=rows.table.append_column(_GIVEN_DATE, dates))

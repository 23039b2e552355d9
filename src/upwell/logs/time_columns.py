"""Which columns of a table say when, and how to put them together."""

import re
from collections.abc import Mapping, Sequence

import polars as pl
import pyarrow as pa

from upwell.errors import UpwellError
from upwell.files.columns import find_column, match_column, simplify
from upwell.files.sources import Table
from upwell.logs.dates import possible_orders, seems_year_first
from upwell.logs.times import parse_times
from upwell.logs.written import take_apart

TIME_NAMES = (
    "query time", "search time", "searched at", "search timestamp", "query timestamp", "timestamp", "datetime",
    "event time", "event timestamp", "time", "ts", "created at", "logged at", "occurred at", "request time",
    "zeitstempel", "zeitpunkt", "zeit", "uhrzeit", "search date", "query date", "date", "data date", "event date",
    "datum", "fecha", "day", "week start", "week starting", "week of", "iso week", "year week", "week", "woche",
    "kalenderwoche", "kw", "year month", "month", "monat", "period", "created",
)  # fmt: skip
TIME_ROLES = ("time", "date", "year", "month")
"""`time` is the finest column. The others complete it where it is only a time of day, or a part of a date."""

_CLOCK_NAMES = ("time", "zeit", "uhrzeit", "time of day", "hour", "hora", "heure", "query time", "search time")
_DATE_NAMES = ("date", "search date", "query date", "datum", "fecha", "day")
_YEAR_NAMES, _MONTH_NAMES = ("iso year", "year", "jahr"), ("month", "monat")
_WEEK_NAME = re.compile(r"week|woche|^kw$")
_TELLING_ROWS, _HOPELESS_ROWS = 1000, 20_000


def find_time_roles(table: Table, chosen: str | None) -> dict[str, str]:
    names = table.columns
    time = find_column(names, _time_aliases(names), chosen, role="time", source=table.name)
    date, clock = match_column(names, _DATE_NAMES), match_column(names, _CLOCK_NAMES)
    year, month = match_column(names, _YEAR_NAMES), match_column(names, _MONTH_NAMES)
    if date and clock and (time == clock or (time == date and chosen is None)):
        # A `time` beside a date may as well be a duration, and then the date stands alone.
        times = _first_texts(table, clock)
        is_clock = times.str.contains(r"^\d\d?$" if simplify(clock) == "hour" else r"^\d\d?(?::\d\d|\.\d\d\.)")
        if 2 * is_clock.sum() > len(times):
            return {"time": clock, "date": date}
        if chosen is None and not times.str.contains(r"^\d{5}\.|\d{8}|\d[-/.]\w+[-/.]\d|:").any():
            time = date
    if year and year != time and not _first_texts(table, time).str.contains(r"\d{4}|\d[-/.]\d").any():
        is_day = month and month != time and not _WEEK_NAME.search(simplify(time))
        return {"time": time, "year": year} | ({"month": month} if month and is_day else {})
    return {"time": time}


def written_times(cells: Mapping[str, pa.ChunkedArray], name: str) -> pa.ChunkedArray:
    """One column that says it all. `name` is that of the finest."""
    weekly = bool(_WEEK_NAME.search(simplify(name))) and not pa.types.is_temporal(cells["time"].type)
    if len(cells) == 1 and not weekly:
        return cells["time"]
    parts = pl.DataFrame({role: _texts(column) for role, column in cells.items()})
    time = pl.col("time")
    if "date" in cells:
        date = pl.col("date").str.replace(r"[ T]00:00:00(?:\.0+)?$", "")
        clock = pl.when(time.str.len_bytes().is_between(1, 2)).then(time + ":00").otherwise(time)
        time = (
            pl.when(time.str.contains(r"^\d\d?(?:$|[:.]\d\d(?:$|[:. ]))|^$")).then(date + " " + clock).otherwise(time)
        )
    elif "year" in cells:
        time = pl.concat_str(*(role for role in ("year", "month", "time") if role in cells), separator="-")
    if weekly:
        time = time.str.replace(r"^(\d{4})[-/.]?(\d\d?)$", "${1}-W${2}").str.replace(
            r"^(\d\d?)[-/.](\d{4})$", "${2}-W${1}"
        )
    return pa.chunked_array([parts.select(time).to_series().to_arrow()])


def settle_date_order(table: Table, roles: Mapping[str, str]) -> bool:
    """Whether the day comes before the month, from the first dates that can tell."""
    name, example = roles.get("date", roles["time"]), None
    for piece in table.pieces([name]):
        times = piece.read().table[name]
        if len(times) > _HOPELESS_ROWS and roles.keys().isdisjoint(TIME_ROLES[1:]):
            _require_times(times, name, table.name)
        if pa.types.is_temporal(times.type) or not _may_have_order(times):
            break
        dates = sorted(take_apart(times.cast(pa.large_string())).dates)
        if seems_year_first(dates):
            raise UpwellError(f"{table.name}: dates such as {dates[-1]} seem to start with the year; write it in full.")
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


def _require_times(times: pa.ChunkedArray, name: str, source: str) -> None:
    """Text that is no time is slow to give up on, so a large column of it is refused from its ends."""
    ends = pa.chunked_array([*times[:100].chunks, *times[-100:].chunks])
    written = written_times({"time": ends}, name)
    if any(parse_times(written, "UTC", day_first).valid.any() for day_first in (False, True)):
        return
    texts = _texts(ends)
    if (texts != "").all():
        raise UpwellError(
            f"{source}: column {name!r} holds {texts[0][:40]!r} and the like, which cannot be read as times; "
            "name the right column with --time-column."
        )


def _may_have_order(times: pa.ChunkedArray) -> bool:
    texts = " \n".join(map(str, times[:_TELLING_ROWS].to_pylist()))
    return bool(re.search(r"(?<![\d:./-])\d\d?([-/.]) ?\d\d?\1 ?\d\d", texts))


def _texts(column: pa.ChunkedArray) -> pl.Series:
    cells = pl.Series(column)
    texts = cells.dt.to_string("%T%.f") if cells.dtype == pl.Time else cells.cast(pl.String, strict=False)
    return (texts.str.strip_suffix(".0") if cells.dtype.is_float() else texts).str.strip_chars().fill_null("")


def _first_texts(table: Table, name: str) -> pl.Series:
    piece = next(table.pieces([name]), None)
    texts = _texts(piece.read().table[name][:_TELLING_ROWS]) if piece else pl.Series(dtype=pl.String)
    return texts.filter(texts != "")


def _time_aliases(names: Sequence[str]) -> list[str]:
    """The usual names, and then a lone column that speaks of a time or date."""
    hinted = [name for name in names if re.search(r"(?i)(?:^|[\W_])(?:date|time|timestamp|datetime)(?:$|[\W_])", name)]
    return [*TIME_NAMES, *(hinted if len(hinted) == 1 else [])]

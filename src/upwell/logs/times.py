"""Reads a column of times, in whatever form a log has them."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, string_buffers, to_numpy
from upwell.clock import DAY, HOUR, MINUTE, SECOND
from upwell.logs.dates import parse_date
from upwell.logs.written import NUMBER, take_apart
from upwell.numbering import Numbering

_SHEET_EPOCH = 25_569
"""A spreadsheet's number for 1970-01-01."""
_LAST_TIME = 253_402_128_000 * SECOND
"""The end of the year 9999, less two days of room for time zones."""
_QUARTER_HOUR = 15 * MINUTE
"""Clocks change only on a quarter hour."""
_NO_DAY = -(10**7)


class Times(NamedTuple):
    microseconds: Array
    valid: Array
    coarse: Array
    """Times given less exactly than to the second."""


class _Read(NamedTuple):
    microseconds: Array
    valid: Array
    coarse: Array
    zoned: Array
    """Times that say how far from UTC they are."""


def parse_times(column: pa.ChunkedArray, timezone: str | None, day_first: bool) -> Times:
    """Times without an offset are in `timezone`. An hour that a clock change repeats is the earlier one."""
    microseconds, valid, coarse, zoned = _parse_iso(column) or _parse_any(column, timezone, day_first)
    valid = valid & (microseconds < _LAST_TIME) & (microseconds > -_LAST_TIME // 5)
    if timezone is not None and (local := valid & ~zoned).any():
        microseconds = microseconds.copy()
        microseconds[local] = _to_utc(microseconds[local], timezone)
    return Times(microseconds, valid, coarse)


def _parse_iso(column: pa.ChunkedArray) -> _Read | None:
    if column.type not in (pa.string(), pa.large_string()) or column.null_count or not len(column):
        return None
    for zone in (None, "UTC"):
        try:
            # Arrow is slow to fail on a whole column, so one value goes first.
            column.slice(0, 1).cast(pa.timestamp("us", zone))
            microseconds = to_numpy(column.cast(pa.timestamp("us", zone)), np.int64)
        except pa.ArrowInvalid:
            continue
        data, offsets = string_buffers(column)
        coarse = np.diff(offsets) < len("2026-03-01 09:00:00")
        if zone:
            coarse |= data.take(offsets[:-1] + len("2026-03-01 09:00"), mode="clip") != ord(":")
        return _Read(microseconds, np.ones(len(column), bool), coarse, np.full(len(column), zone is not None))
    return None


def _parse_any(column: pa.ChunkedArray, timezone: str | None, day_first: bool) -> _Read:
    cells = pl.Series(column)
    if cells.dtype == pl.Date or isinstance(cells.dtype, pl.Datetime):
        return _from_typed(cells)
    if cells.dtype.is_numeric():
        return _from_numbers(cells)
    texts = (
        pl.Series(dtype=pl.String).clear(len(cells)) if cells.dtype.is_nested() else cells.cast(pl.String, strict=False)
    )
    if len(texts) and NUMBER.fullmatch(texts[0] or "") and (numbers := _from_numbers(texts)).valid.all():
        return numbers
    written = take_apart(column if cells.dtype == pl.String else texts.to_arrow())
    days = _days(written.dates, day_first).take(written.date)
    valid = written.possible & (days != _NO_DAY) & (~written.foreign | (timezone is not None))
    read = _Read(days * DAY + written.microseconds, valid, written.coarse, written.zoned)
    if written.numeric.any():
        numeric = texts.filter(written.numeric).str.strip_chars().str.replace(",", ".", literal=True)
        for values, counted in zip(read, _from_numbers(numeric), strict=True):
            values[written.numeric] = counted
    return read


def _days(dates: list[str], day_first: bool) -> Array:
    days = (parse_date(date, day_first) for date in dates)
    return np.array([_NO_DAY if day is None else day for day in days], np.int64)


def _from_typed(column: pl.Series) -> _Read:
    zoned = isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone is not None
    # pandas has no type for dates, so a column of midnights is one of dates.
    dates = column.dtype == pl.Date or all(
        (part.dt.truncate("1d") == part).all() for part in (column.head(100), column)
    )
    microseconds, valid = column.dt.epoch("us").fill_null(0).to_numpy(), column.is_not_null().to_numpy()
    return _Read(microseconds, valid, np.full(len(column), dates), np.full(len(column), zoned))


def _from_numbers(column: pl.Series) -> _Read:
    """Seconds to nanoseconds since 1970, told apart by size; a spreadsheet's days; or digits like 20260301."""
    exact = column.cast(pl.Int64, strict=False)
    whole_numbers = not exact.null_count() and (column.dtype == pl.String or column.dtype.is_integer())
    numbers = (exact if whole_numbers else column).cast(pl.Float64, strict=False).fill_null(-1).to_numpy()
    valid = (numbers >= 0) & (numbers < 9e18)
    numbers = np.where(valid, numbers, 0)
    scale = np.array([SECOND, 1000, 1, 0.001]).take(np.searchsorted([1e11, 1e14, 1e17], numbers, "right"))
    microseconds = np.rint(numbers * scale).astype(np.int64)
    if (scale < 1).any():  # a float cannot hold nanoseconds since 1970
        precise = (scale < 1) & exact.is_not_null().to_numpy()
        microseconds = np.where(precise, exact.fill_null(0).to_numpy() // 1000, microseconds)
    read = _Read(microseconds, valid, np.zeros(len(column), bool), np.ones(len(column), bool))
    _read_sheet_days(numbers, read)
    _read_packed(numbers, read)
    return read


def _read_sheet_days(numbers: Array, read: _Read) -> None:
    rows = np.flatnonzero((numbers >= 30_000) & (numbers <= 80_000))
    days = numbers[rows] - _SHEET_EPOCH
    read.microseconds[rows] = np.rint(days * (DAY / SECOND)).astype(np.int64) * SECOND
    read.coarse[rows], read.zoned[rows] = days == np.floor(days), False


def _read_packed(numbers: Array, read: _Read) -> None:
    """From 202603 to 20260301090000. As seconds since 1970, none of these is a time at which anyone searched."""
    low, high = numbers.min(initial=np.inf), numbers.max(initial=0)
    for digits in (6, 8, 10, 12, 14):
        first, last = 1990 * 10.0 ** (digits - 4), 2100 * 10.0 ** (digits - 4)
        if low >= last or high < first:
            continue
        rows = np.flatnonzero((numbers >= first) & (numbers < last))
        dates, clock = np.divmod(numbers[rows].astype(np.int64) * 10 ** (14 - digits), 10**6)
        date, firsts = Numbering().add(dates.view(np.uint64))
        days = _days([str(number)[:digits] for number in dates[firsts]], False).take(date)
        hour, minute, second = clock // 10_000, clock // 100 % 100, clock % 100
        read.microseconds[rows] = days * DAY + hour * HOUR + minute * MINUTE + second * SECOND
        read.valid[rows] = (days != _NO_DAY) & (hour < 24) & (minute < 60) & (second <= 60)
        read.coarse[rows], read.zoned[rows] = digits < 14, False


def _to_utc(local: Array, timezone: str) -> Array:
    def convert(times: Array) -> pl.Series:
        naive = pl.Series(times).cast(pl.Datetime("us"))
        return naive.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").dt.epoch("us")

    quarter, firsts = Numbering().add((local // _QUARTER_HOUR).view(np.uint64))
    times = local[firsts]
    # A time in the hour that a clock change skips was written by a clock not yet put forward.
    utc = convert(times).fill_null(convert(times - DAY) + DAY).to_numpy()
    return np.asarray(local + (utc - times).take(quarter))

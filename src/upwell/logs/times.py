"""Reads a column of times, in whatever form a log has them."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, string_buffers, to_numpy
from upwell.clock import DAY, HOUR, MINUTE, SECOND
from upwell.logs.dates import parse_date

_CLOCK = (
    r"(?i)(?:^|[ T:_,])(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_SHEET_EPOCH = 25_569
"""A spreadsheet's number for 1970-01-01."""
_LAST_TIME = 253_402_128_000 * SECOND
"""The end of the year 9999, less two days of room for time zones."""


class Times(NamedTuple):
    microseconds: Array
    valid: Array
    coarse: Array
    """Times given less exactly than to the second."""


def parse_times(column: pa.ChunkedArray, timezone: str | None, day_first: bool) -> Times:
    """Times without an offset are in `timezone`. An hour that a clock change repeats is the earlier one."""
    parsed = _parse_iso(column) or _parse_any(pl.Series(column), day_first)
    times, zoned = parsed
    valid = times.valid & (np.abs(times.microseconds) < _LAST_TIME) & (times.microseconds > -_LAST_TIME // 5)
    microseconds = times.microseconds
    if timezone is not None:
        microseconds = np.where(zoned, microseconds, _to_utc(np.where(valid, microseconds, 0), timezone))
    return Times(microseconds, valid, times.coarse)


def date_texts(times: pl.Series) -> pl.Series:
    """Each time without its time of day."""
    return times.str.strip_chars(" []").str.replace(_CLOCK, "").str.strip_chars(" ,")


def _parse_iso(column: pa.ChunkedArray) -> tuple[Times, Array] | None:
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
        return Times(microseconds, np.ones(len(column), bool), coarse), np.full(len(column), zone is not None)
    return None


def _parse_any(column: pl.Series, day_first: bool) -> tuple[Times, Array]:
    if column.dtype == pl.Date or isinstance(column.dtype, pl.Datetime):
        parsed = _from_typed(column)
    else:
        parsed = _from_text(column.cast(pl.String, strict=False).str.strip_chars(" []"), day_first)
    time, coarse, zoned = parsed["time"], parsed["coarse"].fill_null(True), parsed["zoned"].fill_null(False)
    return Times(
        time.fill_null(0).to_numpy(), time.is_not_null().to_numpy(), coarse.to_numpy()
    ), zoned.to_numpy()


def _from_typed(column: pl.Series) -> pl.DataFrame:
    zoned = isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone is not None
    # pandas has no type for dates, so a column of midnights is one of dates.
    dates = column.dtype == pl.Date or (column.dt.truncate("1d") == column).all()
    return pl.DataFrame({"time": column.dt.epoch("us")}).with_columns(coarse=dates, zoned=zoned)


def _from_text(texts: pl.Series, day_first: bool) -> pl.DataFrame:
    numeric = texts.str.contains(r"^\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?$") & ~texts.str.contains(
        r"^(?:19|20)\d\d[01]\d(?:[0-3]\d)?$"
    )
    if numeric.all():
        return _from_numbers(texts)
    written = _from_written(texts, day_first)
    if not numeric.any():
        return written
    counted = _from_numbers(texts)
    return pl.DataFrame(
        [counted[name].zip_with(numeric.fill_null(False), written[name]) for name in written.columns]
    )


def _from_numbers(texts: pl.Series) -> pl.DataFrame:
    """Seconds to nanoseconds since 1970, told apart by size; a spreadsheet's days; or 20260301090000."""
    number, whole = pl.col("text").cast(pl.Float64, strict=False), pl.col("text").cast(pl.Int64, strict=False)
    packed = pl.col("text").str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False).dt.epoch("us")
    is_packed, is_sheet = number.is_between(1.99e13, 2.1e13), number.is_between(30_000, 80_000)
    time = (
        pl.when(is_sheet)
        .then(((number - _SHEET_EPOCH) * (DAY / SECOND)).round() * SECOND)
        .when(number < 1e11)
        .then(number * SECOND)
        .when(number < 1e14)
        .then(number * 1000)
        .when(number < 1e17)
        .then(number)
        .otherwise(number / 1000)
        .round()
        .cast(pl.Int64, strict=False)
    )
    exact: pl.Expr = pl.when(number >= 1e17).then(whole // 1000)
    if texts.str.contains(r"^(?:199|20\d)\d{11}$").any():
        exact = pl.when(is_packed).then(packed).otherwise(exact)
    return pl.DataFrame({"text": texts.str.replace(",", ".", literal=True)}).select(
        time=pl.coalesce(exact, time), coarse=is_sheet & whole.is_not_null(), zoned=~is_sheet & ~is_packed
    )


def _from_written(texts: pl.Series, day_first: bool) -> pl.DataFrame:
    dates = date_texts(texts)
    days = {text: parse_date(text, day_first) for text in dates.drop_nulls().unique()}
    parts = texts.str.extract_groups(_CLOCK).struct.unnest()
    parts = parts.with_columns(day=dates.replace_strict(days, default=None, return_dtype=pl.Int64))

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    afternoon = 12 * (pl.col("half").str.to_lowercase() == "p")
    hour = pl.coalesce(number("hour") % 12 + afternoon, number("hour"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    offset = (number("hours") * HOUR + number("minutes") * MINUTE) * pl.when(sign="-").then(-1).otherwise(1)
    time = (
        pl.col("day") * DAY + hour * HOUR + number("minute") * MINUTE + number("second") * SECOND + fraction
    )
    possible = (number("hour") <= 24) & (number("minute") < 60) & (number("second") <= 60)
    return parts.select(
        time=pl.when(possible).then(time - offset),
        coarse=pl.col("second").is_null(),
        zoned=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
    )


def _to_utc(local: Array, timezone: str) -> Array:
    def convert(times: Array) -> pl.Series:
        naive = pl.Series(times).cast(pl.Datetime("us"))
        return naive.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").dt.epoch("us")

    utc = convert(local)
    # A time in the hour that a clock change skips was written by a clock not yet put forward.
    return (utc.fill_null(convert(local - 2 * HOUR) + 2 * HOUR) if utc.null_count() else utc).to_numpy()

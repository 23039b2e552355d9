"""Times and durations. Inside Upwell both are whole microseconds, and times count from 1970 in UTC."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from upwell.errors import UpwellError

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
WEEK = 7 * DAY

Time = str | date | datetime
Duration = str | timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "w": WEEK}
_LONGEST = 36_600 * DAY


def parse_duration(duration: Duration, *, may_be_zero: bool = False) -> int:
    """`90m`, `6h`, `7d` or `2w`."""
    if isinstance(duration, timedelta):
        length = duration // timedelta(microseconds=1)
    elif match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([smhdw])|0", str(duration).strip()):
        length = round(float(match[1]) * _UNITS[match[2]]) if match[1] else 0
    else:
        raise UpwellError(f"{duration!r} is not a duration; write it like 90m, 6h or 7d.")
    if not (0 if may_be_zero else 1) <= length <= _LONGEST:
        raise UpwellError(f"{duration!r} is out of range; give a duration above zero and under 100 years.")
    return length


def format_duration(length: int) -> str:
    """In the largest unit, up to days, that gives a whole number."""
    unit = next((unit for unit, size in _UNITS.items() if length % size == 0), "s")
    return f"{length / _UNITS[unit]:.12g}{unit}"


def time_zone(name: str | None) -> ZoneInfo:
    try:
        return ZoneInfo(name or "UTC")
    except (KeyError, ValueError, OSError) as error:
        raise UpwellError(f"There is no time zone {name!r}; name one like Europe/Berlin.") from error


def parse_time(time: Time, timezone: str | None = None) -> int:
    """An ISO 8601 time. Without an offset it is in `timezone`, or else UTC."""
    try:
        moment = time if isinstance(time, datetime) else datetime.fromisoformat(str(time).strip())
    except ValueError as error:
        raise UpwellError(f"{time!r} is not a time; write it like 2026-03-01 or 2026-03-01T09:30.") from error
    moment = moment if moment.tzinfo else moment.replace(tzinfo=time_zone(timezone))
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time)


def format_time(time: int, timezone: str | None = None) -> str:
    """To the minute, or just the date at midnight."""
    return f"{to_datetime(time).astimezone(time_zone(timezone)):%Y-%m-%d %H:%M}".removesuffix(" 00:00")

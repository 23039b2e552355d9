"""Calendar dates as people write them. A log has few distinct dates, so each is read in plain Python."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

# English, German, French, Spanish, Italian, Portuguese and Dutch, in full. Any start of three letters will do.
_MONTHS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
_WEEKDAY = re.compile(
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun|dienstag|mittwoch|donnerstag|freitag|samstag|sonntag|lundi|mardi|"
    r"mercredi|jeudi|vendredi|samedi|dimanche)[a-z]*|mo|di|mi|do|fr|sa|so)\b\.?,?\s*"
)
_WEEK_OF = re.compile(r"^(?:week (?:of|starting|beginning|commencing)|w/c|wc)\s+")
_RANGE = re.compile(r"\s+(?:[-–—]|to|bis)\s+|\s*[–—]\s*|(?<=\d{4}-\d\d-\d\d)/")
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-/.年년_]|-?m) ?(\d{1,2})(?:[-/.月월_] ?(?:(\d{1,2})[日일.]?)?)?|(\d{4})(\d\d)(\d\d)?"
)
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\.?")
_MONTH_YEAR = re.compile(r"(\d{1,2})[-/.](\d{4})")
_WEEK = r"(?:w|wk|week|kw|cw)\.? ?(?P<week>\d\d?)"
_WEEKS = (
    re.compile(rf"(?P<year>\d{{4}})[-/ ,]*{_WEEK}(?:-(?P<day>[1-7]))?"),
    re.compile(rf"{_WEEK}[-/ ,.]+(?P<year>\d{{4}})"),
)
_EPOCH = date(1970, 1, 1).toordinal()


@lru_cache(maxsize=1 << 14)
def parse_date(text: str, day_first: bool) -> int | None:
    """Days since 1970. A month, an ISO week or a range of dates stands for its first day."""
    text = _plain(text)
    try:
        if match := next(filter(None, (week.fullmatch(text) for week in _WEEKS)), None):
            day = int(match.groupdict().get("day") or 1)
            return _iso_week(int(match["year"]), int(match["week"])) + day - 1
        parts = _year_month_day(text, day_first)
        return parts and date(*parts).toordinal() - _EPOCH
    except (ValueError, OverflowError):
        return None


def possible_orders(texts: Iterable[str]) -> set[bool] | None:
    """The values of `day_first` that fit the most dates, or None if the choice changes nothing."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(_plain(text)))]
    if all(int(match[1]) == int(match[3]) for match in matches):
        return None
    fitting = {order: sum(parse_date(match[0], order) is not None for match in matches) for order in (True, False)}
    orders = {order for order, count in fitting.items() if count == max(fitting.values())}
    # Only day-first countries write dates with points.
    return {True} if len(orders) == 2 and all(match[2] == "." for match in matches) else orders


def seems_year_first(texts: Iterable[str]) -> bool:
    """Whether dates such as 26/01/05 go through more years than days, if they are read with the year last."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(_plain(text))) and len(match[4]) == 2]
    firsts, lasts = {match[1] for match in matches}, {match[4] for match in matches}
    return len(lasts) > max(2, len(firsts)) and all(int(first) > 12 for first in firsts)


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    first, *others = _RANGE.split(_WEEK_OF.sub("", text))
    if others and not re.search(r"\d{4}|\d[-/.]\d+[-/.]\d", first):
        first = _with_year_of(first, others[-1])
    return _WEEKDAY.sub("", first)


def _with_year_of(start: str, end: str) -> str:
    """The start of `Dec 29 - Jan 4, 2026` or of `5 - 11 January 2026`."""
    last = _with_month_name(end)
    if last is None:
        return start
    start = f"{start} {_MONTHS[last[1] - 1][:3]}" if start.strip(".").isdecimal() else start
    first = _with_month_name(f"{start} {last[0]}")
    return f"{start} {last[0] - (first is not None and first > last)}"


def _iso_week(year: int, week: int) -> int:
    return date.fromisocalendar(year, week, 1).toordinal() - _EPOCH


def _year_month_day(text: str, day_first: bool) -> tuple[int, int, int] | None:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (*filter(None, match.groups()), "1")[:3]
        return int(year), int(month), int(day)
    if match := _YEAR_LAST.fullmatch(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        return _full_year(match[4]), int(month), int(day)
    if match := _MONTH_YEAR.fullmatch(text):
        return int(match[2]), int(match[1]), 1
    return _with_month_name(text)


def _with_month_name(text: str) -> tuple[int, int, int] | None:
    words = [word for word in re.findall(r"[^\W\d_]+", text) if len(word) > 2]
    months = [number for number, names in enumerate(_MONTHS, 1) if len(words) == 1 and f" {words[0]}" in f" {names}"]
    numbers = sorted(re.findall(r"\d+", text), key=lambda number: len(number) == 4)
    if len(months) != 1 or not 1 <= len(numbers) <= 2 or len(numbers[-1]) not in (2, 4):
        return None
    # Spreadsheets show a month as `Jan-26`, whereas `Jan 26` is a day without a year.
    if len(numbers) == 1 and len(numbers[0]) == 2 and not re.fullmatch(r"\D+[-'’]\d\d", text):
        return None
    return _full_year(numbers[-1]), months[0], int(numbers[0]) if len(numbers) == 2 else 1


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) > 2 else int(digits) + (2000 if int(digits) < 70 else 1900)

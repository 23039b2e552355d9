"""Calendar dates as people write them. A log has few distinct dates, so each is read in plain Python."""

import re
from collections.abc import Iterable
from datetime import date

_MONTHS = (
    "jan|ene|gen", "feb|f[eé]v", "m[aä]r|mrz|mrt", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ago|ao[uû]", "se[pt]", "o[cku]t|ott", "nov", "d[eé][cz]|dic",
)  # fmt: skip
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})(?:[-/.月](\d{1,2})日?)?|(\d{4})(\d\d)(\d\d)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_ISO_WEEK = re.compile(r"(\d{4})-?w(\d\d)")
_EPOCH = date(1970, 1, 1).toordinal()


def parse_date(text: str, day_first: bool) -> int | None:
    """Days since 1970. A month or an ISO week stands for its first day."""
    text = _WEEKDAY.sub("", text.strip().lower())
    try:
        if match := _ISO_WEEK.fullmatch(text):
            return date.fromisocalendar(int(match[1]), int(match[2]), 1).toordinal() - _EPOCH
        parts = _year_month_day(text, day_first)
        return parts and date(*parts).toordinal() - _EPOCH
    except ValueError:
        return None


def possible_orders(texts: Iterable[str]) -> set[bool] | None:
    """The values of `day_first` that fit the most dates, or None if the choice changes nothing."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(_WEEKDAY.sub("", text.lower())))]
    if all(int(match[1]) == int(match[3]) for match in matches):
        return None
    fitting = {
        order: sum(parse_date(match[0], order) is not None for match in matches) for order in (True, False)
    }
    orders = {order for order, count in fitting.items() if count == max(fitting.values())}
    # Only day-first countries write dates with points.
    return {True} if len(orders) == 2 and all(match[2] == "." for match in matches) else orders


def _year_month_day(text: str, day_first: bool) -> tuple[int, int, int] | None:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (*filter(None, match.groups()), "1")[:3]
        return int(year), int(month), int(day)
    if match := _YEAR_LAST.fullmatch(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        return _full_year(match[4]), int(month), int(day)
    return _with_month_name(text)


def _with_month_name(text: str) -> tuple[int, int, int] | None:
    words = [word for word in re.findall(r"[^\W\d_]+", text) if len(word) > 2]
    months = [
        number for number, names in enumerate(_MONTHS, 1) if len(words) == 1 and re.match(names, words[0])
    ]
    numbers = sorted(re.findall(r"\d+", text), key=lambda number: len(number) == 4)
    if not months or not (len(numbers) == 2 or (len(numbers) == 1 and len(numbers[0]) == 4)):
        return None
    return _full_year(numbers[-1]), months[0], int(numbers[0]) if len(numbers) == 2 else 1


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) > 2 else int(digits) + (2000 if int(digits) < 70 else 1900)

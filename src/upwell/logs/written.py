"""Reads times of day out of text at the speed of its bytes.

A column has few shapes, a shape being a text with its digits left out. Each shape is studied once in Python,
which tells a kernel where in every text of that shape the hours, minutes and seconds stand.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from upwell.arrays import Array, read_only, string_buffers
from upwell.clock import HOUR, MINUTE, SECOND
from upwell.compiled import inner, kernel
from upwell.numbering import Numbering

U64 = np.uint64
NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?")

# CST and IST each name several zones, so they are left to --timezone.
_ZONE_HOURS = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2,
    "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12,
    "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
}  # fmt: skip
_MORNING, _AFTERNOON = ("午前", "上午", "오전"), ("午後", "下午", "오후")
_SUFFIX = (
    r"(?:\s*(?P<half>[AaPp])\.?\s?[Mm]\b\.?)?(?:\s*Uhr)?"
    rf"(?:\s*(?P<zone>(?i:{'|'.join(_ZONE_HOURS)})\b|[A-Z]{{3,4}}(?=$| +[0-9]{{4}}$)))?"
    r"(?:\s*(?P<sign>[-+−])(?P<hours>[0-9]{1,2}?):?(?P<minutes>[0-9]{2})?(?![0-9:]))?"
    r"(?:\s*(?:\([^()]*\)|\[[\w/+-]+\]?|(?<=[0-9]) [A-Z]{3,5}$))?"
)
_FRACTION = r"(?:[.,:](?P<fraction>[0-9]+))?"
_CLOCKS = [
    re.compile(clock.replace(r"\d", "[0-9]") + _SUFFIX)
    for clock in (
        rf"(?:(?P<part>{'|'.join(_MORNING + _AFTERNOON)})\s*)?(?<![0-9/.])(?P<hour>\d\d?)[:h時时](?P<minute>\d\d?)"
        rf"(?:[:m分](?P<second>\d\d?){_FRACTION})?[秒分]?(?![0-9:])",
        r"(?:(?<=.{5}\d[ T_])|(?<=-\d\d-))"
        rf"(?P<hour>\d\d?)[.-](?P<minute>\d\d)(?:[.-](?P<second>\d\d){_FRACTION})?(?![0-9./])",
        rf"(?<=^\d{{8}}[ T_-])(?P<hour>\d\d)(?P<minute>\d\d)(?:(?P<second>\d\d){_FRACTION})?",
        r"(?<=^\d{4}-\d\d-\d\d[ T])(?P<hour>\d\d)(?!\d)",
        r"(?<= )(?P<hour>\d\d?)(?=\s*[AaPp]\.?[Mm]\b)",
    )
]
_FIELDS = ("hour", "minute", "second", "fraction", "hours", "minutes", 0)
_LONGEST = 100


class Written(NamedTuple):
    """Each text, taken apart. All but `dates` have one entry for each."""

    dates: list[str]
    """The distinct texts that are left without the time of day."""
    date: Array
    """A position in `dates`."""
    microseconds: Array
    """From the date's midnight, less any offset from UTC."""
    possible: Array
    coarse: Array
    zoned: Array
    foreign: Array
    """The text names a zone that could be one of several."""
    numeric: Array


class _Shape(NamedTuple):
    spans: list[int]
    """The start and end, in bytes, of each of `_FIELDS`, the last being the whole time of day."""
    half: int = -1
    """The hours to add on a twelve-hour clock."""
    sign: int = 1
    zone: int = 0
    coarse: bool = True
    zoned: bool = False
    foreign: bool = False
    numeric: bool = False


def take_apart(texts: pa.Array | pa.ChunkedArray) -> Written:
    data, offsets = string_buffers(texts)

    def text(row: int, skipped: tuple[int, int] = (0, 0)) -> str:
        raw = data[offsets[row] : min(offsets[row + 1], offsets[row] + _LONGEST)].tobytes()
        return (raw[: skipped[0]] + b" " * bool(skipped[1]) + raw[skipped[1] :]).decode(errors="replace")

    hashes = np.empty(len(offsets) - 1, U64)
    _hash_shapes(data, offsets, hashes)
    shape, examples = Numbering().add(hashes)
    shapes = [_study(text(row)) for row in examples]
    plans = np.array([[*one.spans, one.half, one.sign, one.zone] for one in shapes], np.int64).reshape(-1, 17)
    microseconds, possible = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.bool_)
    _read_clocks(data, offsets, read_only(shape), read_only(plans), microseconds, possible, hashes)
    date, firsts = Numbering().add(hashes)
    dates = [_bare(text(row, tuple(plans[shape[row], 12:14]))) for row in firsts]
    facts = np.array([one[-4:] for one in shapes], np.bool_).reshape(-1, 4)
    return Written(dates, date, microseconds, possible, *(fact.take(shape) for fact in facts.T))


def _bare(date: str) -> str:
    return re.sub(r"(?<=\d)[Tt_]\s*$|\s(?:at|um|à|@)\s+$", "", date.strip("[]")).strip(" ,:-[]\t\u00a0")


def _study(text: str) -> _Shape:
    if NUMBER.fullmatch(text.strip()):
        return _Shape([0] * 13 + [len(text.encode())], numeric=True)
    match = next(filter(None, (clock.search(text) for clock in _CLOCKS)), None) if "\ufffd" not in text else None
    if match is None:
        return _Shape([0] * 14)
    found = match.groupdict()
    spans = [match.span(name) if name == 0 or found.get(str(name)) else (0, 0) for name in _FIELDS]
    half = (found["half"] or found.get("part") or "").lower()
    zone = _ZONE_HOURS.get((found["zone"] or "").upper())
    return _Shape(
        [len(text[:at].encode()) for span in spans for at in span],
        half=12 * (half in ("p", *_AFTERNOON)) if half else -1,
        sign=1 if found["sign"] == "+" else -1,
        zone=0 if found["sign"] else (zone or 0) * HOUR,
        coarse=not found.get("second"),
        zoned=zone is not None or bool(found["sign"]),
        foreign=zone is None and bool(found["zone"]) and not found["sign"],
    )


@inner
def _mixed(state: np.uint64, byte: int) -> np.uint64:
    return (state ^ U64(byte)) * U64(0x100000001B3)


@inner
def _digits(data: Array, start: int, end: int) -> int:
    number = 0
    for at in range(start, end):
        number = 10 * number + data[at] - 48
    return number


@kernel
def _hash_shapes(data: Array, offsets: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        state = U64(0xCBF29CE484222325)
        for at in range(U64(offsets[row]), U64(offsets[row + 1])):
            state = _mixed(state, 48 if 48 <= data[at] <= 57 else data[at])
        hashes[row] = state


@kernel
def _read_clocks(
    data: Array, offsets: Array, shape: Array, plans: Array, microseconds: Array, possible: Array, dates: Array
) -> None:
    for row in range(len(shape)):
        at, plan = offsets[row], shape[row]
        hour = _digits(data, at + plans[plan, 0], at + plans[plan, 1])
        minute = _digits(data, at + plans[plan, 2], at + plans[plan, 3])
        second = _digits(data, at + plans[plan, 4], at + plans[plan, 5])
        places = min(6, plans[plan, 7] - plans[plan, 6])
        fraction = _digits(data, at + plans[plan, 6], at + plans[plan, 6] + places)
        for _ in range(6 - places):
            fraction *= 10
        hours = _digits(data, at + plans[plan, 8], at + plans[plan, 9])
        minutes = _digits(data, at + plans[plan, 10], at + plans[plan, 11])
        if plans[plan, 14] >= 0 and hour <= 12:
            hour = hour % 12 + plans[plan, 14]
        offset = plans[plan, 15] * (hours * HOUR + minutes * MINUTE) + plans[plan, 16]
        microseconds[row] = hour * HOUR + minute * MINUTE + second * SECOND + fraction - offset
        possible[row] = hour <= 24 and minute < 60 and second <= 60 and hours <= 18 and minutes < 60
        state = U64(0xCBF29CE484222325)
        for index in range(U64(at), U64(at + plans[plan, 12])):
            state = _mixed(state, data[index])
        for index in range(U64(at + plans[plan, 13]), U64(offsets[row + 1])):
            state = _mixed(state, data[index])
        dates[row] = state

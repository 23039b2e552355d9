"""Tells quotes that enclose a field from quotes that somebody typed.

Many programs write queries into a delimited file as they are. A parser takes a lone quote at the start of such
a field for an opening one, and swallows every row up to the next quote.
"""

from typing import NamedTuple

import numpy as np

from upwell.arrays import Array, read_only
from upwell.compiled import inner, kernel
from upwell.files.blocks import MOST_RECORD_BYTES

_QUOTE, _LF, _CR = 34, 10, 13
_UNKNOWN, _TYPED = -2, -1


class Quoting(NamedTuple):
    records_end: int
    typed: Array
    """The offsets of quotes that start a field without enclosing it, and of escapes outside quotes."""
    enclosed: Array
    """The start and end of each quoted field that spans lines."""


def scan(data: bytes | memoryview, delimiter: str, escape: str, width: int, newline: bytes, last: bool) -> Quoting:
    """`last` says that no more text follows, so that a quote still open was a typed one."""
    text = read_only(np.frombuffer(data, np.uint8))
    typed, enclosed = np.empty(len(text) + 1, np.int64), np.empty((len(text) // 3 + 1, 2), np.int64)
    end, typed_count, enclosed_count = _scan(
        text, ord(delimiter), ord(escape), width, newline[0], last, typed, enclosed
    )
    return Quoting(end, typed[:typed_count], enclosed[:enclosed_count])


@inner
def _closing_quote(text: Array, opening: int, delimiter: int, escape: int, last: bool) -> tuple[int, bool]:
    at, spans_lines = opening + 1, False
    while at < len(text) and at - opening < MOST_RECORD_BYTES:
        byte = text[at]
        if byte == escape and at + 1 < len(text) and (escape != _QUOTE or text[at + 1] == _QUOTE):
            at += 1
            byte = text[at]
        elif byte == _QUOTE:
            if at + 1 == len(text):
                return (at if last else _UNKNOWN), spans_lines
            after = text[at + 1]
            return (at if after == delimiter or after == _LF or after == _CR else _TYPED), spans_lines  # noqa: SIM109
        spans_lines |= (byte == _LF) | (byte == _CR)
        at += 1
    return (_TYPED if last or at < len(text) else _UNKNOWN), spans_lines


@inner
def _all_whole_rows(text: Array, start: int, closing: int, delimiter: int, width: int, newline: int) -> bool:
    """Whether each line from `start` through the closing quote could be a record by itself."""
    fields, at, quoted = 1, start, False
    while at < len(text) and (at <= closing or text[at] != newline):
        if text[at] == newline:
            if fields < width:
                return False
            fields = 1
        quoted ^= at > closing and text[at] == _QUOTE
        fields += text[at] == delimiter and not quoted
        at += 1
    return width > 1 and fields >= width


@kernel
def _scan(
    text: Array, delimiter: int, escape: int, width: int, newline: int, last: bool, typed: Array, enclosed: Array
) -> tuple[int, int, int]:
    record, field, at, typed_count, enclosed_count = 0, 0, 0, 0, 0
    while at < len(text):
        byte = text[at]
        if byte == _QUOTE and at == field:
            closing, spans_lines = _closing_quote(text, at, delimiter, escape, last)
            if closing == _UNKNOWN:
                break
            if closing == _TYPED or (spans_lines and _all_whole_rows(text, record, closing, delimiter, width, newline)):
                typed[typed_count] = at
                typed_count += 1
            else:
                if spans_lines:
                    enclosed[enclosed_count, 0], enclosed[enclosed_count, 1] = at, closing
                    enclosed_count += 1
                at = closing
        elif byte == newline:
            record = field = at + 1
        elif (byte == delimiter) | (byte == _LF) | (byte == _CR):  # Arrow ends a row at either
            field = at + 1
        elif byte == escape and escape != _QUOTE:
            typed[typed_count] = at
            typed_count += 1
        at += 1
    return record, typed_count, enclosed_count

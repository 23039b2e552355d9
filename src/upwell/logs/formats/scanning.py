"""Cuts lines of a server's log into fields, and decodes the parameters in them."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, read_only, string_buffers, strings_from_buffers
from upwell.compiled import inner, kernel

_BACKSLASH, _PERCENT, _PLUS, _AMPERSAND, _QUESTION_MARK, _QUOTE, _SPACE, _COMMA = b'\\%+&?" ,'
_X, _TAB, _NEWLINE, _RETURN = b"xtnr"


def split_fields(
    lines: pa.Array | pa.ChunkedArray,
    fields: Sequence[tuple[str, str]],
    wanted: Collection[str],
    widths: Sequence[int] | None = None,
) -> pl.DataFrame:
    """`fields` are names, each with the text that ends it; the last runs to the end of the line.

    Fields are empty from the first whose ending is missing. `widths` are the bytes that each has at least.
    """
    data, offsets = string_buffers(lines)
    endings = [ending.encode() for _, ending in fields]
    starts, ends = (np.empty((len(fields), len(lines)), np.int64) for _ in range(2))
    edges, least = np.cumsum([0, *map(len, endings)]), np.array(widths or [0] * len(fields), np.int64)
    _split(data, offsets, _bytes(b"".join(endings)), edges, least, starts, ends)
    columns = {}
    for index, (name, _) in enumerate(fields):
        if name in wanted:
            places = np.concatenate([[0], np.cumsum(ends[index] - starts[index])])
            _gather(data, starts[index], places, text := np.empty(places[-1], np.uint8))
            columns[name] = strings_from_buffers(text, places)
    return pl.DataFrame(columns)


def parameter(addresses: pl.Series, name: str, *, escaped: bool = True, bare: bool = False) -> pl.Series:
    """The first value of a parameter in each URL, decoded, or null. `bare` texts hold only parameters.

    `escaped` texts come from a log that writes bytes as `\\xHH`. What is not UTF-8 is read as Latin-1.
    """
    data, offsets = string_buffers(addresses.to_arrow())
    text, places = np.empty(2 * (offsets[-1] - offsets[0]), np.uint8), np.zeros(len(offsets), np.int64)
    found = np.zeros(len(addresses), bool)
    _parameters(data, offsets, _bytes(f"{name}=".encode()), escaped, bare, text, places, found)
    values = pl.Series(strings_from_buffers(text[: places[-1]], places))
    return values if found.all() else values.set(pl.Series(~found), None)


def _bytes(text: bytes) -> Array:
    return read_only(np.frombuffer(text, np.uint8))


@inner
def _matches(data: Array, at: int, end: int, pattern: Array, first: int, last: int) -> bool:
    if at + last - first > end:
        return False
    while first < last and data[at] == pattern[first]:
        at, first = at + 1, first + 1
    return first == last


@inner
def _find(data: Array, at: int, end: int, endings: Array, first: int, last: int) -> int:
    """Where an ending next stands, unless escaped. A lone space after a comma is within a list."""
    if first == last:
        return end
    wanted = endings[first]
    spaced = wanted == _SPACE and last - first == 1
    while at < end:
        byte = data[at]
        if byte == _BACKSLASH:
            at += 1
        elif (
            byte == wanted
            and _matches(data, at, end, endings, first, last)
            and not (spaced and at > 0 and data[at - 1] == _COMMA)
        ):
            return at
        at += 1
    return -1


@kernel
def _split(data: Array, offsets: Array, endings: Array, edges: Array, least: Array, starts: Array, ends: Array) -> None:
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        while end > at and data[end - 1] <= _SPACE:
            end -= 1
        for field in range(len(least)):
            stop = _find(data, at + least[field], end, endings, edges[field], edges[field + 1])
            if stop < 0:
                starts[field, row] = ends[field, row] = at = end
            else:
                starts[field, row], ends[field, row] = at, stop
                at = stop + edges[field + 1] - edges[field]


@kernel
def _gather(data: Array, starts: Array, places: Array, text: Array) -> None:
    for row in range(len(starts)):
        source, target = np.uint64(starts[row]), np.uint64(places[row])
        for step in range(np.uint64(places[row + 1] - places[row])):
            text[target + step] = data[source + step]


@inner
def _digit(byte: int) -> int:
    letter = (byte | 32) - 97
    return byte - 48 if 48 <= byte <= 57 else letter + 10 if 0 <= letter < 6 else -256


@inner
def _hex(data: Array, at: int, end: int) -> int:
    """Negative unless two hexadecimal digits stand here."""
    return 16 * _digit(data[at]) + _digit(data[at + 1]) if at + 2 <= end else -1


@inner
def _decode(data: Array, at: int, end: int, escaped: bool, text: Array, place: int) -> int:
    while at < end and data[at] != _AMPERSAND:
        byte, step = data[at], 1
        if byte == _PLUS:
            byte = _SPACE
        elif byte == _PERCENT and _hex(data, at + 1, end) >= 0:
            byte, step = _hex(data, at + 1, end), 3
        elif byte == _BACKSLASH and escaped and at + 1 < end:
            byte, step = data[at + 1], 2
            if byte == _X and _hex(data, at + 2, end) >= 0:
                byte, step = _hex(data, at + 2, end), 4
            elif byte == _TAB or byte == _NEWLINE or byte == _RETURN:  # noqa: SIM109
                byte = _SPACE
            elif byte != _BACKSLASH and byte != _QUOTE:
                byte, step = _BACKSLASH, 1
        text[place] = byte
        at, place = at + step, place + 1
    return place


@inner
def _is_utf8(text: Array, at: int, end: int) -> bool:
    while at < end:
        lead = text[at]
        at += 1
        if lead < 0x80:
            continue
        more = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
        low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        if lead < 0xC2 or lead > 0xF4 or at + more > end:
            return False
        for _ in range(more):
            if not low <= text[at] <= high:
                return False
            at, low, high = at + 1, 0x80, 0xBF
    return True


@inner
def _from_latin1(text: Array, start: int, end: int) -> int:
    """Rewrite in place, from the back. Returns the new end."""
    longer = end
    for at in range(start, end):
        longer += text[at] >= 0x80
    place = longer
    for at in range(end - 1, start - 1, -1):
        byte = text[at]
        if byte >= 0x80:
            place -= 2
            text[place], text[place + 1] = 0xC0 | (byte >> 6), 0x80 | (byte & 0x3F)
        else:
            place -= 1
            text[place] = byte
    return longer


@kernel
def _parameters(
    data: Array, offsets: Array, name: Array, escaped: bool, bare: bool, text: Array, places: Array, found: Array
) -> None:
    place = 0
    for row in range(len(found)):
        at, end = offsets[row], offsets[row + 1]
        if not bare:
            while at < end and data[at] != _QUESTION_MARK:
                at += 1
            at += 1
        while at < end and not _matches(data, at, end, name, 0, len(name)):
            while at < end and data[at] != _AMPERSAND:
                at += 1
            at += 1
        if at < end:
            found[row], start = True, place
            place = _decode(data, at + len(name), end, escaped, text, place)
            if not _is_utf8(text, start, place):
                place = _from_latin1(text, start, place)
        places[row + 1] = place

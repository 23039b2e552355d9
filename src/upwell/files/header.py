"""Finds the header among a table's first rows: below titles, or nowhere."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from upwell.files.columns import numbered, simplify

Cells = Sequence[str]

_MOST_TITLE_ROWS = 40
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_DATED = re.compile(r"\d:\d\d|\d[-/.]\w+[-/.]\d|^\d{4}-W?\d\d$|^\d{8}|\w,? \d{4}$")
_ASIDE = re.compile(r"\s*(?:$|#(?:\s|#|-|$)|```|sep=)")


class Header(NamedTuple):
    names: list[str]
    rows: int
    """How many rows come before the first one of data."""
    known: int
    """How many of the names were expected."""


def find_header(rows: Sequence[Cells], expected: Collection[str]) -> Header:
    """`expected` are names that a header may have. A number among them is a column chosen by position."""
    width = _usual_width(rows)
    known = known_names(expected)
    top = {index: row for index, row in enumerate(rows[:_MOST_TITLE_ROWS]) if _filled(row)}
    named = {index: len(known.intersection(map(simplify, row))) for index, row in top.items()}
    first = next((index for index, row in top.items() if not _ASIDE.match(row[0]) or _filled(row) > 1), 0)
    if _is_list(rows, first, named):
        # Any line of a list may happen to be `search`, so a header stands first or is set apart.
        apart = [index for index in top if index <= 8 and named[index] and _is_set_apart(rows, index)]
        index = first if named.get(first) or not apart else apart[0]
        return Header(_unique(rows[index][:1] if rows else [], 1), index + 1, named.get(index, 0))

    wide = [index for index, row in top.items() if 2 * _filled(row) > width]
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width and _filled(row)]
    dated, numeric = _columns_like(_DATED.search, body), _columns_like(_NUMBER.fullmatch, body)
    data = {index for index, row in top.items() if any(_DATED.search(_cell(row, at)) for at in dated)}
    # Below the first row, one known word among numbers is a search for that word.
    data |= {index for index in wide[1:] if named[index] == 1 and _starts_data(top[index], numeric, False)}
    headings = [index for index in top if named[index] and index not in data]
    if candidates := [index for index in headings if index in wide or _filled(top[index]) > 1]:
        index = max(candidates, key=lambda index: (named[index], not _ASIDE.match(top[index][0]), -index))
        return Header(_unique(top[index], width), index + 1, named[index])

    index = next(iter(wide), first)
    by_position = any(name.isdecimal() for name in expected)
    if index in data or _starts_data(rows[index], numeric, by_position and not dated):
        return Header(numbered(width), index, 0)
    return Header(_unique(rows[index], width), index + 1, 0)


def known_names(expected: Collection[str]) -> set[str]:
    return {simplify(name) for name in expected if not name.isdecimal()} - {""}


def _filled(row: Cells) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _cell(row: Cells, at: int) -> str:
    return row[at].strip() if at < len(row) else ""


def _usual_width(rows: Sequence[Cells]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _is_list(rows: Sequence[Cells], first: int, named: dict[int, int]) -> bool:
    """In a plain list, only some lines happen to have a delimiter in them."""
    widths = [len(row) for row in rows if _filled(row)]
    if any(count > 1 for count in named.values()):
        return False
    headed = [index for index in named if named[index]]
    if headed and len(rows[headed[0]]) > 1 and len(rows[headed[0]]) == widths[-1]:
        return False
    if named.get(first):
        return len(rows[first]) == 1
    return not widths or 3 * widths.count(1) > len(widths)


def _is_set_apart(rows: Sequence[Cells], index: int) -> bool:
    return len(rows[index]) == 1 and bool(_ASIDE.match("".join(rows[index - 1])))


def _columns_like(test: Callable[[str], object], body: Sequence[Cells]) -> list[int]:
    columns = enumerate(zip(*body, strict=True))
    return [at for at, cells in columns if 2 * sum(bool(test(cell.strip())) for cell in cells) > len(cells)]


def _starts_data(row: Cells, numeric: Sequence[int], by_position: bool) -> bool:
    """Whether a row without a known name is like those below it."""
    if [cell.strip() for cell in row] == [str(number) for number in range(len(row))]:
        return False  # the header that pandas writes for unnamed columns
    return all(_NUMBER.fullmatch(_cell(row, at)) for at in numeric) if numeric else by_position


def _unique(header: Cells, width: int) -> list[str]:
    """Rows that all end in a delimiter are one cell wider than their header."""
    cells = [cell.strip() for cell in header]
    while len(cells) > width and not cells[-1]:
        cells.pop()
    names: dict[str, None] = {}
    for number, cell in enumerate(cells + [""] * (width == len(cells) + 1), start=1):
        name = cell or f"column {number}"
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)

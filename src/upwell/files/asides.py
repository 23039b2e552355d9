"""Rows of a table that are no data: blank ones, rules, comments and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

TOTAL = (
    r"(?:(?:grand |sub-?)?total[es]?|totaal|totalt|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|razem|Итого|"
    r"合計|合计|总计)"
)
_LABEL = re.compile(rf"{TOTAL}\s*(?:(?P<colon>[:：]).*|\(.*\)|g[eé]n[eé]ral)?", re.IGNORECASE)
_ASIDE = rf'(?i)^[\s,;|"\x1a\x00=_*+-]*$|^\s*"?(?:#(?:\s|#|-|$)|```|{TOTAL}\b|\(\d+ rows?\b)'
_BLANKS = ("", "-", "--")


def is_aside(text: str) -> bool:
    """Whether text that is known to be no proper row is a harmless one."""
    return bool(re.match(_ASIDE, text))


def are_asides(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_ASIDE)


@dataclass(frozen=True)
class Footing:
    """What a table's first rows are like, which tells a row of totals from a search for `Total`."""

    sums: Sequence[float]
    always_filled: Sequence[bool]

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], width: int) -> "Footing":
        body = [row for row in rows if len(row) == width and any(map(_number, row))]
        plain = [at for at, row in enumerate(body) if _label(row) is None]
        body = body[plain[0] : plain[-1] + 1] if plain else []
        columns = list(zip(*body, strict=True)) if len(body) > 1 else []
        return cls(
            [sum(map(_number, cells)) for cells in columns],
            [all(cell.strip() not in _BLANKS for cell in cells) for cells in columns],
        )

    def is_total(self, row: Sequence[str]) -> bool:
        """A row labelled as a total, that holds a sum or else lacks what the other rows all have."""
        if (label := _label(row)) is None:
            return False
        numbers = [(_number(cell), total) for cell, total in zip(row, self.sums, strict=False) if total > 0]
        if any(number == total for number, total in numbers):
            return True
        filled = self.always_filled or [True] * len(row)
        gaps = any(needed and cell.strip() in _BLANKS for cell, needed in zip(row, filled, strict=False))
        outsized = any(number >= total for number, total in numbers)
        return not label[0][0].islower() and (gaps or outsized or bool(label["colon"] and numbers))


def _label(row: Sequence[str]) -> re.Match[str] | None:
    """The label of a total is the row's first word, as it follows blanks and numbers only."""
    words = (cell.strip() for cell in row if any(map(str.isalpha, cell)))
    first = next((cell.strip() for cell in row if cell.strip()), "")
    return _LABEL.fullmatch(first) or (None if row[0].strip() else _LABEL.fullmatch(next(words, "")))


def _number(cell: str) -> float:
    """The whole part, which is enough to compare a sum, whichever mark is decimal."""
    match = re.fullmatch(r"\s*(\d{1,3}(?:[,.\s'’]\d{3}){1,5}|\d{1,18})(?:[.,]\d+)?\s*", cell)
    return float(re.sub(r"\D", "", match[1])) if match else 0.0

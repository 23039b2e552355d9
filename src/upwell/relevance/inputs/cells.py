"""Reads a column as ids, numbers or labels, whatever type it came in."""

import polars as pl

from upwell.errors import UpwellError
from upwell.files.numbers import is_missing, parse_numbers, require_numbers

_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_LABEL_WORDS = _TRUTHS | {
    **dict.fromkeys(["y", "t", "relevant"], "1"),
    **dict.fromkeys(["n", "f", "irrelevant", "not relevant", "non-relevant", "nonrelevant"], "0"),
}


def is_plain(column: pl.Series) -> bool:
    """Whether the cells are numbers, truth values or text, as opposed to times, lists and the like."""
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.String, pl.Categorical, pl.Enum, pl.Null)


def as_text(column: pl.Series) -> pl.Series:
    """Ids and categories, spelled so that they match across files. An empty cell is null."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise UpwellError(f"Column {column.name!r} should hold text or numbers, not {column.dtype}.")
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0").replace("NaN", None)
    if column.dtype.is_integer():
        return text
    if text.str.contains(r"^(?:-?\d+\.\d+)?$").all():
        # One empty cell makes pandas write a column of whole numbers with decimals.
        text = text.str.strip_suffix(".0")
    # Quepid puts a space, and Upwell an apostrophe, before text that a spreadsheet would run.
    return text.str.strip_chars().str.replace(r"^'([=+\-@])", "$1").replace("", None)


def as_numbers(column: pl.Series, source: str, words: dict[str, str] = _TRUTHS) -> pl.Series:
    """Float64 with null for a missing value. Anything else that is not a usable number is an error."""
    if not is_plain(column):
        raise UpwellError(f"{source}: column {column.name!r} should hold numbers, not {column.dtype}.")
    numbers = require_numbers(_words_as_digits(column, words), source)
    if numbers.is_nan().any():
        numbers = numbers.fill_nan(None)
    # Signals are kept as float32, as search engines keep them.
    if len(huge := numbers.cast(pl.Float32).is_infinite().arg_true()):
        raise UpwellError(
            f"{source}: column {column.name!r} has {column[huge[0]]!r} in row {huge[0] + 1}; "
            "write a smaller number, or leave the cell empty."
        )
    return numbers


def as_labels(column: pl.Series, source: str) -> pl.Series:
    """Grades, null where a pair is not judged."""
    labels = as_numbers(column, source, _LABEL_WORDS)
    # SVMlight writes two classes as -1 and +1. Elsewhere a negative grade means that nobody judged.
    if set(labels.drop_nulls().unique().head(3)) == {-1, 1}:
        return labels.clip(lower_bound=0)
    return labels.set((labels < 0).fill_null(False), None)


def numeric_share(column: pl.Series) -> float | None:
    """The share of the filled cells that hold numbers, or None when no cell is filled."""
    column = _words_as_digits(column, _TRUTHS)
    numbers = parse_numbers(column).fill_nan(None).count()
    filled = (~is_missing(column)).sum() if column.dtype == pl.String and numbers < len(column) else numbers
    return numbers / int(filled) if filled else None


def _words_as_digits(column: pl.Series, words: dict[str, str]) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    text = column.cast(pl.String)
    if text.cast(pl.Float64, strict=False).null_count() == text.null_count():
        return text
    return text.str.strip_chars().str.to_lowercase().replace_strict(words, default=text)

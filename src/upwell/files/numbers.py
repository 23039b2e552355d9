"""Numbers as people write them: `1,204`, `1.204,5`, `1 204`, `12%`."""

import polars as pl

from upwell.errors import UpwellError

MISSING = ["", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none"]

_GROUPED = r"^[+-]?[1-9]\d{0,2}(?:%s\d{3})+(?:%s\d*)?$"
_POINT_STYLE = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$|" + _GROUPED % (",", r"\.")
_COMMA_STYLE = r"^[+-]?(?:\d+,?\d*|,\d+)(?:e[+-]?\d+)?$|" + _GROUPED % (r"\.", ",")


def is_missing(texts: pl.Series) -> pl.Series:
    """Cells that say there is no value."""
    return texts.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def parse_numbers(column: pl.Series, *, whole: bool = False) -> pl.Series:
    """The column as Float64, null where a cell is no number. `12%` reads as 0.12.

    The decimal mark is the one that fits the most cells. Where both fit all, as in `1,204` or `1.204`, a point
    is decimal and a comma groups digits; for a column of `whole` numbers, both group digits.
    """
    if column.dtype != pl.String:
        return column.cast(pl.Float64, strict=False)
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count() and not (
        whole and column.str.contains(".", literal=True).any()
    ):
        return plain
    texts = column.str.to_lowercase().str.replace_all(r"[\s'’$€£¥]", "").str.replace("−", "-", literal=True)
    digits = texts.str.strip_suffix("%")
    by_point, by_comma = _read(digits, _POINT_STYLE, ",", "."), _read(digits, _COMMA_STYLE, ".", ",")
    if by_point.null_count() != by_comma.null_count():
        numbers = min(by_point, by_comma, key=pl.Series.null_count)
    elif whole:
        numbers = max(
            by_point, by_comma, key=lambda read: ((read % 1 == 0).sum(), (read.abs() >= 1000).sum())
        )
    else:
        numbers = by_point
    numbers = (numbers / 100).zip_with(texts.str.ends_with("%").fill_null(False), numbers)
    return numbers.zip_with(numbers.is_not_null() | plain.is_finite().fill_null(True), plain)


def require_numbers(column: pl.Series, source: str) -> pl.Series:
    """As `parse_numbers`, but a cell that is neither a number nor missing is an error."""
    numbers = parse_numbers(column)
    if column.dtype == pl.String and len(bad := (numbers.is_null() & ~is_missing(column)).arg_true()):
        raise UpwellError(
            f"{source}: column {column.name!r} should hold numbers, but row {bad[0] + 1} has {column[bad[0]]!r}."
        )
    return numbers


def _read(texts: pl.Series, style: str, grouping: str, decimal: str) -> pl.Series:
    bare = texts.str.replace_all(grouping, "", literal=True).str.replace(decimal, ".", literal=True)
    return bare.cast(pl.Float64, strict=False).set(~texts.str.contains(style).fill_null(False), None)

"""Numbers as people write them: `1,204`, `1.204,5`, `1 204`, `12%`."""

import polars as pl

from upwell.errors import UpwellError

MISSING = ["", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "(not set)"]

_GROUPED = r"^[+-]?[1-9](?:\d{0,2}|\d?(?:,\d\d)+)(?:%s\d{3})+(?:%s\d*)?$"  # 1,20,400 in India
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
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return pl.Series(column.name, dtype=pl.Float64).clear(len(column))
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.Float64, strict=False)
    column = column.cast(pl.String)
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count() and not (whole and column.str.contains(".", literal=True).any()):
        return plain
    if whole and len(column) > 1000:  # counts repeat, so each is read once
        distinct = column.drop_nulls().unique()
        return column.replace_strict(distinct, _parse_written(distinct, whole), return_dtype=pl.Float64)
    return _parse_written(column, whole)


def _parse_written(column: pl.Series, whole: bool) -> pl.Series:
    plain = column.cast(pl.Float64, strict=False)
    pointed = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # Decimal commas are plain to see once any of them is not followed by three digits.
    only_commas = pointed.null_count() == column.null_count() and not column.str.contains(".", literal=True).any()
    if only_commas and column.str.contains(r",\d\d?$|,\d{4}|^0,").any():
        return pointed
    texts = column.str.normalize("NFKC").str.to_lowercase().str.replace("−", "-", literal=True)
    texts = texts.str.replace_all(r"[\s'’\p{Sc}]", "")
    digits = texts.str.strip_suffix("%")
    by_point, by_comma = _read(digits, _POINT_STYLE, ",", "."), _read(digits, _COMMA_STYLE, ".", ",")
    if by_point.null_count() != by_comma.null_count():
        numbers = min(by_point, by_comma, key=pl.Series.null_count)
    elif whole:
        numbers = max(by_point, by_comma, key=lambda read: ((read % 1 == 0).sum(), (read.abs() >= 1000).sum()))
    else:
        numbers = by_point
    numbers = (numbers / 100).zip_with(texts.str.ends_with("%").fill_null(False), numbers)
    return numbers.zip_with(numbers.is_not_null() | plain.is_finite().fill_null(True), plain)


def require_numbers(column: pl.Series, source: str, *, whole: bool = False) -> pl.Series:
    """As `parse_numbers`, but a cell that is neither a number nor missing is an error."""
    numbers = parse_numbers(column, whole=whole)
    if column.dtype == pl.String and len(bad := (numbers.is_null() & ~is_missing(column)).arg_true()):
        raise UpwellError(
            f"{source}: column {column.name!r} should hold numbers, but row {bad[0] + 1} has {column[bad[0]]!r}."
        )
    return numbers


def _read(texts: pl.Series, style: str, grouping: str, decimal: str) -> pl.Series:
    bare = texts.str.replace_all(grouping, "", literal=True).str.replace(decimal, ".", literal=True)
    return bare.cast(pl.Float64, strict=False).set(~texts.str.contains(style).fill_null(False), None)

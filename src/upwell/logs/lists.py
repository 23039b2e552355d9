"""Ids, lists of them, and what stands in their place, as a table's cells hold them."""

import polars as pl
import pyarrow as pa

from upwell.arrays import string_buffers
from upwell.files.numbers import MISSING, is_missing

IDS = pl.List(pl.String)

_BRACKETED_ID = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,\[\]{}]+"""
_COMPACT = r'^\[(?:"[^"\\]*"(?:,"[^"\\]*")*)?\]$'
_BARE_ID = r"[^\s,;|]+"
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y"), ("0", "0.0", "false", "f", "no", "n")
_MOST_CLICKS = 99


def plain_ids(ids: pa.Array) -> pa.Array:
    """pandas writes `1103` as `1103.0` in a column that has a blank."""
    data, offsets = string_buffers(ids)
    if not len(data) or not (data.take(offsets[1:] - 2, mode="clip") == ord(".")).any():
        return ids
    return pl.Series(ids).str.replace(r"^(-?\d+)\.0$", "$1").to_arrow()


def single_ids(ids: pa.Array) -> pl.Series:
    """A list of one id for each cell, or of none where the cell says so."""
    texts = pl.Series(plain_ids(ids))
    given = pl.when(~texts.str.to_lowercase().is_in([*MISSING, *_NO])).then(texts)
    return pl.select(pl.concat_list(given).list.drop_nulls()).to_series()


def says_whether(texts: pl.Series) -> bool:
    """Whether a column such as `clicked` says yes or no, or how often, and not what."""
    values = texts.filter(~is_missing(texts)).unique().str.to_lowercase()
    numbers = values.cast(pl.Float64, strict=False)
    if not numbers.null_count() and (numbers == 0).any() and (numbers == 1).any():
        return bool((numbers <= _MOST_CLICKS).all())
    return bool(values.is_in([*_YES, *_NO]).all() and values.is_in(_YES).any())


def times_said(texts: pl.Series) -> pl.Series:
    """Yes is 1, a number is itself, and all else is 0."""
    yes = texts.str.to_lowercase().is_in(_YES).cast(pl.Int64)
    return texts.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).fill_null(yes).fill_null(0).clip(0)


def id_lists(column: pa.Array | pa.ChunkedArray | pl.Series) -> pl.Series:
    """Lists as they are, or from text like `["a", "b"]`, `a|b` or `a b`. A blank cell is null."""
    cells = pl.Series(column)
    if isinstance(cells.dtype, pl.List | pl.Array):
        return cells.cast(IDS).list.drop_nulls()
    if cells.dtype.is_float():
        cells = cells.cast(pl.Int64, strict=False)
    if cells.dtype == pl.String and cells.str.contains(_COMPACT).all():
        # Engines write their lists so, and splitting is several times faster than matching each id.
        inner = cells.str.strip_prefix('["').str.strip_suffix('"]')
        lists = pl.when(cells == "[]").then(pl.lit([], IDS)).otherwise(inner.str.split('","'))
        return pl.select(lists).to_series() if len(cells) else cells.cast(IDS)
    text = pl.col("text")
    quoted = text.str.extract_all(_BRACKETED_ID).list.eval(
        pl.element().filter(pl.element() != "null").str.strip_chars("\"'")
    )
    filled = ~text.str.to_lowercase().is_in(MISSING)
    lists = pl.when(text.str.contains(r"^[\[{]")).then(quoted).when(filled).then(text.str.extract_all(_BARE_ID))
    return pl.DataFrame({"text": cells.cast(pl.String).str.strip_chars()}).select(lists).to_series()


def holds_lists(column: pa.Array | pa.ChunkedArray) -> bool:
    cells = pl.Series(column)
    if cells.dtype == pl.String:
        return bool(cells.str.starts_with("[").any())
    return isinstance(cells.dtype, pl.List | pl.Array)


def holds_counts(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a column such as `purchases` says how many, and not which: all numbers, with a 0 among them."""
    if holds_lists(column):
        return False
    texts = pl.Series(column).cast(pl.String).replace("", None).drop_nulls()
    numbers = texts.cast(pl.Float64, strict=False)
    return not numbers.null_count() and bool((numbers == 0).any())

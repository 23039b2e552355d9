"""Lists of document ids, as a table's cells hold them."""

import polars as pl
import pyarrow as pa

IDS = pl.List(pl.String)

_BRACKETED_ID = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,\[\]{}]+"""
_COMPACT = r'^\[(?:"[^"\\]*"(?:,"[^"\\]*")*)?\]$'
_BARE_ID = r"[^\s,;|]+"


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
    lists = pl.when(text.str.contains(r"^[\[{]")).then(quoted).when(text != "").then(text.str.extract_all(_BARE_ID))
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

"""The lines of a whitespace-separated file, numbered for messages."""

import polars as pl

from upwell.errors import UpwellError
from upwell.files.opening import File, read_text


def numbered_lines(file: File, encoding: str | None) -> pl.DataFrame:
    """`line` and `text` of every line that is neither blank nor a comment."""
    lines = pl.DataFrame({"text": read_text(file, encoding).split("\n")}).with_row_index("line", offset=1)
    text = pl.col("text")
    lines = lines.with_columns(text.str.strip_chars(" \t\xa0\x1a\ufeff"))
    lines = lines.filter(text != "", ~text.str.starts_with("#"))
    if lines.is_empty():
        raise UpwellError(f"{file} has no rows.")
    return lines


def refuse_lines(rows: pl.DataFrame, wrong: pl.Expr, file: File, expected: str) -> None:
    """Name the first of `rows` that is wrong."""
    for line, text in rows.filter(wrong).select("line", "text").head(1).iter_rows():
        raise UpwellError(f"{file}, line {line}: expected {expected}, but found {text[:60]!r}.")

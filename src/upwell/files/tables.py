"""Reads a whole table into memory."""

from collections.abc import Collection

import polars as pl

from upwell.errors import UpwellError
from upwell.files.blocks import NOT_DATA
from upwell.files.columns import QUERY_NAMES
from upwell.files.sources import Source, open_table


def read_table(
    source: Source,
    *,
    expected: Collection[str] = QUERY_NAMES,
    format: str | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Every row of a file or frame. Columns of text files stay text, so `007` and `null` survive.

    `expected` are column names that help to find a header below title rows. A malformed row is an error.
    """
    if isinstance(source, pl.DataFrame):
        return source
    table = open_table(source, expected, format, encoding)
    frames = []
    for piece in table.pieces(table.columns):
        rows = piece.read()
        for line, reason in rows.left_out:
            if reason != NOT_DATA:
                raise UpwellError(f"{table.name}, line {line}: {reason}.")
        frames.append(pl.DataFrame(rows.table))
    if not frames:
        return pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    frame = pl.concat(frames)
    if frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes):
        return frame.filter(pl.any_horizontal(pl.all().fill_null("") != ""))
    return frame

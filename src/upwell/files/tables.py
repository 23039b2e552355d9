"""Reads a whole table into memory."""

from collections.abc import Collection, Iterator

import polars as pl

from upwell.errors import UpwellError
from upwell.files.blocks import NOT_DATA, Rows
from upwell.files.columns import QUERY_NAMES
from upwell.files.opening import check_fits
from upwell.files.sources import File, Piece, Source, Table, TextTable, open_table
from upwell.parallel import in_order


def read_table(
    source: Source, *, expected: Collection[str] = QUERY_NAMES, format: str | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Every row of a file or frame. Columns of text files stay text, so `007` and `null` survive.

    `expected` are column names that help to find a header below title rows. A malformed row is an error.
    """
    if isinstance(source, pl.DataFrame):
        return source
    return all_rows(open_table(source, expected, format, encoding))


def all_rows(table: Table) -> pl.DataFrame:
    frames = [pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))]
    for number, rows in enumerate(in_order(_read, _while_it_fits(table))):
        for line, reason in rows.left_out:
            if reason != NOT_DATA:
                raise UpwellError(f"{table.name}, line {line}: {reason}.")
        frames[number:] = [pl.DataFrame(rows.table)]
    return _without_headers(pl.concat(frames, how="vertical_relaxed"))


def _read(piece: Piece) -> Rows:
    return piece.read()


def _while_it_fits(table: Table) -> Iterator[Piece]:
    size = 0
    for piece in table.pieces(table.columns):
        size += piece.size
        if isinstance(table, TextTable) and isinstance(table.path, File):
            check_fits(table.path, size)
        yield piece


def _without_headers(frame: pl.DataFrame) -> pl.DataFrame:
    """Files joined end to end repeat their header."""
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    if not frame.to_series(1).eq(frame.columns[1]).any():
        return frame
    return frame.remove(pl.all_horizontal(cells.str.strip_chars(" \ufeff") == cells.name for cells in frame))

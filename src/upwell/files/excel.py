"""Workbooks. Their sheets are written out as CSV in memory, so titles, totals and blanks read as in any file."""

import io
import zipfile
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from string import ascii_uppercase
from typing import Any, NamedTuple

import polars as pl

from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.files.asides import Footing
from upwell.files.columns import QUERY_NAMES, listing, match_column, simplify
from upwell.files.delimited import Delimited
from upwell.files.header import Header, find_header
from upwell.files.opening import BLOCK_BYTES, DAMAGE, File, check_fits, damaged, held_whole, opened
from upwell.files.pieces import Table
from upwell.files.text import TextTable

MOST_CELLS = 60_000_000
"""In the rectangle around a sheet's cells, all of which the reader holds in memory."""

_TOP_ROWS = 200


class _Sheet(NamedTuple):
    name: str
    header: Header
    texts: pl.DataFrame


def open_excel(file: File, expected: Collection[str], encoding: str | None) -> Table:
    """The sheet whose header fits best, and any others with the same header."""
    import fastexcel

    with opened(file) as stream:
        content = held_whole(file, iter(partial(stream.read, BLOCK_BYTES), b""))
    _check_size(file, content)
    try:
        book = fastexcel.read_excel(content)
        sheets = _chosen(list(_sheets(book, file, expected)), file)
        bodies = [_body(book, sheet) for sheet in sheets]
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise UpwellError(f"{file} is damaged, locked with a password, or not a workbook.") from error
    _refuse_copies(bodies, sheets, file)
    return _as_text_table(file, sheets[0], bodies)


def _sheets(book: Any, file: File, expected: Collection[str]) -> Iterator[_Sheet]:
    if file.sheet is not None and file.sheet not in book.sheet_names:
        raise UpwellError(f"{file}: there is no such sheet; the workbook has {listing(book.sheet_names)}.")
    for name in [file.sheet] if file.sheet else book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and sheet.height and (file.sheet or sheet.visible == "visible"):
            texts = _as_written(sheet.to_polars())
            yield _Sheet(name, find_header(texts[:_TOP_ROWS].fill_null("").rows(), expected), texts)


def _chosen(sheets: Sequence[_Sheet], file: File) -> list[_Sheet]:
    if not sheets:
        raise UpwellError(f"{file} is empty; name a workbook with a header and rows.")

    def fit(sheet: _Sheet) -> tuple[bool, int, int]:
        return bool(match_column(sheet.header.names, QUERY_NAMES)), sheet.header.known, len(sheet.texts)

    best = [simplify(name) for name in max(sheets, key=fit).header.names]
    chosen = [sheet for sheet in sheets if [simplify(name) for name in sheet.header.names] == best]
    if len(sheets) > 1:
        note(f"Reading {listing([sheet.name for sheet in chosen])} of {file}; {file}/SHEET names another sheet.")
    return chosen


def _body(book: Any, sheet: _Sheet) -> pl.DataFrame:
    """Read as text, a number loses digits; read by type, a query that spells `null` is lost. So both are read."""
    texts = _as_written(sheet.texts[sheet.header.rows :])
    if texts.is_empty():
        return texts
    cells = book.load_sheet(sheet.name, header_row=None, skip_rows=sheet.header.rows, schema_sample_rows=None)
    typed = cells.to_polars()
    return texts.with_columns(
        _as_text(exact).fill_null(text).alias(text.name)
        for exact, text in zip(typed, texts, strict=True)
        if exact.dtype in (pl.Float64, pl.Duration)
    )


def _as_written(cells: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_as_text(column).alias(str(at)) for at, column in enumerate(cells)])


def _as_text(column: pl.Series) -> pl.Series:
    """A sheet keeps whole numbers as floats, dates as midnights, and times of day as moments of its day zero."""
    if column.dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        column = column.dt.total_milliseconds().cast(pl.Datetime("ms")).dt.to_string("%T%.f")
    texts = column.cast(pl.String).str.replace(r"^(?:1899-12-3[01]|1904-01-01) (\d\d:)", "$1")
    moments = texts.filter(texts.str.contains(r"^\d{4}-\d\d-\d\d[ T]\d\d:"))
    midnights = len(moments) > 0 and moments.str.ends_with("00:00:00").all()
    return texts.str.replace(r"(\d)[ T]00:00:00$", "$1") if midnights else texts


def _refuse_copies(bodies: Sequence[pl.DataFrame], sheets: Sequence[_Sheet], file: File) -> None:
    """Sheets that continue each other add up, but an extract of one would count its rows twice."""
    distinct = [body.unique() for body in bodies] if len(bodies) > 1 else []
    if distinct and 2 * (sum(map(len, distinct)) - len(pl.concat(distinct).unique())) > min(map(len, distinct)):
        raise UpwellError(
            f"The sheets {listing([sheet.name for sheet in sheets])} of {file} repeat each other's rows; "
            f"name one, like {file}/{sheets[0].name}"
        )


def _as_text_table(file: File, first: _Sheet, bodies: Sequence[pl.DataFrame]) -> Table:
    header, text = first.header, io.BytesIO()
    starts = []
    for part in (first.texts[: max(0, header.rows - 1)], first.texts[: header.rows][-1:], *bodies):
        starts.append(text.tell())
        part.write_csv(text, include_header=False, quote_style="non_numeric")
    content = text.getvalue()
    footing = Footing.of(bodies[0][:_TOP_ROWS].fill_null("").rows(), len(header.names))
    layout = Delimited(header.names, starts[2], b"\n", ",", '"', footing, starts[1], well_quoted=True)
    return TextTable(File(file.name, len(content), partial(io.BytesIO, content)), layout, "utf-8")


def _check_size(file: File, content: bytes) -> None:
    """The reader takes whatever memory a file asks for, so the file is measured first."""
    if not content.startswith(b"PK"):
        return
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_fits(file, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as part:
                cells = _spanned_cells(iter(partial(part.read, BLOCK_BYTES), b""))
            if cells > MOST_CELLS:
                raise UpwellError(f"A sheet of {file} spans over {MOST_CELLS:,} cells; save it as CSV.")
    except UpwellError:
        raise
    except (*DAMAGE, RuntimeError, ValueError) as error:
        raise damaged(file.name, error) from error


def _spanned_cells(chunks: Iterator[bytes]) -> int:
    rows = columns = 0
    tail = b""
    for chunk in chunks:
        text = pl.Series([(tail + chunk).decode("latin-1")])
        names = text.str.extract_all(r"""\sr=["'][A-Z]{1,3}\d{1,12}""").explode().drop_nulls().str.slice(4)
        letters = names.str.strip_chars_end("0123456789").unique()
        numbers = names.str.strip_chars_start(ascii_uppercase).cast(pl.Int64).to_numpy()
        rows, columns = max(rows, numbers.max(initial=0)), max([columns, *map(_column_number, letters)])
        tail = chunk[-24:]
    return int(rows) * columns


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters)))

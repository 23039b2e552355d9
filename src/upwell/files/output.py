"""Writes a table in the format that its file name asks for."""

import glob
import io
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from upwell.errors import UpwellError, choose

_ISO_TIME = "%Y-%m-%dT%H:%M:%S%.f%:z"
_FORMULA = r"[=+\-@＝＋－＠]"
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_575, 32_767


def check_output(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written or that is one of the inputs."""
    if not path.parent.is_dir():
        raise UpwellError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise UpwellError(f"Cannot write {path}: it is a folder.")
    names = [os.fspath(item) for item in inputs if isinstance(item, str | os.PathLike)]
    if path.exists() and any(_reads(name, path) for name in names):
        raise UpwellError(f"{path} is an input; name another file for the output.")


def _reads(name: str, file: Path) -> bool:
    """Whether an input is this file, a part of it, or a folder or glob that holds it."""
    source = Path(name)
    if source.is_dir():
        return source.resolve() in file.resolve().parents and not (source / "manifest.json").exists()
    paths = [source, *source.parents, *map(Path, glob.glob(name, recursive=True))]  # noqa: PTH207
    return any(path.is_file() and path.samefile(file) for path in paths)


def table_writer(path: Path) -> Callable[[pl.DataFrame, Path], None]:
    return choose(_WRITERS, path.suffix.lower(), "output format")


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write .csv, .tsv, .json, .jsonl, .parquet or .xlsx. The file appears whole or not at all."""
    write = table_writer(Path(path))
    with replacing(Path(path)) as draft:
        write(table, draft)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if all goes well."""
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.draft")
    try:
        yield draft
        if path.is_file() and draft.is_file():
            shutil.copymode(path, draft)  # a file that its owner made private stays so
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def to_json(table: pl.DataFrame) -> str:
    """An array of row objects, with times in ISO 8601."""
    return with_text_times(table).write_json()


def to_csv(table: pl.DataFrame) -> str:
    """As it would be written to a file, and so safe to open in a spreadsheet."""
    return _for_spreadsheets(table).write_csv()


def with_text_times(table: pl.DataFrame) -> pl.DataFrame:
    zoned = cs.datetime(time_zone="*").dt.to_string(_ISO_TIME).str.replace(r"\+00:00$", "Z")
    return table.with_columns(zoned, cs.datetime(time_zone=None).dt.to_string("iso:strict"))


def _flattened(table: pl.DataFrame) -> pl.DataFrame:
    """Cells hold no lists or records, so lists are joined and records become JSON."""

    def as_text(cell: pl.Expr, dtype: object) -> pl.Expr:
        if isinstance(dtype, pl.List):
            return cell.list.eval(as_text(pl.element(), dtype.inner)).list.join(" | ")
        return cell.struct.json_encode() if isinstance(dtype, pl.Struct) else cell.cast(pl.String)

    nested = [as_text(pl.col(name), dtype) for name, dtype in table.schema.items() if dtype.is_nested()]
    return table.with_columns(*nested, (cs.enum() | cs.categorical()).cast(pl.String))


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    safe = pl.DataFrame([_defused(cells) if cells.dtype == pl.String else cells for cells in _flattened(table)])
    safe.columns = _defused(pl.Series(safe.columns, dtype=pl.String)).to_list()
    return with_text_times(safe)


def _defused(texts: pl.Series) -> pl.Series:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe before it keeps it text."""
    if not texts.str.contains(r"[=+\-@＝＋－＠\t\r]").any():
        return texts
    # Where semicolons are the custom, a spreadsheet starts a new cell at each one, whatever the quotes say.
    inner = texts.str.replace_all(rf'([;\t\r\n])([ "]*{_FORMULA})', "${1}'${2}")
    return inner.str.replace(rf"^(?:\s*{_FORMULA}|[\t\r])", "'$0")


def _write_excel(table: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(table) > _EXCEL_ROWS:
        raise UpwellError(f"{len(table):,} rows do not fit in an Excel sheet; write .csv or .parquet instead.")
    cells = _flattened(table).with_columns(cs.datetime().dt.replace_time_zone(None), cs.float().fill_nan(None))
    options = {"constant_memory": True, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with _as_os_errors(), xlsxwriter.Workbook(written := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        # XlsxWriter would otherwise turn some strings into formulas and links.
        sheet.add_write_handler(str, _write_text)
        for at, column in enumerate(cells.head(1000)):
            longest = max([len(column.name) + 2, *(len(str(cell)) for cell in column.drop_nulls())])
            sheet.set_column(at, at, min(60, longest + 2))
        sheet.write_row(0, 0, cells.columns, book.add_format({"bold": True}))
        for number, row in enumerate(cells.iter_rows(), start=1):
            sheet.write_row(number, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(cells), max(0, cells.width - 1))
    path.write_bytes(written.getbuffer())


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from xlsxwriter.exceptions import FileCreateError

    try:
        yield
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _write_text(sheet: Any, row: int, column: int, text: str, style: object = None) -> int:
    return int(sheet.write_string(row, column, text[:_EXCEL_CHARACTERS], style))


def _write_parquet(table: pl.DataFrame, path: Path) -> None:
    try:
        table.write_parquet(path, compression="lz4", statistics=False)
    except pl.exceptions.ComputeError as error:
        # This is how Polars reports a full disk.
        raise OSError(f"Cannot write in {path.parent}: {str(error).rpartition(': ')[2]}") from error


_WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    ".csv": lambda table, path: _for_spreadsheets(table).write_csv(path),
    ".tsv": lambda table, path: _for_spreadsheets(table).write_csv(path, separator="\t"),
    ".json": lambda table, path: with_text_times(table).write_json(path),
    ".jsonl": lambda table, path: with_text_times(table).write_ndjson(path),
    ".parquet": _write_parquet,
    ".xlsx": _write_excel,
}

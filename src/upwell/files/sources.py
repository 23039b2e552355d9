"""A file or frame, opened as named columns whose rows come in pieces."""

import os
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from upwell.errors import UpwellError, choose
from upwell.files.delimited import Delimited
from upwell.files.excel import open_excel
from upwell.files.finding import Source, expand, files_of, is_workbook
from upwell.files.joined import join_tables
from upwell.files.jsonlines import JsonLines, as_json_lines, is_json_document
from upwell.files.opening import File, decompressed_chunks, opened, utf8_chunks
from upwell.files.pieces import Piece, Table
from upwell.files.text import TextTable
from upwell.files.typed import frame_table, open_parquet

__all__ = [
    "FORMATS",
    "File",
    "Piece",
    "Source",
    "Table",
    "TextTable",
    "expand",
    "format_of",
    "open_table",
    "text_sample",
]

_SAMPLE_BYTES = 1 << 20
_NO_TABLES = {
    rb"(?s).{257}ustar[\0 ]": "a tar archive; unpack it and name the folder",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive that Upwell cannot open; unpack it first",
    rb"%PDF-": "a PDF; export the table as CSV",
    rb"(?i)\W*<(?:!doctype html|html\b|\?xml )": "a web page or XML; export the table as CSV",
}


def open_table(
    source: Source, expected: Collection[str] = (), format: str | None = None, encoding: str | None = None
) -> Table:
    """Open a file by what it holds, not by its name. `expected` names help to find a header below titles.

    The files of a folder, glob or archive read as one table.
    """
    if isinstance(source, File):
        return choose(FORMATS, (format or format_of(source, encoding)).lower(), "format")(source, expected, encoding)
    if not isinstance(source, str | os.PathLike):
        return frame_table(source, "DataFrame")
    return join_tables(files_of(source), partial(open_table, expected=expected, format=format, encoding=encoding))


def format_of(file: File, encoding: str | None = None) -> str:
    """One of `FORMATS`. Any text that is not JSON counts as csv."""
    if is_workbook(file):
        return "excel"
    with opened(file) as stream:
        head = next(decompressed_chunks(stream, 512), b"")
    for start, what in _NO_TABLES.items():
        if re.match(start, head):
            raise UpwellError(f"{file} is {what}.")
    if head.startswith(b"PAR1"):
        return "parquet"
    sample = text_sample(file, encoding)
    return "jsonl" if is_json_document(sample) or sample.lstrip().startswith(b"{") else "csv"


def text_sample(file: File | Path, encoding: str | None = None) -> bytes:
    """The start of a text file, as UTF-8. Its last line may be cut."""
    with opened(file) as stream:
        sample = next(utf8_chunks(stream, encoding), b"")[:_SAMPLE_BYTES]
    if not sample.strip():
        raise UpwellError(f"{file} is empty; name a file with a header and rows.")
    if sample[:1024].count(b"\0") > 8:
        raise UpwellError(f"{file} is not text; Upwell reads {', '.join(FORMATS)}.")
    return sample


def _open_delimited(file: File, expected: Collection[str], encoding: str | None, delimiter: str | None) -> Table:
    return TextTable(file, Delimited.detect(text_sample(file, encoding), expected, delimiter, file.name), encoding)


def _open_json_lines(file: File, expected: Collection[str], encoding: str | None) -> Table:
    sample = text_sample(file, encoding)
    if is_json_document(sample):
        file, encoding = as_json_lines(file, encoding), "utf-8"
        sample = text_sample(file, encoding)
    layout = JsonLines.detect(sample)
    if not layout.names:
        raise UpwellError(f"{file} is not JSON Lines; write one whole JSON object on each line.")
    return TextTable(file, layout, encoding)


FORMATS: dict[str, Callable[[File, Collection[str], str | None], Table]] = {
    "csv": partial(_open_delimited, delimiter=None),
    "tsv": partial(_open_delimited, delimiter="\t"),
    "jsonl": _open_json_lines,
    "parquet": open_parquet,
    "excel": open_excel,
}

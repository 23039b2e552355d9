"""CSV, TSV and their kin."""

import csv
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from upwell.arrays import Array, string_buffers, strings_from_buffers, whole
from upwell.errors import UpwellError
from upwell.files.asides import TOTAL, Footing, is_aside
from upwell.files.blocks import NOT_DATA, Block, Rows, newline_of
from upwell.files.columns import simplify
from upwell.files.header import find_header, known_names

MOST_COLUMNS = 20_000

_SNIFFED_LINES = 200
_STAND_INS = {'"': "\x1a", "\\": "\x1c"}
"""What takes the place of a typed quote or backslash while Arrow parses."""
_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"
_EDGE_BYTES = 4096
"""Totals stand this near the start or end of a file."""
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_BYTE_ORDER_MARKS = re.compile(rb"(?:\xef\xbb\xbf)+")
_MARKS = np.isin(np.arange(256), list(b" \t-`\0\x1a"))
"""The bytes that a cell of a blank row or rule can start with."""


@dataclass(frozen=True)
class Delimited:
    names: Sequence[str]
    start: int
    newline: bytes
    delimiter: str
    escape: str
    footing: Footing | None
    """None to keep rows of totals."""
    header_start: int
    """Where the rows start if the header is one of them."""
    well_quoted: bool = False
    """Known to hold no quote that somebody typed and nobody escaped."""

    @classmethod
    def detect(
        cls, sample: bytes, expected: Collection[str], delimiter: str | None = None, source: str = "The file"
    ) -> "Delimited":
        """Find the dialect, and the header below any titles. `expected` are names that a header may have."""
        lines = [match[0] for match in islice(_LINE.finditer(sample), _SNIFFED_LINES)]
        texts = [line.decode(errors="replace").strip("\r\n").replace("\0", "") for line in lines]
        if any(text.count(mark) >= MOST_COLUMNS for text in texts for mark in _DELIMITERS):
            raise UpwellError(f"{source} has over {MOST_COLUMNS:,} columns; is this a table?")
        sniffed, escape = _plain_dialect(texts, known_names(expected)) or _sniff(texts)
        delimiter = delimiter or sniffed
        rows, ends = _first_rows(texts, delimiter)
        header = find_header(rows, expected)
        starts = [sum(map(len, lines[:end])) for end in [0, *ends][: header.rows + 1][-2:]]
        footing = Footing.of(rows[header.rows :], len(header.names))
        delimiter = delimiter if len(header.names) > 1 else _NO_DELIMITER
        return cls(header.names, starts[-1], newline_of(sample), delimiter, escape, footing, starts[0])

    def records_end(self, data: bytes) -> int:
        if b'"' not in data:
            return data.rfind(self.newline) + 1
        return self._quoting(data, last=False)[0]

    def parse(self, block: Block, columns: Sequence[str]) -> Rows:
        if marks := _BYTE_ORDER_MARKS.match(block.data):  # Arrow would skip one, and the line numbers would not
            block = replace(block, data=block.data[marks.end() :] or self.newline)
        data = np.frombuffer(block.data, np.uint8)
        typed, enclosed = np.empty(0, np.int64), np.empty((0, 2), np.int64)
        if b'"' in block.data or self.escape != '"':
            _, typed, enclosed = self._quoting(block.data, last=True)
        if len(typed):
            data = data.copy()
            data[typed] = np.where(data[typed] == ord('"'), *map(ord, _STAND_INS.values()))
        table, ragged = self._read(data, columns, multiline=len(enclosed) > 0)
        asides = [*self._totals(block.data), *(self._blanks(block.data) if _may_be_blank(table) else ())]
        aside_lines: list[int] = []
        if asides:
            data, aside_lines = _erased(data, asides, enclosed, self.newline)
            table, ragged = self._read(data, columns, multiline=len(enclosed) > 0)
        if len(typed):
            table = pa.table([_restored(column) for column in table.columns], table.column_names)

        def lines() -> Array:
            return block.first_line + _record_lines(data, enclosed, self.newline)

        known_lines = lines() if ragged else np.empty(0)
        left_out = [(int(known_lines[record]), reason) for record, reason in ragged.items()]
        left_out += [(block.first_line + line, NOT_DATA) for line in aside_lines]
        return Rows(table, lambda: np.delete(lines(), list(ragged)), sorted(left_out))

    def _totals(self, data: bytes) -> Iterator[tuple[int, int]]:
        """The span of each row of totals near either end."""
        if self.footing is None or len(self.names) < 2:
            return
        labelled = re.compile(
            rb'%s(?i:[ "]*(?:%s|%s))' % (self.newline, TOTAL.encode(), re.escape(self.delimiter).encode())
        )
        starts = {match.start() for match in labelled.finditer(self.newline + data[:_EDGE_BYTES])}
        starts |= {match.start() + 1 for match in labelled.finditer(data, max(0, len(data) - _EDGE_BYTES))}
        for line in filter(None, (_LINE.match(data, start) for start in starts)):
            text = line[0].rstrip(b"\r\n")
            if self.footing.is_total(_cells(text.decode(errors="replace"), self.delimiter)):
                yield line.start(), line.start() + len(text)

    def _blanks(self, data: bytes) -> Iterator[tuple[int, int]]:
        """The span of each run of rows without a value. In a list, a dash or an empty quotation is a value."""
        marks = rb" \t\0\x1a" + (re.escape(self.delimiter.encode()) + rb'"\-') * (len(self.names) > 1)
        line = rb"(?:[%s]++|```\w*)(?![^\r\n])" % marks
        for run in re.finditer(self.newline + rb"(%s(?:[\r\n]++%s)*+)" % (line, line), self.newline + data):
            yield run.start(1) - 1, run.end(1) - 1

    def _quoting(self, data: bytes | memoryview, last: bool) -> tuple[int, Array, Array]:
        from upwell.files.quotes import scan  # loads Numba, which a file without quotes can do without

        width = 0 if self.well_quoted else len(self.names)
        return scan(data, self.delimiter, self.escape, width, self.newline, last)

    def _read(self, data: Array, columns: Sequence[str], multiline: bool) -> tuple[pa.Table, dict[int, str]]:
        """The rows, and why each record that is not among them was left out."""
        try:
            # Checking the whole block for UTF-8 is several times faster than checking each cell.
            strings_from_buffers(data, np.array([0, len(data)])).validate(full=True)
            return self._read_with(data.data, columns, multiline, None), {}
        except pa.ArrowInvalid:
            mended = data.tobytes().decode(errors="replace").encode()
        ragged: dict[int, str] = {}

        def leave_out(row: pyarrow.csv.InvalidRow) -> str:
            reason = f"{row.actual_columns} fields where the header has {row.expected_columns}"
            ragged[row.number - 1] = NOT_DATA if is_aside(row.text) else reason
            return "skip"

        return self._read_with(mended, columns, multiline, leave_out), ragged

    def _read_with(
        self, data: bytes | memoryview, columns: Sequence[str], multiline: bool, on_ragged: object
    ) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=self.names, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                escape_char=self.escape != '"' and self.escape,
                newlines_in_values=multiline,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.string()), include_columns=columns, check_utf8=False
            ),
        )


def _plain_dialect(lines: list[str], known: set[str]) -> tuple[str, str] | None:
    """A first line of known names shows its own delimiter, which spares loading the sniffer."""
    found = [mark for mark in _DELIMITERS if len(known.intersection(map(simplify, lines[0].split(mark)))) >= 2]
    return (found[0], '"') if found and not any('\\"' in line for line in lines) else None


def _sniff(lines: list[str]) -> tuple[str, str]:
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as db:
        path = Path(folder, "sample.csv")
        path.write_text("".join(f"{line}\n" for line in lines if line.strip()), encoding="utf-8")
        options = "ignore_errors = true, null_padding = true, all_varchar = true, comment = ''"
        # Binding the path as a parameter would make DuckDB import pandas.
        literal = str(path).replace("'", "''")
        try:
            found = db.sql(f"select Delimiter, Quote, Escape from sniff_csv('{literal}', {options})").fetchall()
        except duckdb.Error:
            return ",", '"'
    delimiter, quote, escape = found[0]
    return delimiter, "\\" if (quote, escape) == ('"', "\\") else '"'


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _first_rows(lines: Sequence[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The cells of each row, and the number of lines up to its end. A quoted heading may span two or three."""
    rows, ends, at = [], [], 0
    while at < len(lines):
        spans = (span for span in (1, 2, 3) if _is_whole_row(" ".join(lines[at : at + span]), delimiter))
        span = next(spans, 1)
        rows.append(_cells(" ".join(lines[at : at + span]), delimiter))
        ends.append(at := at + span)
    return rows, ends


def _is_whole_row(line: str, delimiter: str) -> bool:
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True), None) is not None
    except csv.Error:
        return False


def _may_be_blank(table: pa.Table) -> bool:
    """Whether each column has a cell that is empty or starts like a rule. Most tables fail on their first."""
    for column in table.columns if len(table) else ():
        _, offsets, data = whole(column).buffers()
        starts = np.frombuffer(offsets, np.int32, len(table) + 1)
        filled = (starts[1:] > starts[:-1]).all()
        if filled and not _MARKS.take(np.frombuffer(data, np.uint8).take(starts[:-1])).any():
            return False
    return len(table) > 0


def _erased(data: Array, spans: Sequence[tuple[int, int]], enclosed: Array, newline: bytes) -> tuple[Array, list[int]]:
    """The text with these rows turned into empty lines, which Arrow skips, and the lines that they were on."""
    filler, erased = ord("\r" if newline == b"\n" else "\n"), data.copy()
    for start, end in spans:
        first, last = np.searchsorted(enclosed.ravel(), [start, end])
        if first == last and first % 2 == 0:
            erased[start:end][erased[start:end] != newline[0]] = filler
    before, after = (_record_lines(text, enclosed, newline) for text in (data, erased))
    return erased, np.setdiff1d(before, after).tolist()


def _restored(column: pa.ChunkedArray) -> pa.Array:
    data, offsets = string_buffers(column)
    text = data.tobytes()
    for typed, stand_in in _STAND_INS.items():
        text = text.replace(stand_in.encode(), typed.encode())
    return strings_from_buffers(np.frombuffer(text, np.uint8), offsets).cast(pa.string())


def _record_lines(data: Array, enclosed: Array, newline: bytes) -> Array:
    """How many lines come before each record, counting records as Arrow does: empty lines are none."""
    controls = np.flatnonzero(data <= ord("\r"))
    breaks = controls[np.isin(data[controls], list(b"\r\n"))]
    starts, ends = np.append(0, breaks + 1), np.append(breaks, len(data))
    lines = np.append(0, np.cumsum(data[breaks] == newline[0]))
    return np.asarray(lines[(ends > starts) & (np.searchsorted(enclosed.ravel(), starts) % 2 == 0)])

"""CSV, TSV and their kin."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from upwell.arrays import Array
from upwell.files.blocks import NOT_DATA, Block, Rows, newline_of
from upwell.files.columns import simplify

_SNIFFED_LINES = 200
_STAND_IN = "\x1a"
"""Takes the place of a typed quote while Arrow parses."""
_NO_DELIMITER = "\x1f"
_NOT_DATA = re.compile(r'^[\s,;|"\x1a]*$|^"?(?:#|(?:grand )?totals?\b|sum\b|summe\b|gesamt)', re.IGNORECASE)


@dataclass(frozen=True)
class Delimited:
    names: Sequence[str]
    start: int
    newline: bytes
    delimiter: str
    escape: str

    @classmethod
    def detect(cls, sample: bytes, expected: Collection[str], delimiter: str | None = None) -> "Delimited":
        """Find the dialect, and the header below any titles. `expected` are names that a header may have."""
        lines = sample.splitlines(keepends=True)[:_SNIFFED_LINES]
        texts = [line.decode(errors="replace").strip("\r\n").replace("\0", "") for line in lines]
        known = {simplify(name) for name in expected}
        sniffed, escape = _plain_dialect(texts, known) or _sniff([text for text in texts if text.strip()])
        delimiter = delimiter or sniffed
        rows = [next(csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter), []) for text in texts]
        width = _usual_width(rows)
        header = _header_index(rows, width, known)
        if len(rows[header]) == 1:
            delimiter, width = _NO_DELIMITER, 1
            rows[header] = next(csv.reader([texts[header]], delimiter=delimiter), [""])
        names = _column_names(rows[header], width)
        return cls(names, sum(map(len, lines[: header + 1])), newline_of(sample), delimiter, escape)

    def records_end(self, data: bytes) -> int:
        if b'"' not in data:
            return data.rfind(self.newline) + 1
        return self._quoting(data, last=False)[0]

    def parse(self, block: Block, columns: Sequence[str]) -> Rows:
        data = np.frombuffer(block.data, np.uint8)
        typed, enclosed = np.empty(0, np.int64), np.empty((0, 2), np.int64)
        if b'"' in block.data:
            _, typed, enclosed = self._quoting(block.data, last=True)
        if len(typed):
            data = data.copy()
            data[typed] = ord(_STAND_IN)
        try:
            table, ragged = self._read(data.data, columns, multiline=len(enclosed) > 0)
        except (pa.ArrowInvalid, UnicodeDecodeError):
            mended = data.tobytes().decode(errors="replace").encode()
            table, ragged = self._read(mended, columns, multiline=len(enclosed) > 0)
        if len(typed):
            table = _with_quotes_restored(table)

        def lines() -> Array:
            return block.first_line + _record_lines(data, enclosed, self.newline)

        known_lines = lines() if ragged else np.empty(0)
        left_out = [(int(known_lines[record]), reason) for record, reason in ragged.items()]
        return Rows(table, lambda: np.delete(lines(), list(ragged)), left_out)

    def _quoting(self, data: bytes | memoryview, last: bool) -> tuple[int, Array, Array]:
        from upwell.files.quotes import scan  # loads Numba, which a file without quotes can do without

        return scan(data, self.delimiter, self.escape, len(self.names), self.newline, last)

    def _read(
        self, data: bytes | memoryview, columns: Sequence[str], multiline: bool
    ) -> tuple[pa.Table, dict[int, str]]:
        ragged: dict[int, str] = {}

        def leave_out(row: pyarrow.csv.InvalidRow) -> str:
            reason = f"{row.actual_columns} fields where the header has {row.expected_columns}"
            ragged[row.number - 1] = NOT_DATA if _NOT_DATA.match(row.text) else reason
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=self.names, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                escape_char=self.escape != '"' and self.escape,
                newlines_in_values=multiline,
                invalid_row_handler=leave_out,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.string()), include_columns=columns
            ),
        )
        return table, ragged


def _plain_dialect(lines: list[str], known: set[str]) -> tuple[str, str] | None:
    """A first line of known names shows its own delimiter, which spares loading the sniffer."""
    found = [mark for mark in ",\t;|" if len(known.intersection(map(simplify, lines[0].split(mark)))) >= 2]
    return (found[0], '"') if found and not any('\\"' in line for line in lines) else None


def _sniff(lines: list[str]) -> tuple[str, str]:
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as db:
        path = Path(folder, "sample.csv")
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        options = "ignore_errors = true, null_padding = true, all_varchar = true, comment = ''"
        # Binding the path as a parameter would make DuckDB import pandas.
        literal = str(path).replace("'", "''")
        try:
            found = db.sql(
                f"select Delimiter, Quote, Escape from sniff_csv('{literal}', {options})"
            ).fetchall()
        except duckdb.Error:
            return ",", '"'
    delimiter, quote, escape = found[0]
    return delimiter, "\\" if (quote, escape) == ('"', "\\") else '"'


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _header_index(rows: list[list[str]], width: int, expected: set[str]) -> int:
    filled = {
        index: sum(bool(cell.strip()) for cell in row) for index, row in enumerate(rows[:30]) if any(row)
    }
    named = {index: len(expected.intersection(map(simplify, rows[index]))) for index in filled}
    wide = [index for index, cells in filled.items() if 2 * cells > width]
    candidates = [index for index in filled if named[index] and (index in wide or filled[index] > 1)]
    if candidates:
        return max(candidates, key=lambda index: (named[index], -index))
    first = next(iter(filled), 0)
    # In a plain list, only some lines happen to have a delimiter in them.
    is_list = len(rows[first]) == 1 and (
        named.get(first) or 3 * sum(len(row) == 1 for row in rows) > len(rows)
    )
    return first if is_list else next(iter(wide), first)


def _column_names(header: list[str], width: int) -> list[str]:
    """Unique names. Rows that all end in a delimiter are one cell wider than their header."""
    cells = [cell.strip() for cell in header]
    while len(cells) > width and not cells[-1]:
        cells.pop()
    names: list[str] = []
    for number, cell in enumerate(cells + [""] * (width == len(cells) + 1), start=1):
        names.append(cell if cell and cell not in names else f"{cell or 'column'} {number}")
    return names


def _with_quotes_restored(table: pa.Table) -> pa.Table:
    import pyarrow.compute as pc

    return pa.table(
        [pc.replace_substring(column, _STAND_IN, '"') for column in table.columns], table.column_names
    )


def _record_lines(data: Array, enclosed: Array, newline: bytes) -> Array:
    """How many lines come before each record, counting records as Arrow does: empty lines are none."""
    breaks = (data == ord("\n")) | (data == ord("\r"))
    starts = np.flatnonzero(~breaks & np.concatenate([[True], breaks[:-1]]))
    outside_quotes = np.searchsorted(enclosed.ravel(), starts) % 2 == 0
    return np.asarray(np.searchsorted(np.flatnonzero(data == newline[0]), starts[outside_quotes]))

"""The options and rendering that every command with a table shares."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from upwell.feedback import counted, note, printable

if TYPE_CHECKING:
    import polars as pl

AsJson = Annotated[bool, typer.Option("--json", help="Print every row as JSON.", rich_help_panel="Output")]
OutputFile = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Write .csv, .json, .jsonl, .parquet or .xlsx.", rich_help_panel="Output"),
]

MOST_ROWS_SHOWN = 50


@dataclass(frozen=True)
class Output:
    """Where a table goes. Make it before the work starts, so that a wrong file name costs no time."""

    as_json: bool
    file: Path | None
    inputs: Iterable[object] = ()

    def __post_init__(self) -> None:
        if self.file is not None:
            from upwell.files.output import check_output, table_writer

            table_writer(self.file)
            check_output(self.file, self.inputs)

    @property
    def for_person(self) -> bool:
        return not self.as_json and self.file is None

    def emit(self, table: pl.DataFrame, show: Callable[[pl.DataFrame], None] | None = None) -> None:
        """Write, or print as JSON, or print for a person with `show`."""
        from upwell.files.output import to_json, write_table

        if self.file is not None:
            write_table(table, self.file)
            note(f"Wrote {counted(len(table), 'row')} to {self.file}.")
        if self.as_json:
            sys.stdout.buffer.write(to_json(table).encode() + b"\n")
        if self.for_person:
            (show or print_table)(table)


def print_table(table: pl.DataFrame, *, title: str | None = None, most: int | None = MOST_ROWS_SHOWN) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = table if most is None else table.head(most)
    grid = Table(title=title and Text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for name, dtype in shown.schema.items():
        side: Literal["left", "right"] = "right" if dtype.is_numeric() else "left"
        grid.add_column(Text(printable(name)), justify=side, overflow="fold")
    for row in shown.iter_rows():
        grid.add_row(*(Text(cell_text(value)) for value in row))
    # A pipe has no width to respect, and wrapped cells would defeat grep.
    Console(width=None if sys.stdout.isatty() else 1000).print(grid)
    if len(shown) < len(table):
        note(f"Showing {len(shown)} of {len(table):,} rows; --json or -o FILE gives them all.")


def print_record(table: pl.DataFrame) -> None:
    """A table of one row, as a line for each column."""
    width = max(map(len, table.columns))
    for name, value in table.row(0, named=True).items():
        print(f"{name:<{width}}  {cell_text(value)}".rstrip())


def cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case list():
            return ", ".join(map(cell_text, value))
        case _:
            return printable(str(value))

"""Topics as a person reads them in a terminal."""

from __future__ import annotations

import shutil
import sys
from typing import TYPE_CHECKING, Any

from upwell.cli.output import print_table
from upwell.feedback import counted, note, printable

if TYPE_CHECKING:
    import polars as pl

_TOP = 20
_EXAMPLES = 3
_WIDTH_FOR_IDS = 130


def show_topics(table: pl.DataFrame, every: bool, title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if table.is_empty():
        print("No topic was found.")
        return
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 160
    shown = table if every else table.head(_TOP)
    horizons = [name.removeprefix("forecast_") for name in table.columns if name.startswith("forecast_")]
    people = "searches" if table["users"].null_count() else "users"
    stars = {horizon: "*" * table[f"extrapolated_{horizon}"].any() for horizon in horizons}
    numbers = [people, "last 7d", *(f"next {horizon}{stars[horizon]}" for horizon in horizons)]
    grid = Table(
        Column("topic", no_wrap=True, max_width=max(20, min(60, width - 58 - 18 * (width >= _WIDTH_FOR_IDS)))),
        Column("kind", no_wrap=True),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
        *[Column("id", style="dim", no_wrap=True)] * (width >= _WIDTH_FOR_IDS),
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=width < 100,
    )
    for row in shown.iter_rows(named=True):
        cells = [*_cells(row, people, horizons), (row["topic_id"], "")][: len(grid.columns)]
        grid.add_row(*(Text.assemble(printable(main), "\n", (printable(aside), "dim")) for main, aside in cells))
    Console(width=width).print(grid)
    print("Forecasts are searches, with an 80% range. ? marks a topic that chance could explain.")
    if any(stars.values()):
        print("* is extrapolated: the log is too short to have shown so long a horizon.")
    if len(shown) < len(table):
        note(f"Showing {len(shown)} of {len(table):,} topics; --all shows the rest.")


def show_members(members: pl.DataFrame, series: pl.DataFrame) -> None:
    print_table(members.drop("topic_id"), title=f"Topic {members['topic_id'][0]}")
    print_table(series.tail(28), title=f"Its last {counted(min(28, len(series)), 'day')} with searches")


def _cells(row: dict[str, Any], people: str, horizons: list[str]) -> list[tuple[str, str]]:
    examples = ", ".join([query for query in row["queries"] if query != row["label"]][:_EXAMPLES])
    doubt = "" if row["significant"] or row["kind"] == "variant" else "?"
    if row["bursty"]:
        detail = "in bursts"
    elif row["seasonal"]:
        detail = "seasonal"
    elif row["times_usual"] is not None:
        detail = f"{row['times_usual']:.{row['times_usual'] < 10:d}f}x usual"
    else:
        detail = f"{row['first_seen']:%d %b}"
    return [
        (row["label"], f"  for {row['stands_for']}" if row["stands_for"] else f"  {examples}"),
        (row["kind"] + doubt, detail),
        (_short(row[people]), ""),
        (_short(row["last_7d"]), f"was {_short(row['previous_7d'])}"),
        *((_short(row[f"forecast_{h}"]), f"{_short(row[f'low_{h}'])}-{_short(row[f'high_{h}'])}") for h in horizons),
    ]


def _short(number: float) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.1f}M"
    return f"{number / 1e3:.0f}k" if number >= 10_000 else f"{number:.0f}"

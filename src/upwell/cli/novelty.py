"""Commands for the volume paper's measures of novel queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

import upwell
from upwell.cli.options import Destination, Viewing, WorkspaceFolder
from upwell.cli.output import print_table
from upwell.cli.panels import Commands, Panel

if TYPE_CHECKING:
    import polars as pl

_TITLES = {
    "searches": "Chance of another search, by searches in the first {}",
    "users": "Chance of another search, by users in the first {}",
}


def novel(workspace: WorkspaceFolder, viewing: Viewing, to: Destination) -> None:
    """List the queries first seen after the warm-up."""
    output = to.open()
    output.emit(upwell.Workspace(workspace).novel(**viewing.keywords()), _show_most_searched)


def series(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    to: Destination,
    query: Annotated[str | None, typer.Argument(show_default=False)] = None,
    topic: Annotated[str | None, typer.Option(help="A topic's id, instead of a query.", metavar="ID")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every novel query.")] = False,
    step: Annotated[str, typer.Option(help="The length of a step.", metavar="DURATION")] = "1m",
    span: Annotated[
        str | None, typer.Option(help="Stop so long after first sight. With --all: 28d.", metavar="DURATION")
    ] = None,
) -> None:
    """Count searches, new users and repeat users, step by step from first sight."""
    output, opened = to.open(), upwell.Workspace(workspace)
    output.emit(opened.series(query, topic=topic, all=every, step=step, span=span, **viewing.keywords()))


def repeats(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    to: Destination,
    first_window: Annotated[
        str, typer.Option(help="Where the paper has 5 minutes; small sites need longer.", metavar="DURATION")
    ] = "5m",
) -> None:
    """Show how often novel queries come again: the volume paper's Tables 1 and 2."""
    output = to.open()
    table = upwell.Workspace(workspace).repeats(first_window=first_window, **viewing.keywords())
    output.emit(table, lambda table: _show_repeats(table, first_window))


def _show_most_searched(table: pl.DataFrame) -> None:
    print_table(table.sort("searches", descending=True, maintain_order=True))


def _show_repeats(table: pl.DataFrame, first_window: str) -> None:
    import polars as pl

    for by, title in _TITLES.items():
        if len(rows := table.filter(by=by).with_columns(pl.col("queries").max().over("bucket"))):
            wide = rows.pivot("window", index=["bucket", "queries"], values="probability")
            print_table(wide.rename({"bucket": by}), title=title.format(first_window))
    for row in table.filter(by="all").tail(1).iter_rows(named=True):
        print(f"{row['never_again']:.1%} of {row['queries']:,} novel queries were not seen again in {row['window']}.")


COMMANDS: Commands = {Panel.PAPERS: [novel, series, repeats]}

"""Commands for the daily work: what is rising, and how big it will get."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import upwell
from upwell.cli.options import Creation, Destination, Group, LogFile, Logs, Scheduler, Viewing, WorkspaceFolder
from upwell.cli.panels import Commands, Panel
from upwell.cli.topic_tables import show_members, show_topics

_PANEL = "Topics"

Every = Annotated[bool, typer.Option("--all", help="Show every topic, not only the top 20.", rich_help_panel=_PANEL)]


@dataclass(frozen=True)
class Grouping(Group):
    method: Annotated[
        str | None, typer.Option(help="How to group: default, or the paper's jaccard.", rich_help_panel=_PANEL)
    ] = None
    semantic: Annotated[
        bool | None, typer.Option("--semantic", help="Also group by meaning (an extra).", rich_help_panel=_PANEL)
    ] = None
    semantic_model: Annotated[
        str | None, typer.Option(help="The embedding model: a hub name or a folder.", rich_help_panel=_PANEL)
    ] = None

    def keywords(self) -> dict[str, Any]:
        keywords = super().keywords()
        keywords["semantic"] = keywords.pop("semantic_model") or self.semantic
        return keywords


ShowRare = Annotated[
    bool, typer.Option("--show-rare", help="Also show queries that only one person typed.", rich_help_panel=_PANEL)
]
CatalogFile = Annotated[
    str | None, typer.Option(help="Products: id, title and perhaps stock.", metavar="FILE", rich_help_panel=_PANEL)
]


@dataclass(frozen=True)
class Choice(Group):
    kind: Annotated[
        list[str] | None,
        typer.Option(help="new, surging, falling, variant or all. Default: new and surging.", rich_help_panel=_PANEL),
    ] = None
    horizon: Annotated[
        list[str] | None,
        typer.Option(help="How far to forecast. Default: 1d 7d 28d.", metavar="DURATION...", rich_help_panel=_PANEL),
    ] = None
    model: Annotated[
        str | None,
        typer.Option(help="The forecast model: auto, last, linear, svr, markov and more.", rich_help_panel=_PANEL),
    ] = None
    catalog: CatalogFile = None
    show_rare: ShowRare = False


def scan(
    logs: Logs,
    viewing: Viewing,
    creation: Creation,
    reading: LogFile,
    choice: Choice,
    grouping: Grouping,
    to: Destination,
    history: Annotated[list[str] | None, typer.Option(help="Older traffic, never new.", metavar="LOG")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write a report.", metavar="F.html")] = None,
    every: Every = False,
) -> None:
    """Find and forecast the rising topics in logs, in one step."""
    output = to.open(*logs, *history or (), choice.catalog)
    keywords = viewing.keywords() | creation.keywords() | reading.keywords() | choice.keywords() | grouping.keywords()
    table = upwell.scan(*logs, history=history, report=report, **keywords)
    output.emit(table, lambda table: show_topics(table, every))


def topics(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    choice: Choice,
    grouping: Grouping,
    to: Destination,
    every: Every = False,
    scheduler: Scheduler = None,
) -> None:
    """List a workspace's rising topics with forecasts, most important first."""
    output = to.open(choice.catalog)
    table = upwell.Workspace(workspace).topics(
        scheduler=scheduler, **viewing.keywords(), **choice.keywords(), **grouping.keywords()
    )
    output.emit(table, lambda table: show_topics(table, every))


def topic(
    name: Annotated[str, typer.Argument(metavar="ID", help="A topic's id, or any of its queries.")],
    workspace: WorkspaceFolder,
    viewing: Viewing,
    grouping: Grouping,
    to: Destination,
    show_rare: ShowRare = False,
) -> None:
    """Show one topic: its queries, why each belongs, and its searches day by day."""
    output, opened, keywords = (to.open(), upwell.Workspace(workspace), viewing.keywords() | grouping.keywords())
    members = opened.topic(name, show_rare=show_rare, **keywords)
    output.emit(members, lambda table: show_members(table, opened.series(topic=name, step="1d", **keywords)))


COMMANDS: Commands = {Panel.DAILY: [scan, topics, topic]}

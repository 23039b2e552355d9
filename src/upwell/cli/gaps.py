"""Commands about how well rising demand is answered."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import upwell
from upwell.cli import exports
from upwell.cli.options import Destination, Group, Viewing, WorkspaceFolder, with_groups
from upwell.cli.output import print_table
from upwell.cli.panels import Commands, Panel
from upwell.cli.topics import CatalogFile, Every, Grouping, ShowRare
from upwell.feedback import counted, note

if TYPE_CHECKING:
    import polars as pl

_TABLE_SUFFIXES = (".csv", ".json", ".jsonl", ".parquet", ".xlsx")


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Evidence")


@dataclass(frozen=True)
class Evidence(Group):
    engine: Annotated[str | None, _option("An OpenSearch or Elasticsearch index, or Solr collection.", "URL")] = None
    template: Annotated[Path | None, _option("The JSON body of your search, with {{query}} in it.", "FILE")] = None
    rate: Annotated[float, _option("The most searches a second.", "N")] = 5
    title_field: Annotated[str | None, _option("The field to show of each result.", "NAME")] = None
    relevance: Annotated[Path | None, _option("A model from `relevance train`.", "MODEL")] = None
    definitions: Annotated[Path | None, _option("The engine's signals, as for `relevance collect`.", "FILE")] = None
    candidates: Annotated[Path | None, _option("A table of query, document and signals.", "FILE")] = None


def gaps(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    evidence: Evidence,
    grouping: Grouping,
    to: Destination,
    catalog: CatalogFile = None,
    horizon: Annotated[str | None, typer.Option(help="How far ahead. Default: 7d.", metavar="DURATION")] = None,
    show_rare: ShowRare = False,
    every: Every = False,
) -> None:
    """Rank rising topics by the searches that will go unanswered."""
    output = to.open(catalog, evidence.candidates, evidence.template, evidence.relevance, evidence.definitions)
    keywords = viewing.keywords() | evidence.keywords() | grouping.keywords()
    table = upwell.Workspace(workspace).gaps(catalog=catalog, horizon=horizon, show_rare=show_rare, **keywords)
    output.emit(table, lambda table: show_gaps(table, every))


def show_gaps(table: "pl.DataFrame", every: bool = False, title: str | None = None) -> None:
    import polars as pl

    from upwell.actions.gaps.ranking import worth_showing

    shown = table if every else worth_showing(table)
    if shown.is_empty():
        if table["unanswered"].count() or table.is_empty():
            print("No rising topic fails more often than is usual on this site.")
        return
    shown = shown.select(
        pl.col("label").alias("topic"),
        pl.col("unanswered", "^forecast_.*$").round().cast(pl.Int64),
        pl.format("{}%", (100 * pl.col("failure_rate")).round().cast(pl.Int64)).alias("fails"),
        pl.format("{}%", (100 * pl.col("usual_rate")).round().cast(pl.Int64)).alias("usual"),
        "evidence", "engine_hits", "top_titles", "products",
    )  # fmt: skip
    filled = [column.name for column in shown if column.count()]
    print_table(shown.select(filled), title=title, most=None if every else 20)


@exports.app.command()
@with_groups
def synonyms(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    grouping: Grouping,
    destination: Destination,
    to: Annotated[
        str, typer.Option(help="solr, opensearch or elasticsearch for a rules file; settings for index settings.")
    ] = "solr",
    show_rare: ShowRare = False,
) -> None:
    """Write variants as synonym rules. With -o, a table's file gets the evidence, and any other the rules."""
    from upwell.actions.synonyms import WRITERS

    file = destination.output
    file = file if file and (to == "settings" or file.suffix.lower() not in _TABLE_SUFFIXES) else None
    output = (replace(destination, output=None) if file else destination).open()
    keywords = viewing.keywords() | grouping.keywords()
    rules = upwell.Workspace(workspace).export_synonyms(file, to=to, show_rare=show_rare, **keywords)
    if file:
        note(f"Wrote {counted(len(rules), 'rule')} to {file}.")
    output.emit(rules, lambda rules: None if file else sys.stdout.writelines(WRITERS[to](rules)))


COMMANDS: Commands = {Panel.DAILY: [gaps]}

"""Commands that make pictures."""

from pathlib import Path
from typing import Annotated

import typer

import upwell
from upwell.cli.gaps import Evidence, show_gaps
from upwell.cli.options import Destination, Viewing, WorkspaceFolder
from upwell.cli.panels import Commands, Panel
from upwell.cli.topic_tables import show_topics
from upwell.cli.topics import CatalogFile, Every, Grouping, ShowRare


def report(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    evidence: Evidence,
    grouping: Grouping,
    output: Annotated[Path, typer.Option("-o", "--output", help="The page to write.", metavar="F.html")] = Path(
        "report.html"
    ),
    title: Annotated[str | None, typer.Option(help="The site's name. Default: the workspace's.")] = None,
    catalog: CatalogFile = None,
    show_rare: ShowRare = False,
) -> None:
    """Write one self-contained page of topics, forecasts and gaps."""
    keywords = viewing.keywords() | evidence.keywords() | grouping.keywords()
    upwell.Workspace(workspace).report(output, title=title, catalog=catalog, show_rare=show_rare, **keywords)


def serve(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    token: Annotated[
        str | None, typer.Option(help="What visitors must give. UPWELL_TOKEN keeps it out of process lists.")
    ] = None,
    relevance: Annotated[Path | None, typer.Option(help="A model for /api/score.", metavar="MODEL")] = None,
    catalog: CatalogFile = None,
    show_rare: ShowRare = False,
) -> None:
    """Show a live workspace in the browser, with a JSON API."""
    upwell.Workspace(workspace).serve(
        host=host,
        port=port,
        token=token,
        relevance=relevance,
        catalog=catalog,
        show_rare=show_rare,
        **viewing.keywords(),
    )


def demo(
    to: Destination,
    report: Annotated[Path, typer.Option(help="The report to write.", metavar="F.html")] = Path("upwell-demo.html"),
    every: Every = False,
) -> None:
    """Scan a simulated shop's log and write its report, to see what Upwell does."""
    from upwell.api.demo import tour

    if not (output := to.open()).for_person:
        output.emit(upwell.demo(report))
        return
    topics, gaps, pairs, before, after = tour(report)
    show_topics(topics, every, "Rising topics in a simulated log")
    print()
    show_gaps(gaps, title="Rising demand that this shop will fail")
    print(f"A ranking learned from its clicks ({pairs:,} judged pairs) lifts NDCG@10 on held-out queries")
    print(f"from {before:.2f} to {after:.2f}. Open {report} to see the topics.")


COMMANDS: Commands = {Panel.DAILY: [report, serve, demo]}

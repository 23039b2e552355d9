"""Commands for advertisers."""

from pathlib import Path
from typing import Annotated

import typer

import upwell
from upwell.cli import exports
from upwell.cli.options import Destination, Language, QueryFile, Viewing, WorkspaceFolder, with_groups
from upwell.cli.output import print_record
from upwell.cli.panels import Commands, Panel
from upwell.cli.topics import Grouping, ShowRare

TargetCpa = Annotated[
    float | None, typer.Option(help="What a conversion may cost. Default: the report's average.", metavar="AMOUNT")
]


def bids(
    reports: Annotated[
        list[str], typer.Argument(metavar="REPORT...", help="A search-terms report, or two of different dates.")
    ],
    reading: QueryFile,
    to: Destination,
    show: Annotated[
        str | None,
        typer.Option(
            help="One table in full: topics, words, terms, converting, negatives, summary, models, next or rising. "
            "Default: the top of each, or topics for --json and -o.",
            metavar="TABLE",
        ),
    ] = None,
    workspace: Annotated[
        Path | None,
        typer.Option("-w", "--workspace", help="Use its early series, and score its rising topics.", metavar="DIR"),
    ] = None,
    target_cpa: TargetCpa = None,
    language: Language = None,
) -> None:
    """Find what to bid on and what to exclude in a Google Ads search-terms report."""
    from upwell.api.ads import Account
    from upwell.cli.ad_tables import show_overview, show_table

    output = to.open(*reports)
    account = Account(
        list(reports), workspace=workspace, target_cpa=target_cpa, language=language, **reading.keywords()
    )
    if show is None and output.for_person:
        show_overview(account)
    else:
        output.emit(account.table(show or "topics"), print_record if show == "summary" else show_table)


@exports.app.command()
@with_groups
def ads(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    grouping: Grouping,
    to: Destination,
    campaign: Annotated[str, typer.Option(help="The campaign to add to.", metavar="NAME")] = "Rising topics",
    match_type: Annotated[str, typer.Option(help="phrase, exact or broad.", metavar="TYPE")] = "phrase",
    final_url: Annotated[
        str | None, typer.Option(help="Where ads lead; {query} stands for the keyword.", metavar="URL")
    ] = None,
    report: Annotated[
        str | None, typer.Option(help="A search-terms report: leave out what it bids on.", metavar="FILE")
    ] = None,
    negatives: Annotated[
        bool, typer.Option("--negatives", help="Add the report's wasteful words and terms as negatives.")
    ] = False,
    target_cpa: TargetCpa = None,
    max_keywords: Annotated[int, typer.Option(help="The most keywords in an ad group.", metavar="N")] = 20,
    kind: Annotated[list[str] | None, typer.Option(help="new or surging. Default: both.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Also take topics that chance could explain.")] = False,
    show_rare: ShowRare = False,
) -> None:
    """Write paused keywords for rising topics, for Google Ads Editor to import."""
    output = to.open(report)
    rows = upwell.Workspace(workspace).export_ads(
        campaign=campaign,
        match_type=match_type,
        final_url=final_url,
        report=report,
        negatives=negatives,
        target_cpa=target_cpa,
        max_keywords=max_keywords,
        kind=kind,
        all=every,
        show_rare=show_rare,
        **viewing.keywords() | grouping.keywords(),
    )
    output.emit(rows)


COMMANDS: Commands = {Panel.TOOLS: [bids]}

"""Commands that test forecasts."""

from pathlib import Path
from typing import Annotated, Any

import typer

import upwell
from upwell.cli.options import Destination, Scheduler, Viewing, WorkspaceFolder
from upwell.cli.output import print_table
from upwell.cli.panels import Commands, Panel
from upwell.cli.topics import Grouping
from upwell.errors import UpwellError
from upwell.feedback import note


def backtest(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    grouping: Grouping,
    to: Destination,
    horizon: Annotated[
        list[str] | None, typer.Option(help="How far to forecast. Default: 1d 7d 28d.", metavar="DURATION...")
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option(help="The models, like auto last svr. Default: all.", metavar="MODEL...")
    ] = None,
    dates: Annotated[int | None, typer.Option(help="How many dates to replay. Default: 12.", metavar="N")] = None,
    forecasts: Annotated[
        Path | None, typer.Option(help="Also write every forecast, beside what happened.", metavar="FILE")
    ] = None,
    grid: Annotated[
        bool, typer.Option("--grid", help="Instead, the volume paper's Table 4 over T1, T2 and ε.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Replay the log, and score each forecast model on what happened next."""
    output, opened = to.open(), upwell.Workspace(workspace)
    keywords: dict[str, Any] = viewing.keywords() | grouping.keywords() | {"horizon": horizon}
    if grid:
        if models or forecasts or scheduler or dates is not None:
            raise UpwellError(
                "--grid tests linear regression alone; leave out --models, --dates, --forecasts and --scheduler."
            )
        output.emit(opened.backtest_grid(**keywords), _show_grid)
        return
    if forecasts and to.output and forecasts.resolve() == to.output.resolve():
        raise UpwellError(f"--forecasts and -o both name {forecasts}; give each its own file.")
    keywords |= {} if dates is None else {"dates": dates}
    table = opened.backtest(models=models, forecasts=forecasts, scheduler=scheduler, **keywords)
    if forecasts:
        note(f"Wrote {table['forecasts'].sum():,} forecasts to {forecasts}.")
    output.emit(table, _show_scores)


def transitions(workspace: WorkspaceFolder, viewing: Viewing, grouping: Grouping, to: Destination) -> None:
    """Show how new topics move between levels of volume: the volume paper's Table 5."""
    output = to.open()
    table = upwell.Workspace(workspace).transitions(**viewing.keywords(), **grouping.keywords())
    output.emit(table, _show_transitions)


def _show_scores(table: Any) -> None:
    import polars as pl

    for (horizon,), rows in table.group_by("horizon", maintain_order=True):
        first = rows.row(0, named=True)
        shown = {
            "rmsle": _text("rmsle", "{:.3f}"),
            "95% range": pl.format("{}-{}", _text("rmsle_low", "{:.2f}"), _text("rmsle_high", "{:.2f}")),
            "coverage": _text("coverage", "{:.0%}"),
            "of 5 or more": _text("coverage_5_up", "{:.0%}"),
            "pinball": _text("pinball", "{:.3f}"),
            "top 10": _text("top_10", "{:.0%}"),
        }
        title = f"Next {horizon}: {first['forecasts']:,} forecasts of {first['topics']:,} topics"
        print_table(rows.select("model", **shown), title=f"{title}, dates: {first['dates']}")
    print("rmsle is the error in log(1 + searches); lower is better. Coverage should be near 80% or above.")
    print("top 10 is the share of the live topics' searches that the ten largest forecasts caught.")


def _show_grid(table: Any) -> None:
    import polars as pl

    cell = pl.format("{} ({})", _text("rmsle", "{:.2f}"), _text("rmsle_zero", "{:.2f}"))
    cells = table.select("t1", "epsilon", t2="T2 = " + pl.col("t2"), cell=cell)
    wide = cells.pivot("t2", index=["t1", "epsilon"], values="cell").rename({"t1": "T1", "epsilon": "ε"})
    print_table(wide)
    print("The rmsle of linear regression on a new topic's first T1, and in brackets that of always zero.")


def _show_transitions(table: Any) -> None:
    import polars as pl

    seen = table.filter(pl.col("steps").sum().over("to_state") > 0).drop_nulls("probability")
    if seen.is_empty():
        print("No new topic is a whole period old yet.")
        return
    seen = seen.with_columns(pl.col("steps").sum().over("from_state"), _text("probability", "{:.2f}"))
    print_table(
        seen.pivot("to_state", index=["from_state", "steps"], values="probability").rename({"from_state": "from"})
    )
    print("A state is the least volume of its bucket, and i or d for increasing or decreasing.")


def _text(column: str, template: str) -> Any:
    import polars as pl

    return pl.col(column).map_elements(template.format, pl.String)


COMMANDS: Commands = {Panel.TOOLS: [backtest], Panel.PAPERS: [transitions]}

"""The command that writes a simulated log."""

from pathlib import Path
from typing import Annotated

import typer

import upwell
from upwell.cli.output import Output
from upwell.cli.panels import Commands, Panel
from upwell.feedback import note


def simulate(
    output: Annotated[Path, typer.Option("-o", "--output", help="The log: .csv, .tsv, .jsonl or .parquet.")],
    searches: Annotated[int, typer.Option(help="About how many searches.")] = 100_000,
    days: Annotated[int, typer.Option(help="How many days.")] = 56,
    topics: Annotated[int, typer.Option(help="How many topics to plant.")] = 24,
    seed: Annotated[int, typer.Option(help="The same seed gives the same log.")] = 0,
    start: Annotated[str, typer.Option(help="The first day.", metavar="TIME")] = "2026-01-05",
) -> None:
    """Write a simulated log with planted topics, and the truth about them beside it."""
    log, truth = Output(False, output), Output(False, output.with_suffix(".truth.json"))
    simulation = upwell.simulate(searches, days=days, topics=topics, seed=seed, start=start)
    note("This log is simulated; the second file lists the topics planted in it.")
    log.emit(simulation.log)
    truth.emit(simulation.truth)


COMMANDS: Commands = {Panel.TOOLS: [simulate]}

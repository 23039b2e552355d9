"""Commands that fill and describe a workspace."""

from pathlib import Path
from typing import Annotated

import typer

import upwell
from upwell.cli.options import (
    Creation,
    Destination,
    Language,
    LogFile,
    Logs,
    QueryFile,
    Viewing,
    WorkspaceFolder,
    with_groups,
)
from upwell.cli.output import print_record
from upwell.cli.panels import Commands, Panel
from upwell.errors import UpwellError

history = typer.Typer(help="Fill or ask the filter of keys from old traffic.", no_args_is_help=True)


def ingest(
    logs: Logs, workspace: WorkspaceFolder, creation: Creation, reading: LogFile, to: Destination
) -> None:
    """Add logs to a workspace, creating it if need be."""
    output = to.open(*logs)
    output.emit(upwell.Workspace(workspace).ingest(*logs, **creation.keywords(), **reading.keywords()))


def status(workspace: WorkspaceFolder, viewing: Viewing, to: Destination) -> None:
    """Show what a workspace holds, and what became of every row."""
    output = to.open()
    output.emit(upwell.Workspace(workspace).status(**viewing.keywords()), print_record)


def sources(
    workspace: WorkspaceFolder,
    to: Destination,
    removal: Annotated[
        list[str] | None, typer.Argument(metavar="[remove ID|FILE]", show_default=False)
    ] = None,
) -> None:
    """List what was ingested, or undo one ingest."""
    output, opened = to.open(), upwell.Workspace(workspace)
    match removal:
        case ["remove", source]:
            opened.remove_source(source)
        case [_, *_]:
            raise UpwellError("To undo an ingest, run: upwell sources remove ID -w DIR")
    output.emit(opened.sources())


@history.command()
@with_groups
def add(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Logs or lists of queries.")],
    workspace: WorkspaceFolder,
    reading: QueryFile,
    to: Destination,
    capacity: Annotated[
        int | None, typer.Option(help="Distinct keys to plan for. Default: 10 million.")
    ] = None,
    language: Language = None,
) -> None:
    """Remember old queries, so that they never count as novel."""
    output = to.open(*files)
    added = upwell.Workspace(workspace).add_history(
        *files, capacity=capacity, language=language, **reading.keywords()
    )
    output.emit(added, print_record)


@history.command()
@with_groups
def check(file: Path, workspace: WorkspaceFolder, reading: QueryFile, to: Destination) -> None:
    """Say of each query in a file whether the history has its key."""
    output = to.open(file)
    output.emit(upwell.Workspace(workspace).check_history(file, **reading.keywords()))


COMMANDS: Commands = {Panel.WORKSPACE: [ingest, status, sources]}

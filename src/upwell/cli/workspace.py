"""Commands that fill and describe a workspace."""

from typing import TYPE_CHECKING, Annotated

import typer

import upwell
from upwell.cli.options import (
    Creation,
    Destination,
    Language,
    LogFile,
    Logs,
    QueryLog,
    Scheduler,
    Viewing,
    WorkspaceFolder,
    with_groups,
)
from upwell.cli.output import cell_text, print_record, print_table
from upwell.cli.panels import Commands, Panel
from upwell.errors import UpwellError

if TYPE_CHECKING:
    import polars as pl

history = typer.Typer(help="Fill or ask the filter of keys from old traffic.", no_args_is_help=True)


def ingest(
    logs: Logs,
    workspace: WorkspaceFolder,
    creation: Creation,
    reading: LogFile,
    to: Destination,
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside what the workspace holds for these logs' days.")
    ] = False,
    memory: Annotated[str | None, typer.Option(help="The most memory to use, like 4GB.", metavar="SIZE")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Add logs to a workspace, creating it if need be."""
    output = to.open(*logs)
    opened, keywords = upwell.Workspace(workspace), creation.keywords() | reading.keywords()
    output.emit(opened.ingest(*logs, replace=replace, memory=memory, scheduler=scheduler, **keywords))


def inspect(logs: Logs, reading: LogFile, to: Destination, language: Language = None) -> None:
    """Show how a log would be read, and store nothing."""
    from upwell.api import intake

    output = to.open(*logs)
    output.emit(intake.inspect(*logs, language=language, **reading.keywords()), _print_previews)


def _print_previews(previews: "pl.DataFrame") -> None:
    for number, log in enumerate(previews.iter_rows(named=True)):
        lines = {
            "source": log["source"],
            "format": f"{log['format']} ({log['description']})",
            "columns": ", ".join(f"{found['role']} = {found['column']}" for found in log["columns"]),
            "rows": f"{log['rows']:,}" + ("" if log["whole"] else " (only the start was read)"),
            **{name: log[name] for name in ("searches", "users", "first_time", "last_time")},
            "set aside": [f"{some['rows']:,} {some['reason']}" for some in log["set_aside"]] or "none",
            "rejected": [
                f"{some['rows']:,} from line {some['first_line']:,} on: {some['reason']}" for some in log["rejected"]
            ]
            or "none",
        }
        print(end="\n" * (number > 0))
        for name, value in lines.items():
            print(f"{name:<10}  {cell_text(value)}".rstrip())
        if log["first_searches"]:
            first = previews["first_searches"][number].struct.unnest()
            print_table(first.select(column for column in first if column.null_count() < len(first)))


def status(workspace: WorkspaceFolder, viewing: Viewing, to: Destination) -> None:
    """Show what a workspace holds, and what became of every row."""
    output = to.open()
    output.emit(upwell.Workspace(workspace).status(**viewing.keywords()), print_record)


def sources(
    workspace: WorkspaceFolder,
    to: Destination,
    removal: Annotated[list[str] | None, typer.Argument(metavar="[remove ID|FILE]", show_default=False)] = None,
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
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Logs or lists of queries.")],
    workspace: WorkspaceFolder,
    reading: QueryLog,
    to: Destination,
    capacity: Annotated[int | None, typer.Option(help="Distinct keys to plan for. Default: 10 million.")] = None,
    language: Language = None,
    scheduler: Scheduler = None,
) -> None:
    """Remember old queries, so that they never count as novel."""
    output = to.open(*files)
    added = upwell.Workspace(workspace).add_history(
        *files, capacity=capacity, scheduler=scheduler, language=language, **reading.keywords()
    )
    output.emit(added, print_record)


@history.command()
@with_groups
def check(file: str, workspace: WorkspaceFolder, reading: QueryLog, to: Destination) -> None:
    """Say of each query in a file whether the history has its key."""
    output = to.open(file)
    output.emit(upwell.Workspace(workspace).check_history(file, **reading.keywords()))


COMMANDS: Commands = {Panel.WORKSPACE: [inspect, ingest, status, sources]}

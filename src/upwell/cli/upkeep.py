"""Commands that take things out of a workspace."""

import sys
from typing import Annotated

import typer

import upwell
from upwell.cli.options import Destination, Viewing, WorkspaceFolder
from upwell.cli.output import print_record
from upwell.cli.panels import Commands, Panel
from upwell.errors import UpwellError


def compact(
    workspace: WorkspaceFolder,
    before: Annotated[str, typer.Option(help="At least 56 days before the last search.", metavar="TIME")],
    viewing: Viewing,
    to: Destination,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be dropped.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even in a terminal.")] = False,
) -> None:
    """Drop old single searches, keeping first sights and daily totals."""
    output, keywords = to.open(), viewing.keywords()
    if keywords.pop("as_of") or keywords.pop("segment"):
        raise UpwellError("compact works on the whole workspace; leave out --as-of and --segment.")

    def confirm() -> bool:
        return not dry_run and (yes or not sys.stdin.isatty() or typer.confirm("Drop them?", err=True))

    output.emit(upwell.Workspace(workspace).compact(before, confirm=confirm, **keywords), print_record)


def forget(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="Ids as the log has them.")],
    workspace: WorkspaceFolder,
    to: Destination,
) -> None:
    """Remove a person's searches, and keep them out of later ingests."""
    output = to.open()
    output.emit(upwell.Workspace(workspace).forget(*users), print_record)


COMMANDS: Commands = {Panel.WORKSPACE: [compact, forget]}

"""Commands that tell people."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

import typer

import upwell
from upwell.cli.options import Creation, Destination, LogFile, Viewing, WorkspaceFolder
from upwell.cli.panels import Commands, Panel
from upwell.cli.topics import CatalogFile, ShowRare
from upwell.errors import UpwellError
from upwell.feedback import note, printable

if TYPE_CHECKING:
    from upwell.actions.alerts.alert import Alert

_PANEL = "Sending"

Notify = Annotated[
    list[str] | None,
    typer.Option(
        help="An Apprise URL for Slack, Teams, e-mail and more.",
        metavar="URL",
        envvar="UPWELL_NOTIFY",
        rich_help_panel=_PANEL,
    ),
]


def watch(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    creation: Creation,
    reading: LogFile,
    to: Destination,
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="SOURCE...", help="Files, folders, globs or live indexes.")
    ] = None,
    notify: Notify = None,
    webhook: Annotated[
        list[str] | None,
        typer.Option(
            help="Post JSON here, signed with UPWELL_WEBHOOK_SECRET.",
            metavar="URL",
            envvar="UPWELL_WEBHOOK",
            rich_help_panel=_PANEL,
        ),
    ] = None,
    catalog: CatalogFile = None,
    once: Annotated[bool, typer.Option("--once", help="Do one pass, for cron.")] = False,
    interval: Annotated[str, typer.Option(help="The time between passes.", metavar="DURATION")] = "1s",
) -> None:
    """Follow logs, and alert when a topic turns significant."""
    output, keywords = to.open(*sources or ()), viewing.keywords() | creation.keywords() | reading.keywords()
    if keywords.pop("as_of"):
        raise UpwellError("watch looks at the latest searches; for an earlier time, use: upwell topics --as-of")
    if output.file and not once:
        raise UpwellError("-o needs --once; a running watch prints each alert, with --json as a line of JSON.")
    show = _print_alert if output.for_person else None if once else _print_json_line
    alerts = upwell.Workspace(workspace).watch(
        *sources or (),
        notify=notify,
        webhook=webhook,
        once=once,
        interval=interval,
        on_alert=show,
        catalog=catalog,
        **keywords,
    )
    output.emit(alerts, lambda table: None if len(table) else note("No topic is due an alert."))


def digest(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    to: Destination,
    since: Annotated[str, typer.Option(help="The stretch to report on.", metavar="DURATION")] = "7d",
    notify: Notify = None,
    catalog: CatalogFile = None,
    show_rare: ShowRare = False,
) -> None:
    """Say what appeared, grew, fell and ended, and how the last forecasts turned out."""
    output = to.open(catalog)
    show = (lambda message: print(*message, sep="\n\n")) if output.for_person and not notify else None
    table = upwell.Workspace(workspace).digest(
        since=since, notify=notify, on_message=show, catalog=catalog, show_rare=show_rare, **viewing.keywords()
    )
    output.emit(table, lambda table: None)


def _print_alert(alert: Alert) -> None:
    from upwell.actions.alerts.text import alert_message

    title, body = alert_message(alert, printable)
    print(title, *(f"  {line}" for line in body.splitlines()), "", sep="\n", flush=True)


def _print_json_line(alert: Alert) -> None:
    print(json.dumps(alert.fields()), flush=True)


COMMANDS: Commands = {Panel.DAILY: [watch, digest]}

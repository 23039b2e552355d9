"""The `upwell` command."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

import upwell
from upwell.cli import (
    ads,
    alerts,
    cluster,
    exports,
    forecasts,
    gaps,
    novelty,
    pages,
    relevance,
    simulation,
    topics,
    upkeep,
    workspace,
)
from upwell.cli.options import with_groups
from upwell.cli.panels import Commands, Panel
from upwell.cli.terminal import feedback_on_stderr
from upwell.errors import UpwellError
from upwell.feedback import printable

app = typer.Typer(
    help=upwell.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_LIST_OPTIONS = {"--horizon": r"[\d.]+[a-z]", "--kind": "new|surging|falling|variant", "--models": r"[a-z][\w-]*"}
_COMMANDS: list[Commands] = [
    topics.COMMANDS,
    gaps.COMMANDS,
    pages.COMMANDS,
    alerts.COMMANDS,
    workspace.COMMANDS,
    upkeep.COMMANDS,
    forecasts.COMMANDS,
    ads.COMMANDS,
    {Panel.TOOLS: [cluster.cluster]},
    simulation.COMMANDS,
    novelty.COMMANDS,
]

for panel in Panel:
    for command in (command for commands in _COMMANDS for command in commands.get(panel, [])):
        app.command(rich_help_panel=panel.value)(with_groups(command))
app.add_typer(workspace.history, name="history", rich_help_panel=Panel.WORKSPACE.value)
app.add_typer(exports.app, name="export", rich_help_panel=Panel.TOOLS.value)
app.add_typer(relevance.app, name="relevance", rich_help_panel=Panel.TOOLS.value)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("upwell", version("upwell"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _spread(arguments: Sequence[str]) -> list[str]:
    """Typer wants `--horizon 1d --horizon 7d` where people write `--horizon 1d 7d`."""
    spread: list[str] = []
    for argument in arguments:
        option = spread[-2] if len(spread) > 1 else ""
        if option in _LIST_OPTIONS and re.fullmatch(_LIST_OPTIONS[option], argument):
            spread.append(option)
        spread.append(argument)
    return spread


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        with feedback_on_stderr():
            app(_spread(sys.argv[1:] if arguments is None else arguments), prog_name="upwell")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    except (UpwellError, OSError) as error:
        print(f"upwell: {printable(str(error))}", file=sys.stderr)
        return 2
    return 0


def _keep_freed_memory() -> None:
    """glibc hands large freed arrays back to the system, and then pays page faults for each new one."""
    if sys.platform == "linux":
        import ctypes

        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            set_option(_TRIM_THRESHOLD, 48 << 20)
            set_option(_MMAP_THRESHOLD, 16 << 20)


def _exit_at_once(status: int) -> None:
    """Taking the libraries apart would add a tenth to a short command."""
    atexit._run_exitfuncs()
    # Python's own exit reports output that could not be written.
    with suppress(OSError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)
    sys.exit(status)


def main() -> None:
    # Upwell brings its own threads, and NumPy's would only spin while it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _keep_freed_memory()
    # Loading libraries makes many objects and no garbage.
    gc.set_threshold(1_000_000)
    _exit_at_once(run())

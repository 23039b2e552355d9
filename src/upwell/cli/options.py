"""Options that several commands share, declared once.

A command takes a group of them by annotating a parameter with the group's class.
"""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import upwell
from upwell.cli.output import AsJson, Output, OutputFile

_WRITTEN = ("output", "quepid")
"""The parameters that name a file to write."""


def _option(*names: str, help: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False)


def _reading(help: str, metavar: str) -> Any:
    return _option(help=help, panel="Reading logs", metavar=metavar)


def _column(role: str, help: str) -> Any:
    return _option(f"--{role}-column", help=help, panel="Reading logs", metavar="NAME")


WorkspaceFolder = Annotated[Path, _option("-w", "--workspace", help="The workspace's folder.", metavar="DIR")]
Logs = Annotated[
    list[str],
    typer.Argument(
        metavar="LOG...", help="Files, folders, globs, an index's URL, or - for standard input.", show_default=False
    ),
]
Scheduler = Annotated[str | None, _option(help="Run on this Dask cluster.", metavar="ADDRESS")]
Language = Annotated[str | None, _option(help="Snowball stemmer, 'porter' or 'none'. Default: english.")]
Timezone = Annotated[
    str | None, _option(help="The zone of times without an offset, and of times shown. Default: UTC.", metavar="ZONE")
]


class Group:
    def keywords(self) -> dict[str, Any]:
        """The options as keyword arguments of a library call."""
        return asdict(self)  # type: ignore[call-overload, no-any-return]


@dataclass(frozen=True)
class QueryFile(Group):
    query_column: Annotated[str | None, _column("query", "The column of queries, by name or number.")] = None
    format: Annotated[str | None, _option(help="The format, if not the one found.", panel="Reading logs")] = None
    encoding: Annotated[str | None, _option(help="The encoding, if not the one found.", panel="Reading logs")] = None


@dataclass(frozen=True)
class QueryLog(QueryFile):
    query_param: Annotated[str | None, _reading("The URL or Solr parameter of queries.", "NAME")] = None
    search_path: Annotated[str | None, _reading("Only URLs that start so are searches.", "PATH")] = None
    log_format: Annotated[str | None, _reading("nginx's log_format or Apache's LogFormat.", "TEXT")] = None


@dataclass(frozen=True)
class LogFile(QueryLog):
    time_column: Annotated[str | None, _column("time", "The column of times.")] = None
    user_column: Annotated[str | None, _column("user", "The column of user ids, or 'none'.")] = None
    count_column: Annotated[str | None, _column("count", "The column of search counts, or 'none'.")] = None
    click_column: Annotated[str | None, _column("click", "The column of clicked documents, or 'none'.")] = None
    user_cookie: Annotated[str | None, _reading("The cookie that tells users apart.", "NAME")] = None
    date: Annotated[str | None, _reading("The day of a file that has no dates.", "DATE")] = None
    day_first: Annotated[
        bool | None, _option("--day-first/--month-first", help="How to read 01/02/2026.", panel="Reading logs")
    ] = None
    timezone: Timezone = None


@dataclass(frozen=True)
class Creation(Group):
    warm_up: Annotated[
        str | None, _option(help="How long nothing counts as novel. Default: 14d.", metavar="DURATION")
    ] = None
    language: Language = None
    sample: Annotated[str | None, _option(help="Keep only this share of users, like 2.5%.", metavar="SHARE")] = None


@dataclass(frozen=True)
class Viewing(Group):
    as_of: Annotated[str | None, _option(help="Use only searches before this time.", metavar="TIME")] = None
    timezone: Timezone = None
    segment: Annotated[
        list[str] | None, _option(help="Use only one segment, like country=DE.", metavar="NAME=VALUE")
    ] = None
    keep: Annotated[
        list[str] | None, _option(help="Switch off a noise rule, like machine-made, or all.", metavar="RULE")
    ] = None
    config: Annotated[Path | None, _option(help="Settings. Default: upwell.toml in the workspace.", metavar="FILE")] = (
        None
    )


@dataclass(frozen=True)
class Destination(Group):
    as_json: AsJson = False
    output: OutputFile = None

    def open(self, *inputs: object) -> Output:
        return Output(self.as_json, self.output, inputs)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each group's fields as parameters, and hand the command the groups filled in."""
    flat: dict[str, inspect.Parameter] = {}
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat |= inspect.signature(groups[name], eval_str=True).parameters
        else:
            flat[name] = parameter
    grouped = {member.name for group in groups.values() for member in fields(group)}

    @wraps(command)
    def run(**given: Any) -> None:
        if given.get("workspace"):
            for file in filter(None, map(given.get, _WRITTEN)):
                upwell.Workspace(given["workspace"])._check_output(file)
        filled = {name: group(**{f.name: given[f.name] for f in fields(group)}) for name, group in groups.items()}
        command(**{name: value for name, value in given.items() if name not in grouped}, **filled)

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run

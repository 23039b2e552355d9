"""The groups in which `--help` lists commands. Each command module says in `COMMANDS` where its own belong."""

from collections.abc import Callable
from enum import StrEnum


class Panel(StrEnum):
    DAILY = "Daily work"
    WORKSPACE = "Workspace"
    TOOLS = "Tools"
    PAPERS = "The papers' tables"


Commands = dict[Panel, list[Callable[..., None]]]

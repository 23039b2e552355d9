"""Find what people have just begun to search for, forecast how big it will get, and predict relevance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from upwell.errors import UpwellError

if TYPE_CHECKING:
    from upwell import relevance
    from upwell.api.ads import bids
    from upwell.api.demo import demo
    from upwell.api.intake import inspect
    from upwell.api.scan import scan
    from upwell.api.workspace import Workspace
    from upwell.grouping.cluster import cluster
    from upwell.novelty.history import History
    from upwell.simulation.log import simulate

__all__ = ["History", "UpwellError", "Workspace", "bids", "cluster", "demo", "inspect", "relevance", "scan", "simulate"]

# Loaded on first use, so that `upwell --help` starts at once.
_HOMES = {
    "History": "novelty.history",
    "Workspace": "api.workspace",
    "cluster": "grouping.cluster",
    "bids": "api.ads",
    "demo": "api.demo",
    "inspect": "api.intake",
    "scan": "api.scan",
    "simulate": "simulation.log",
}


def __getattr__(name: str) -> Any:
    if name == "relevance":
        return import_module("upwell.relevance")
    if name not in _HOMES:
        raise AttributeError(f"module 'upwell' has no attribute {name!r}")
    return getattr(import_module(f"upwell.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Predict how well a document answers a query, from judgements and the signals of each pair.

Calls take paths, or pandas, Polars and Arrow frames, and the keywords of `Reading`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upwell.relevance.clicks.judging import judge, write_quepid
    from upwell.relevance.collection import collect
    from upwell.relevance.comparison import compare, contest
    from upwell.relevance.evaluation import evaluate
    from upwell.relevance.exporting.targets import export
    from upwell.relevance.inputs.reading import Reading
    from upwell.relevance.inputs.trec import write_run
    from upwell.relevance.model import Model, load, predict
    from upwell.relevance.profile import describe
    from upwell.relevance.simulated import simulate
    from upwell.relevance.training import train

# Loaded on first use, so that scoring never waits for the learners' libraries.
_HOMES = {
    "Model": "model",
    "Reading": "inputs.reading",
    "collect": "collection",
    "compare": "comparison",
    "contest": "comparison",
    "describe": "profile",
    "evaluate": "evaluation",
    "export": "exporting.targets",
    "judge": "clicks.judging",
    "load": "model",
    "predict": "model",
    "simulate": "simulated",
    "train": "training",
    "write_quepid": "clicks.judging",
    "write_run": "inputs.trec",
}
__all__ = [
    "Model", "Reading", "collect", "compare", "contest", "describe", "evaluate", "export", "judge", "load",
    "predict", "simulate", "train", "write_quepid", "write_run",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

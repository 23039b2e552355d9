"""The ways to divide judgements into training and test rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array
from upwell.relevance.judgements import Judgements, fingerprints
from upwell.relevance.models.catalogue import ALL_VOTERS, DEFAULT, PAPER_VOTERS, USUAL_SCALING, VOTES

_SLOW_ROWS, _SLOW_FOLDS = 2_000, 40
_FAST_ROWS, _FAST_PAIRS = 5_000, 8


@dataclass(frozen=True)
class Split:
    """Which rows to learn from and which to test on."""

    training: Array
    test: Array


def by_folds(folds: Array) -> list[Split]:
    return [Split(folds != fold, folds == fold) for fold in np.unique(folds)]


def _by_query(judgements: Judgements, folds: int) -> list[Split]:
    return by_folds(judgements.folds(folds))


def _paper_slow(judgements: Judgements, folds: int) -> list[Split]:
    """Learn from 2,000 consecutive rows of the file and test on all the others, up to 40 times."""
    size = min(_SLOW_ROWS, len(judgements) // 2)
    blocks = judgements.source_rows // size
    return [Split(blocks == block, blocks != block) for block in range(min(_SLOW_FOLDS, len(judgements) // size))]


def _paper_fast(judgements: Judgements, folds: int) -> list[Split]:
    """Shuffle the rows, then learn from 5,000 and test on the next 5,000, up to 8 times."""
    size = min(_FAST_ROWS, len(judgements) // 2)
    blocks = np.argsort(fingerprints(np.arange(len(judgements))[:, None]), kind="stable") // size
    pairs = range(min(_FAST_PAIRS, len(judgements) // (2 * size)))
    return [Split(blocks == 2 * pair, blocks == 2 * pair + 1) for pair in pairs]


@dataclass(frozen=True)
class Protocol:
    splits: Callable[[Judgements, int], list[Split]]
    models: tuple[str, ...]
    scaling: str
    of_paper: bool
    """The paper splits queries apart, and takes each classifier's own decision without calibrating it."""


_UNTUNED = ("pruned-tree", "knn:1", "radial-svm", "naive-bayes")
"""The defaults of the R functions behind the paper's Table 2."""

PROTOCOLS = {
    "queries": Protocol(
        _by_query,
        (DEFAULT, *ALL_VOTERS, *VOTES, "logistic+groups", "random-forest+groups"),
        USUAL_SCALING,
        of_paper=False,
    ),
    "paper-slow": Protocol(_paper_slow, _UNTUNED, "log,max", of_paper=True),
    "paper-fast": Protocol(
        _paper_fast,
        tuple(dict.fromkeys((*_UNTUNED, *PAPER_VOTERS, "vote-equal", "vote-weighted"))),
        "log,max",
        of_paper=True,
    ),
}

SWEEPS = (
    *(f"tree:{depth}" for depth in range(1, 9)),
    *(f"knn:{count}" for count in range(1, 13)),
    *(f"svm:{10.0**power:g}" for power in range(-4, 3)),
)

"""Models by name, such as `svm`, `knn:5` or `logistic+groups`, and how to fit each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from upwell.arrays import Array
from upwell.errors import UpwellError, choose
from upwell.relevance.features.design import Design, fit_design, portable_design
from upwell.relevance.features.groups import PAPER_STATISTICS
from upwell.relevance.judgements import Judgements
from upwell.relevance.models import classic
from upwell.relevance.models.fit import Fit, HeldOut
from upwell.relevance.models.scorers import Linear, Scorer, Vote

DEFAULT, PORTABLE, BASELINE = "default", "portable", "best-signal"
USUAL_SCALING = "log,z-score"
_ROWS_IN_A_TRIAL = 20_000


@dataclass(frozen=True)
class Learner:
    fit: Callable[..., Scorer]
    parameter: str | None = None
    usual: float | None = None
    grows_trees: bool = False


LEARNERS = {
    "tree": Learner(classic.tree, "depth", 5, grows_trees=True),
    "pruned-tree": Learner(classic.pruned_tree, "complexity", 0.01, grows_trees=True),
    "knn": Learner(classic.neighbours, "k", 12),
    "svm": Learner(classic.linear_svm, "cost", 1),
    "radial-svm": Learner(classic.radial_svm, "cost", 1),
    "naive-bayes": Learner(classic.naive_bayes),
    "logistic": Learner(classic.logistic, "cost", 1),
    "adaboost": Learner(classic.adaboost, "trees", 50, grows_trees=True),
    "bagging": Learner(classic.bagging, "trees", 50, grows_trees=True),
    "random-forest": Learner(classic.random_forest, "trees", 100, grows_trees=True),
    BASELINE: Learner(classic.best_signal),
}
PAPER_VOTERS = ("tree", "knn", "svm", "naive-bayes")
ALL_VOTERS = (*PAPER_VOTERS, "logistic", "adaboost", "bagging", "random-forest")
VOTES = {"vote-equal": PAPER_VOTERS, "vote-weighted": PAPER_VOTERS, "vote-all": ALL_VOTERS}


@dataclass(frozen=True)
class Choice:
    """A model's name, taken apart."""

    kind: str
    value: float | None = None
    groups: bool = False

    @classmethod
    def parse(cls, name: str) -> "Choice":
        plain = name.strip().removesuffix("+groups")
        kind, colon, given = plain.partition(":")
        learner = choose({DEFAULT: None, PORTABLE: None, **LEARNERS, **dict.fromkeys(VOTES)}, kind, "model")
        if colon and not (learner and learner.parameter):
            raise UpwellError(f"The model {kind!r} takes no parameter; write {kind} without ':{given}'.")
        if plain != name.strip() and kind in (DEFAULT, PORTABLE):
            raise UpwellError(f"The model {kind!r} chooses its own features; write it without '+groups'.")
        value = _parameter(learner, name, given) if learner and colon else learner.usual if learner else None
        return cls(kind, value, plain != name.strip())

    @property
    def is_boosted(self) -> bool:
        return self.kind in (DEFAULT, PORTABLE)


def _parameter(learner: Learner, name: str, given: str) -> float:
    whole = learner.parameter in ("depth", "k", "trees")
    try:
        value = float(int(given) if whole else given)
    except ValueError:
        value = 0
    if not 0 < value < 1e9:
        raise UpwellError(f"The {learner.parameter} in {name!r} should be a {'whole ' * whole}number above 0.")
    return value


class Learners:
    """Fits the paper's models to one set of judgements, each once, however many votes it takes part in.

    `steps` are those of the scaling, or None for signals as an engine sees them.
    """

    def __init__(self, judgements: Judgements, steps: Collection[str] | None, groups: bool) -> None:
        self.judgements = judgements
        self.design = (
            portable_design(judgements)
            if steps is None
            else fit_design(judgements, steps, PAPER_STATISTICS if groups else ())
        )

    def fit(self, choice: Choice, name: str) -> Fit:
        scorer = self._learned.scorer(choice)
        return Fit(self.design, scorer, name, HeldOut(self._trial.judgements, self._trial.scores(choice)))

    def strongest_signal(self) -> str:
        """The signal that the baseline uses."""
        baseline = self._learned.scorer(Choice(BASELINE))
        assert isinstance(baseline, Linear)
        return self.design.owners[int(np.abs(baseline.weights).argmax())]

    def on(self, judgements: Judgements) -> "Scoring":
        return Scoring(self._learned, self.design, judgements)

    @cached_property
    def _learned(self) -> "_Learned":
        return _Learned(self.design, self.judgements, lambda voter: self._trial.accuracy(voter))

    @cached_property
    def _trial(self) -> "Scoring":
        """Models of some queries, scoring others: this gives the votes' weights and the calibration."""
        folds = self.judgements.folds(max(4, 4 * len(self.judgements) // _ROWS_IN_A_TRIAL))
        learning = (folds > 0) & (folds < 4) if folds.any() else folds == 0
        learned = _Learned(self.design, self.judgements.where(learning), lambda voter: self._trial.accuracy(voter))
        return Scoring(learned, self.design, self.judgements.where(folds == 0))


class _Learned:
    def __init__(self, design: Design, judgements: Judgements, accuracy: Callable[[Choice], float]) -> None:
        self._features, self._relevant = (design.matrix(judgements.signals, judgements.starts), judgements.relevant)
        self._accuracy, self._scorers = accuracy, dict[Choice, Scorer]()

    def scorer(self, choice: Choice) -> Scorer:
        if choice not in self._scorers:
            self._scorers[choice] = self._vote(choice) if choice.kind in VOTES else self._single(choice)
        return self._scorers[choice]

    def _single(self, choice: Choice) -> Scorer:
        if self._relevant.all() or not self._relevant.any():
            return classic.constant(self._features, self._relevant)
        parameters = [] if choice.value is None else [choice.value]
        return LEARNERS[choice.kind].fit(self._features, self._relevant, *parameters)

    def _vote(self, choice: Choice) -> Vote:
        voters = voters_of(choice)
        weights = [1.0 if choice.kind == "vote-equal" else self._accuracy(voter) for voter in voters]
        return Vote(tuple(map(self.scorer, voters)), tuple(weights))


class Scoring:
    """The scores of any of the models for one set of rows."""

    def __init__(self, learned: _Learned, design: Design, judgements: Judgements) -> None:
        self.judgements, self._learned, self._scores = judgements, learned, dict[Choice, Array]()
        self._features = design.matrix(judgements.signals, judgements.starts)

    def scores(self, choice: Choice) -> Array:
        if choice not in self._scores:
            scorer = self._learned.scorer(choice)
            if isinstance(scorer, Vote):
                self._scores[choice] = scorer.tally(list(map(self.scores, voters_of(choice))), self._features)
            else:
                self._scores[choice] = scorer.score(self._features, self.judgements.starts)
        return self._scores[choice]

    def accuracy(self, choice: Choice) -> float:
        return float(np.mean((self.scores(choice) > 0) == self.judgements.relevant))


def voters_of(vote: Choice) -> list[Choice]:
    return [replace(Choice.parse(name), groups=vote.groups) for name in VOTES[vote.kind]]

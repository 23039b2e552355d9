"""One split of a comparison: fit the models, and measure them on its test rows.

A `Trial` and its `Outcome`s are plain data, so that any executor can run it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from upwell.arrays import Array
from upwell.relevance.judgements import Judgements
from upwell.relevance.metrics import Gain, Truth, auc
from upwell.relevance.models.catalogue import BASELINE, PORTABLE, Choice, Learners
from upwell.relevance.models.default import fit_default
from upwell.relevance.protocols import Split

RANKING_METRICS = ("ndcg@10", "map")


@dataclass(frozen=True)
class Outcome:
    """What one model did on one split."""

    wrong: Array
    """For each test row."""
    log_odds: Array | None
    """For each test row, where the model was calibrated."""
    auc: float
    rankings: dict[str, Array]
    """Each ranking metric, for each test query."""
    training_error: float | None
    signal: str | None
    """The one that the baseline chose."""


@dataclass(frozen=True)
class Trial:
    models: tuple[str, ...]
    steps: Collection[str]
    gain: Gain
    calibrated: bool
    on_training_too: bool

    def run(self, judgements: Judgements, split: Split) -> dict[str, Outcome]:
        training, test = judgements.where(split.training), judgements.where(split.test)
        choices = {name: Choice.parse(name) for name in self.models}
        truth = Truth(test.numbers, test.grades, test.relevant_from, self.gain)
        with threadpool_limits(1, "blas"):
            outcomes = {
                name: self._boosted(choice, training, test, truth)
                for name, choice in choices.items()
                if choice.is_boosted
            }
            for groups in {choice.groups for choice in choices.values() if not choice.is_boosted}:
                alike = {name: c for name, c in choices.items() if c.groups == groups and not c.is_boosted}
                outcomes.update(self._classic(alike, Learners(training, self.steps, groups), test, truth))
        return outcomes

    def _boosted(self, choice: Choice, training: Judgements, test: Judgements, truth: Truth) -> Outcome:
        fit = fit_default(training, portable=choice.kind == PORTABLE)
        scores = fit.scorer.score(fit.design.matrix(test.signals, test.starts), test.starts)
        return _outcome(scores, fit.held_out.calibration(), truth)

    def _classic(
        self, choices: dict[str, Choice], learners: Learners, test: Judgements, truth: Truth
    ) -> Iterator[tuple[str, Outcome]]:
        on_test = learners.on(test)
        on_training = learners.on(learners.judgements) if self.on_training_too else None
        for name, choice in choices.items():
            calibration = learners.fit(choice, name).held_out.calibration() if self.calibrated else None
            training_error = 1 - on_training.accuracy(choice) if on_training else None
            signal = learners.strongest_signal() if choice.kind == BASELINE else None
            yield name, _outcome(on_test.scores(choice), calibration, truth, training_error, signal)


def _outcome(
    scores: Array,
    calibration: tuple[float, float] | None,
    truth: Truth,
    training_error: float | None = None,
    signal: str | None = None,
) -> Outcome:
    scores, relevant = scores.astype(np.float32), truth.grades >= truth.relevant_from
    log_odds = None if calibration is None else calibration[0] * scores.astype(np.float64) + calibration[1]
    ranking = truth.ranked_by(scores)
    return Outcome(
        (scores > 0 if log_odds is None else log_odds >= 0) != relevant,
        log_odds,
        auc(scores, relevant),
        {metric: ranking.measure(metric) for metric in RANKING_METRICS},
        training_error,
        signal,
    )

"""The default model: boosted trees and networks, with every choice made on held-out training queries.

Yes-or-no labels ask for probabilities, so choices are judged by log loss. Grades ask for a ranking, so they
are judged by MAP and NDCG@10. Those are noisy, and the first choice stands unless another is clearly better.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from upwell.arrays import Array
from upwell.feedback import Advance
from upwell.parallel import thread_count
from upwell.relevance.features.design import Design, fit_design, portable_design
from upwell.relevance.features.groups import STATISTICS, query_means
from upwell.relevance.judgements import Judgements
from upwell.relevance.metrics import GAINS, Truth, log_losses
from upwell.relevance.models.boosting import SIZES, Recipe, fit_forest, try_recipe, whole_grades
from upwell.relevance.models.calibration import calibrate, fit_log_odds
from upwell.relevance.models.fit import Fit, HeldOut
from upwell.relevance.models.network import Network, fit_network
from upwell.relevance.models.scorers import Levelled, Scorer, Sum
from upwell.relevance.significance import mean_and_error

T = TypeVar("T")

STAGES = 3
_FOLDS, _ENOUGH_HELD_OUT_ROWS = 4, 12_000
_NETWORKS = 4
_CLEARLY = 1.5
"""In standard errors of the paired difference."""
_NETWORK_SHARES = (0.5, 0.0, 0.25, 0.75)


def fit_default(judgements: Judgements, portable: bool = False, advance: Advance = lambda stages: None) -> Fit:
    """`portable` gives trees alone, over signals as an engine sees them. `advance` hears of each stage."""
    with _trying(judgements, portable) as trials:
        fit = _fit_trees(trials, advance) if portable else _Blend(trials, advance).fit()
    advance(1)
    return fit


def try_default(judgements: Judgements, advance: Advance) -> HeldOut:
    """What the default model scores on held-out queries, without the work of its final fit."""
    with _trying(judgements, portable=False) as trials:
        held_out = _Blend(trials, advance).held_out
    advance(1)
    return held_out


@contextmanager
def _trying(judgements: Judgements, portable: bool) -> Iterator["_Trials"]:
    design = portable_design(judgements) if portable else fit_design(judgements, ["log-apart"], STATISTICS)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(thread_count()) as pool:
        try:
            yield _Trials(judgements, design, pool)
        finally:
            pool.shutdown(cancel_futures=True)


def _fit_trees(trials: "_Trials", advance: Advance) -> Fit:
    recipe = trials.best_recipe(advance)
    # An engine walks every tree for every hit, so few trees are worth more there than the last digit.
    few = recipe.hasty()
    return Fit(trials.design, trials.forest(few), str(few), HeldOut(trials.held_out, trials.scores[recipe]))


class _Blend:
    """Chooses the trees, and the networks' share of the say."""

    def __init__(self, trials: "_Trials", advance: Advance) -> None:
        running = [trials.pool.submit(trials.try_network, fold) for fold in trials.folds]
        self._trials, self._recipe = trials, trials.best_recipe(advance)
        self._networks, of_folds = zip(*(trial.result() for trial in running), strict=True)
        scores = np.array([trials.scores[self._recipe], trials.gathered(of_folds)])
        units = np.array([trials.unit(part) for part in scores])
        weights = {share: units * (1 - share, share) for share in _NETWORK_SHARES}
        self._share = trials.choose({share: mix @ scores for share, mix in weights.items()}, _CLEARLY)
        self._weights = weights[self._share].tolist()
        self.held_out = HeldOut(trials.held_out, self._weights @ scores)
        self._level = self._find_level() if trials.ranking or self._recipe.listwise else None

    def _find_level(self) -> tuple[Recipe, tuple[float, ...]]:
        """A ranking loss cannot tell a query with many good answers from one with none; probabilities must."""
        trials, rows = self._trials, self.held_out.rows
        pointwise = {recipe: scores for recipe, scores in trials.scores.items() if not recipe.listwise}
        recipe = min(pointwise, key=lambda recipe: trials.log_losses(pointwise[recipe]).sum())
        terms = Levelled.terms(self.held_out.scores, pointwise[recipe], rows.starts)
        weights, _ = fit_log_odds(terms, rows.relevant)
        self.held_out = HeldOut(rows, np.dot(weights, terms))
        return recipe, weights

    def fit(self) -> Fit:
        trials, summary = self._trials, str(self._recipe)
        forest = trials.pool.submit(trials.forest, self._recipe)
        level = trials.pool.submit(trials.forest, self._level[0]) if self._level else None
        networks: tuple[Network, ...] = ()
        if self._share:
            networks = (*self._networks, *trials.pool.map(trials.network, range(len(self._networks), _NETWORKS)))
            summary += f", and {len(networks)} networks with {self._share:.0%} of the say"
        of_trees, of_networks = self._weights
        scorer: Scorer = Sum((forest.result(), *networks), (of_trees, *[of_networks / _NETWORKS] * len(networks)))
        if level and self._level:
            scorer = Levelled(scorer, level.result(), self._level[1])
        return Fit(trials.design, scorer, summary, self.held_out)


class _Trials:
    """Fits on folds of the training queries: on all four, or on as few as hold out enough rows."""

    def __init__(self, judgements: Judgements, design: Design, pool: Executor) -> None:
        self.design, self.pool, self._all = design, pool, judgements
        self._features = design.matrix(judgements.signals, judgements.starts)
        self._fold_of_row = judgements.folds(_FOLDS)
        held_out_rows = np.cumsum(np.bincount(self._fold_of_row))
        self.folds = range(min(int((held_out_rows < _ENOUGH_HELD_OUT_ROWS).sum()) + 1, len(held_out_rows)))
        self._is_held_out = self._fold_of_row < len(self.folds)
        self.held_out = judgements.where(self._is_held_out)
        self.ranking = len(np.unique(judgements.grades)) > 2 and len(judgements) > judgements.query_count
        self._truth = Truth(self.held_out.numbers, whole_grades(self.held_out), 1, GAINS["exponential"])
        self.scores: dict[Recipe, Array] = {}

    def best_recipe(self, advance: Advance) -> Recipe:
        """Choose the size of the trees under the likelier objective, then try the other objective on it."""
        sizes = [replace(size, listwise=self.ranking) for size in SIZES]
        margin = _CLEARLY if self.ranking else 0.0
        self._try(sizes)
        best = self.choose({sizes[0]: self.scores[sizes[0]], **self.scores}, margin)
        advance(1)
        size = next(size for size in sizes if size.leaves == best.leaves)
        rivals = self._try([replace(size, listwise=not self.ranking)])
        advance(1)
        return self.choose({best: self.scores[best], **rivals}, margin)

    def choose(self, options: Mapping[T, Array], margin: float) -> T:
        """The first option, unless the best beats it by `margin` standard errors."""
        measure = self._ranking_losses if self.ranking else self.log_losses
        losses = {option: measure(scores) for option, scores in options.items()}
        first, best = next(iter(losses)), min(losses, key=lambda option: losses[option].sum())
        lead, error = mean_and_error(losses[first] - losses[best])
        return best if lead > margin * error else first

    def log_losses(self, scores: Array) -> Array:
        slope, intercept = calibrate(scores, self.held_out.relevant)
        return np.bincount(self.held_out.numbers, log_losses(slope * scores + intercept, self.held_out.relevant))

    def unit(self, scores: Array) -> float:
        """The factor that puts scores on a scale common to all models."""
        if self.ranking:
            return 1 / (float(np.std(scores - query_means(scores, self.held_out.starts))) or 1.0)
        return calibrate(scores, self.held_out.relevant)[0]

    def gathered(self, of_folds: Sequence[Array]) -> Array:
        """The scores of each fold's rows as one array."""
        scores = np.empty(len(self.held_out))
        scores[np.argsort(self._fold_of_row[self._is_held_out], kind="stable")] = np.concatenate(of_folds)
        return scores

    def forest(self, recipe: Recipe) -> Scorer:
        return fit_forest(recipe, self._features[:, : self._width(recipe)], self._all)

    def network(self, seed: int) -> Network:
        return self._network(self._features, self._all, seed)

    def try_network(self, fold: int) -> tuple[Network, Array]:
        held = self._fold_of_row == fold
        network = self._network(self._features[~held, : self._network_width], self._all.where(~held), fold)
        return network, network.score(self._features[held], self._all.where(held).starts)

    def _network(self, features: Array, judgements: Judgements, seed: int) -> Network:
        targets = np.exp2(whole_grades(judgements)) - 1 if self.ranking else judgements.relevant
        # Networks that see their inputs differently make different errors, which their mean cancels.
        pieced = self.design.grouped if seed % 2 else ()
        return fit_network(features[:, : self._network_width], judgements.starts, targets, self.ranking, pieced, seed)

    @property
    def _network_width(self) -> int:
        """The signals and their gaps to the query's mean; a network learns the other statistics itself."""
        return len(self.design.features) + len(self.design.grouped)

    def _width(self, recipe: Recipe) -> int:
        return self._features.shape[1] if recipe.sees_query else len(self.design.features)

    def _try(self, recipes: Sequence[Recipe]) -> dict[Recipe, Array]:
        running = [[self.pool.submit(self._try_fold, recipe, fold) for fold in self.folds] for recipe in recipes]
        tried: dict[Recipe, Array] = {}
        for trials in running:
            of_folds = [trial.result() for trial in trials]
            tried |= {recipe: self.gathered([fold[recipe] for fold in of_folds]) for recipe in of_folds[0]}
        self.scores |= tried
        return tried

    def _try_fold(self, recipe: Recipe, fold: int) -> dict[Recipe, Array]:
        held, features = self._fold_of_row == fold, self._features[:, : self._width(recipe)]
        return try_recipe(recipe, features[~held], self._all.where(~held), features[held])

    def _ranking_losses(self, scores: Array) -> Array:
        ranking = self._truth.ranked_by(scores)
        return np.asarray(-ranking.measure("map") - ranking.measure("ndcg@10"))

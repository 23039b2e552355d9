"""Measures of a ranking, for each query, and of probabilities.

Tied scores count as the mean over all their orders (McSherry and Najork, 2008), so no id breaks a tie.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import gammaln

from upwell.arrays import Array, run_starts
from upwell.errors import UpwellError, choose


@dataclass(frozen=True)
class Gain:
    """A convention for NDCG."""

    exponential: bool
    """Whether a grade g earns 2^g - 1 rather than g."""
    when_nothing_is_relevant: float = 0.0

    def of(self, grades: Array) -> Array:
        if self.exponential and grades.max(initial=0) > 1000:
            raise UpwellError(f"A grade of {grades.max():g} is too high for a gain of 2^g - 1; use --gain linear.")
        return np.exp2(grades) - 1 if self.exponential else grades


GAINS = {
    **dict.fromkeys(["linear", "trec_eval"], Gain(exponential=False)),
    **dict.fromkeys(["exponential", "ranklib"], Gain(exponential=True)),
    **dict.fromkeys(["lightgbm", "xgboost"], Gain(exponential=True, when_nothing_is_relevant=1.0)),
}


@dataclass(frozen=True)
class Truth:
    """Every judgement, retrieved or not. Queries are numbered from 0, and each has at least one."""

    queries: Array
    grades: Array
    relevant_from: float
    gain: Gain

    @cached_property
    def relevant_counts(self) -> Array:
        return np.bincount(self.queries, self.grades >= self.relevant_from)

    @cached_property
    def ideal(self) -> "Ranking":
        return self.ranked_by(self.grades)

    def ranked_by(self, scores: Array) -> "Ranking":
        return Ranking(self, self.queries, self.grades, scores)


class Ranking:
    """Retrieved documents, with NaN as the grade of those that nobody judged."""

    def __init__(self, truth: Truth, queries: Array, grades: Array, scores: Array) -> None:
        order = np.lexsort((-scores, queries))
        self._truth, self._queries, self._grades = truth, queries[order], grades[order]
        ranked = scores[order]
        changes = (self._queries[1:] != self._queries[:-1]) | (ranked[1:] != ranked[:-1])
        self._ties = np.concatenate([[0], np.cumsum(changes)])
        query_start, tie_start = _start_of_run(self._queries), _start_of_run(self._ties)
        rows, relevant = np.arange(len(order)), self._grades >= truth.relevant_from
        earlier: Array = np.cumsum(relevant) - relevant
        self._ranks, self._places_in_tie = rows - query_start + 1, rows - tie_start
        self._tied, self._tied_relevant = self._sum_in_tie(np.ones(len(rows))), self._sum_in_tie(relevant)
        self._relevant_above_tie = earlier[tie_start] - earlier[query_start]
        self._chance_relevant = self._tied_relevant / self._tied

    def measure(self, metric: str) -> Array:
        """A metric such as `map` or `ndcg@10`, for each query."""
        compute, depth = parse_metric(metric)
        return compute(self, depth)

    def ndcg(self, depth: float) -> Array:
        """Gains discounted by log2(rank + 1), as a share of the best order of all judged documents."""
        return _ratio(self._dcg(depth), self._truth.ideal._dcg(depth), self._truth.gain.when_nothing_is_relevant)

    def average_precision(self, depth: float) -> Array:
        others = self._places_in_tie * _ratio(self._tied_relevant - 1, self._tied - 1)
        precisions = (self._relevant_above_tie + 1 + others) / self._ranks
        return _ratio(self._total(self._chance_relevant * precisions, depth), self._truth.relevant_counts)

    def reciprocal_rank(self, depth: float) -> Array:
        tied, relevant, below = self._tied, self._tied_relevant, self._tied - self._places_in_tie - 1
        possible = (self._relevant_above_tie == 0) & (relevant > 0) & (below >= relevant - 1)
        # The first relevant document is here if all the tie's other relevant ones are below.
        chances = np.zeros(len(tied))
        tied, relevant, below = tied[possible], relevant[possible], below[possible]
        chances[possible] = np.exp(_log_choose(below, relevant - 1) - _log_choose(tied, relevant))
        return self._total(chances / self._ranks, depth)

    def precision(self, depth: float) -> Array:
        hits = self._total(self._chance_relevant, depth)
        return hits / depth if depth < np.inf else _ratio(hits, self._total(np.ones(len(self._ranks)), depth))

    def recall(self, depth: float) -> Array:
        return _ratio(self._total(self._chance_relevant, depth), self._truth.relevant_counts)

    def _dcg(self, depth: float) -> Array:
        gains = self._sum_in_tie(self._truth.gain.of(np.nan_to_num(self._grades))) / self._tied
        return self._total(gains / np.log2(self._ranks + 1), depth)

    def _sum_in_tie(self, values: Array) -> Array:
        return np.asarray(np.bincount(self._ties, values)[self._ties])

    def _total(self, values: Array, depth: float) -> Array:
        return np.bincount(self._queries, values * (self._ranks <= depth), len(self._truth.relevant_counts))


METRICS: dict[str, Callable[[Ranking, float], Array]] = {
    "map": Ranking.average_precision,
    "mrr": Ranking.reciprocal_rank,
    "ndcg": Ranking.ndcg,
    "precision": Ranking.precision,
    "p": Ranking.precision,
    "recall": Ranking.recall,
}


def parse_metric(metric: str) -> tuple[Callable[[Ranking, float], Array], float]:
    name, at, depth = metric.lower().partition("@")
    compute = choose(METRICS, name, "metric")
    if at and not re.fullmatch(r"[1-9][0-9]{0,8}", depth):
        raise UpwellError(f"The depth in {metric!r} should be a whole number from 1, as in {name}@10.")
    return compute, int(depth) if at else np.inf


def auc(scores: Array, relevant: Array) -> float:
    """The chance that a relevant row outscores an irrelevant one; NaN without both."""
    hits = int(relevant.sum())
    if hits in (0, len(relevant)):
        return np.nan
    ranks = pl.Series(scores).rank().to_numpy()
    return float((ranks[relevant].mean() - (hits + 1) / 2) / (len(relevant) - hits))


def calibration_error(probabilities: Array, relevant: Array) -> float:
    """The mean gap between promised and observed rates, over ten bins of equal width."""
    bins = reliability(probabilities, relevant)
    return float(((bins["predicted"] - bins["observed"]).abs() * bins["rows"]).sum()) / len(relevant)


def reliability(probabilities: Array, relevant: Array) -> pl.DataFrame:
    """`predicted`, `observed` and `rows` for each tenth of the range of probabilities that has rows."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    rows = np.bincount(bins)
    predicted, observed = (np.bincount(bins, of)[rows > 0] / rows[rows > 0] for of in (probabilities, relevant))
    return pl.DataFrame({"predicted": predicted, "observed": observed, "rows": rows[rows > 0]})


def log_losses(log_odds: Array, relevant: Array) -> Array:
    return np.asarray(np.logaddexp(0, log_odds) - relevant * log_odds)


def _start_of_run(values: Array) -> Array:
    starts = run_starts(values)
    return np.repeat(starts[:-1], np.diff(starts))


def _ratio(parts: Array, wholes: Array, otherwise: float = 0.0) -> Array:
    return np.asarray(np.divide(parts, wholes, out=np.full(len(parts), otherwise), where=wholes > 0))


def _log_choose(many: Array, chosen: Array) -> Array:
    return np.asarray(gammaln(many + 1) - gammaln(chosen + 1) - gammaln(many - chosen + 1))

"""Fitted models other than trees and networks, and the ways to combine models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from upwell.arrays import Array
from upwell.relevance.features.groups import query_means
from upwell.relevance.judgements import fingerprints

_CELLS_AT_ONCE = 1 << 19


class Scorer(Protocol):
    def score(self, features: Array, starts: Array) -> Array:
        """Higher for more relevant rows. Query `i` has the rows `starts[i]:starts[i + 1]`."""


@dataclass(frozen=True)
class Linear:
    weights: Array
    intercept: float

    def score(self, features: Array, starts: Array) -> Array:
        return np.asarray(features @ self.weights + self.intercept)


@dataclass(frozen=True)
class NaiveBayes:
    """Log odds under normal distributions: those of irrelevant rows first, then those of relevant ones."""

    means: Array
    variances: Array
    prior_log_odds: float

    def score(self, features: Array, starts: Array) -> Array:
        against, in_favour = (
            -0.5 * ((features - means) ** 2 / variances + np.log(variances)).sum(axis=1)
            for means, variances in zip(self.means, self.variances, strict=True)
        )
        return np.asarray(in_favour - against + self.prior_log_odds)


@dataclass(frozen=True)
class Neighbours:
    """The share of relevant rows among the nearest, less a half."""

    points: Array
    relevant: Array
    count: int

    def score(self, features: Array, starts: Array) -> Array:
        from sklearn.neighbors import NearestNeighbors

        index = NearestNeighbors(n_neighbors=self.count, algorithm="brute").fit(self.points)
        nearest = index.kneighbors(features, return_distance=False)
        return _without_draws(self.relevant[nearest].mean(axis=1) - 0.5, features)


@dataclass(frozen=True)
class RadialKernel:
    """A weighted sum of exp(-distance²) to support vectors, in units of `scale` from `centre`."""

    centre: Array
    scale: Array
    vectors: Array
    weights: Array
    intercept: float

    def score(self, features: Array, starts: Array) -> Array:
        sums, lengths = [], (self.vectors**2).sum(axis=1)
        for block in np.array_split(features, 1 + len(features) * len(self.vectors) // _CELLS_AT_ONCE):
            points = (block - self.centre) / self.scale
            exponents = points @ (2 * self.vectors.T)
            exponents -= lengths
            exponents -= (points**2).sum(axis=1, keepdims=True)
            sums.append(np.exp(exponents.clip(-50, 0, out=exponents), out=exponents) @ self.weights)
        return np.asarray(np.concatenate(sums) + self.intercept)


@dataclass(frozen=True)
class Sum:
    members: tuple[Scorer, ...]
    weights: tuple[float, ...]

    def score(self, features: Array, starts: Array) -> Array:
        return _weighted([member.score(features, starts) for member in self.members], self.weights)


@dataclass(frozen=True)
class Vote:
    """Each member casts its weight for a row that it scores above 0, and against any other."""

    members: tuple[Scorer, ...]
    weights: tuple[float, ...]

    def score(self, features: Array, starts: Array) -> Array:
        return self.tally([member.score(features, starts) for member in self.members], features)

    def tally(self, scores: Sequence[Array], features: Array) -> Array:
        ballots = [np.where(member > 0, 1.0, -1.0) for member in scores]
        return _without_draws(_weighted(ballots, self.weights), features)


@dataclass(frozen=True)
class Levelled:
    """A ranker's order within each query, moved to the level that a second model expects of that query.

    The weights are those of the ranker's score, of its mean over the query, and of the second model's mean.
    """

    ranker: Scorer
    level: Scorer
    weights: tuple[float, ...]

    def score(self, features: Array, starts: Array) -> Array:
        terms = self.terms(self.ranker.score(features, starts), self.level.score(features, starts), starts)
        return _weighted(terms, self.weights)

    @staticmethod
    def terms(ranked: Array, levels: Array, starts: Array) -> list[Array]:
        return [ranked, query_means(ranked, starts), query_means(levels, starts)]


def _weighted(scores: Sequence[Array], weights: Sequence[float]) -> Array:
    return np.asarray(sum(weight * score for score, weight in zip(scores, weights, strict=True)))


def _without_draws(margins: Array, features: Array) -> Array:
    """Settle draws by a coin that the row's own content tosses, so that the result repeats."""
    drawn = np.abs(margins) < 1e-9
    margins[drawn] = np.where(fingerprints(features[drawn]) & 1, 1e-6, -1e-6)
    return margins


def standardisation(features: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, with 1 for that of a constant."""
    spreads = features.std(axis=0, dtype=np.float64)
    return features.mean(axis=0, dtype=np.float64), np.where(np.ptp(features, axis=0) > 0, spreads, 1.0)

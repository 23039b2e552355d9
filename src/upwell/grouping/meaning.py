"""Sentence embeddings, and the pairs that they bring together.

Embeddings are rounded to bytes. Their dot products are then exact in single precision, so no result depends
on how a matrix product was split between threads.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from upwell.arrays import Array

_SCALE = 254
"""The length of a stored embedding. No coordinate of a unit embedding comes near a half."""

_CELLS_AT_ONCE = 1 << 24
_IMAGINED_QUERIES = 500


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> Array:
        """A vector for each text; of zeros, for one that the model cannot read."""


def embed(encoder: Encoder, texts: list[str]) -> Array:
    return _rounded(encoder.encode(texts))


def _rounded(vectors: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return np.asarray(np.clip(np.rint(vectors * (_SCALE / lengths)), -127, 127).astype(np.int8))


@dataclass(frozen=True)
class Meanings:
    """The embeddings of some of `count` rows."""

    rows: Array
    vectors: Array
    count: int

    @staticmethod
    def of(rows: Array, embeddings: Array, count: int) -> "Meanings":
        """Leave out empty embeddings, and take away what many have in common. A few may well be one topic."""
        known = embeddings.any(axis=1)
        common = embeddings.sum(axis=0) / (np.count_nonzero(known) + _IMAGINED_QUERIES)
        return Meanings(rows[known], _rounded(embeddings[known] - common), count)

    def among(self, rows: Array) -> "Meanings":
        chosen = np.isin(self.rows, rows)
        return Meanings(self.rows[chosen], self.vectors[chosen], self.count)

    def grouped(self, groups: Array) -> "Meanings":
        """The centre of each group that has an embedded member."""
        rows, sums = self._sums(groups)
        return Meanings(rows, _rounded(sums), int(groups.max()) + 1)

    def closest(self, others: "Meanings", most: int, floor: float) -> tuple[Array, Array]:
        """Pairs of each row with the `most` of `others` whose cosine is highest and above `floor`."""
        targets, step = others.vectors.astype(np.float32).T, _CELLS_AT_ONCE // len(others.rows) + 1
        left, right = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for start in range(0, len(self.rows), step):
            products = self.vectors[start : start + step].astype(np.float32) @ targets
            each = np.arange(len(products))
            for _ in range(most):
                best = products.argmax(axis=1)
                close = np.flatnonzero(products[each, best] > floor * _SCALE**2)
                left.append(self.rows[start + close])
                right.append(others.rows[best[close]])
                products[each, best] = 0
        return np.concatenate(left), np.concatenate(right)

    def cosines(self, left: Array, others: "Meanings", right: Array) -> Array:
        """The cosine of each pair of rows, or NaN where one has no embedding."""
        found = np.full(len(left), np.nan, np.float32)
        if len(self.rows):
            one, other = self._places()[left], others._places()[right]
            both = np.flatnonzero((one >= 0) & (other >= 0))
            found[both] = _cosines(self.vectors[one[both]], others.vectors[other[both]])
        return found

    def cosines_with_the_rest(self, groups: Array) -> Array:
        """The cosine of each row with the centre of the other members of its group, or NaN."""
        rows, sums = self._sums(groups)
        rest = _rounded(sums[np.searchsorted(rows, groups[self.rows])] - self.vectors)
        found = np.full(self.count, np.nan, np.float32)
        found[self.rows] = np.where(rest.any(axis=1), _cosines(self.vectors, rest), np.nan)
        return found

    def _places(self) -> Array:
        places = np.full(self.count, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    def _sums(self, groups: Array) -> tuple[Array, Array]:
        order = np.argsort(groups[self.rows], kind="stable")
        rows, first = np.unique(groups[self.rows][order], return_index=True)
        return rows, np.add.reduceat(self.vectors[order], first, dtype=np.int32)


def _cosines(one: Array, other: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", one, other, dtype=np.int32) / _SCALE**2)

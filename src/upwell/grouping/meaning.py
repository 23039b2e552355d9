"""Sentence embeddings for the queries that matter, and the pairs that they bring together.

Embeddings are rounded to bytes. Their dot products are then exact in single precision, so no result depends on
how a matrix product was split between threads.
"""

from dataclasses import replace
from typing import Protocol

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.grouping.memory import Memory
from upwell.grouping.sparse import ascending

SCALE = 254
"""The length of a stored embedding. No coordinate of a unit embedding comes near a half."""

_EMBEDDED_A_DAY, _MOST_EMBEDDED = 2_000, 20_000
_NEIGHBOURS, _LEAST_COSINE = 4, 0.75
_CELLS_AT_ONCE = 1 << 24


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> Array:
        """A unit vector for each text."""


def embed(encoder: Encoder, texts: list[str]) -> Array:
    return np.asarray(np.clip(np.rint(encoder.encode(texts) * SCALE), -127, 127).astype(np.int8))


def remember(memory: Memory, encoder: Encoder, rows: Array, queries: pl.Series) -> Memory:
    """Embed the most popular of the day's keys (in `rows`, typed as `queries`) that have no embedding yet."""
    wanted = np.flatnonzero(~np.isin(rows, memory.embedded) & (rows < _MOST_EMBEDDED))
    wanted = wanted[ascending(rows[wanted].astype(np.int32))[:_EMBEDDED_A_DAY]]
    if not len(wanted):
        return memory
    added = embed(encoder, queries.gather(wanted).to_list())
    embedded = np.concatenate([memory.embedded, rows[wanted]])
    embeddings = np.concatenate([memory.embeddings.reshape(-1, added.shape[1]), added])
    kept = embedded < _MOST_EMBEDDED
    return replace(memory, embedded=embedded[kept], embeddings=embeddings[kept])


def candidates(memory: Memory, judged: Array) -> tuple[Array, Array]:
    probes = np.flatnonzero(np.isin(memory.embedded, judged))
    left, right = closest(memory.embeddings, probes, _NEIGHBOURS, _LEAST_COSINE)
    return memory.embedded[left], memory.embedded[right]


def closest(embeddings: Array, probes: Array, most: int, floor: float) -> tuple[Array, Array]:
    """Pairs of each of `probes` with the `most` other rows whose cosine is highest and above `floor`."""
    vectors, step = embeddings.astype(np.float32), max(_CELLS_AT_ONCE // max(len(embeddings), 1), 1)
    left, right = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for start in range(0, len(probes), step):
        rows = probes[start : start + step]
        products, each = vectors[rows] @ vectors.T, np.arange(len(rows))
        products[each, rows] = 0
        for _ in range(most):
            best = products.argmax(axis=1)
            close = products[each, best] > floor * SCALE**2
            left.append(rows[close])
            right.append(best[close])
            products[each, best] = 0
    return np.concatenate(left), np.concatenate(right)


def cosines(memory: Memory, left: Array, right: Array) -> Array:
    """The cosine of each pair of rows, or zero where one has no embedding."""
    found = np.zeros(len(left), np.float32)
    if len(memory.embedded):
        place = np.full(len(memory.keys), -1)
        place[memory.embedded] = np.arange(len(memory.embedded))
        both = np.flatnonzero((place[left] >= 0) & (place[right] >= 0))
        found[both] = products(memory.embeddings, place[left[both]], place[right[both]])
    return found


def products(embeddings: Array, left: Array, right: Array) -> Array:
    """The cosine of each pair of embeddings."""
    dots = np.einsum("ij,ij->i", embeddings[left], embeddings[right], dtype=np.int32)
    return np.asarray(dots.astype(np.float32) / SCALE**2)

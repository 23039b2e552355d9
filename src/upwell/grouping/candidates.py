"""Proposes the few pairs of queries that are worth comparing. A pair is (less popular row, more popular row)."""

from collections.abc import Iterable

import numpy as np

from upwell.arrays import Array
from upwell.grouping.corpus import Corpus
from upwell.grouping.sparse import invert, neighbours
from upwell.numbering import Numbering

Pairs = tuple[Array, Array]

_LEAST_OVERLAP = 0.3
# Small days get a thorough search; large ones share a fixed amount of work, down to a floor.
_POSTINGS_A_DAY, _DEPTHS = 2_000_000, (16, 200)
_PAIRS_A_DAY, _NEIGHBOURS = 200_000, (3, 10)


def by_words(corpus: Corpus, rows: Array) -> Pairs:
    """Each of `rows` with the queries that share most of its weight, looking at the popular ones first."""
    vectors, probes = corpus.vectors, max(len(rows), 1)
    depth = int(np.clip(_POSTINGS_A_DAY // probes, *_DEPTHS))
    most = int(np.clip(_PAIRS_A_DAY // probes, *_NEIGHBOURS))
    index = invert(vectors, np.arange(vectors.rows), corpus.terms, depth)
    return neighbours(vectors, rows, rows, index, most, _LEAST_OVERLAP)


def by_signature(corpus: Corpus) -> list[Pairs]:
    """Queries that have the same letters, or the same stems, or of which one is the other's initials."""
    letters, initials, stems = corpus.signatures()
    spelt, rows = Numbering(), np.arange(len(letters))
    numbers, first = spelt.add(letters)
    shortened = spelt.find(initials)
    long = np.flatnonzero((shortened >= 0) & (corpus.words.sizes() > 1))
    # Of the many phrases with the same initials, only the most popular is what the acronym means.
    long = long[np.unique(shortened[long], return_index=True)[1]]
    return [(rows, first[numbers]), (rows, leaders(stems)), (first[shortened[long]], long)]


def leaders(values: Array) -> Array:
    """For each value, the first position that holds it."""
    numbers, first = Numbering().add(values)
    return np.asarray(first[numbers])


def distinct(proposed: Iterable[Pairs], involving: Array) -> Pairs:
    """Each pair that has a row among `involving` (a mask), once, and turned the right way round."""
    packed = []
    for one, other in proposed:
        at = np.flatnonzero((one != other) & (involving[one] | involving[other]))
        one, other = one[at].astype(np.int64), other[at]
        packed.append(np.maximum(one, other) << 32 | np.minimum(one, other))
    pairs = np.sort(np.concatenate(packed))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs >> 32, pairs & 0xFFFFFFFF

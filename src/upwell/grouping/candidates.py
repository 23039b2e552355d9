"""Proposes the few pairs of queries that are worth comparing."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.grouping.corpus import Corpus
from upwell.grouping.signatures import Signatures
from upwell.grouping.sparse import invert, neighbours
from upwell.grouping.vocabulary import POWERS, WORD
from upwell.numbering import Numbering

Pairs = tuple[Array, Array]

_END = 4
_PHRASES, _LONGEST_ACRONYM = 500, 4


class _Search(NamedTuple):
    depth: int
    """How many queries are looked at for each word."""
    most: int
    least_overlap: float


_THOROUGH, _QUICK = _Search(200, 10, 0.3), _Search(24, 2, 0.6)
_SEARCHED_THOROUGHLY = 4_000


def by_words(corpus: Corpus, rows: Array) -> list[Pairs]:
    """Each of `rows` with the queries that share most of its weight, looking at the popular ones first.

    The long tail of a large day gets a quick search, as a query that few people type moves no topic.
    """
    vectors = corpus.vectors
    index = invert(vectors, np.arange(vectors.rows), corpus.terms, _THOROUGH.depth)
    return [
        neighbours(vectors, part, part, index.cut(search.depth), search.most, search.least_overlap)
        for part, search in zip(np.split(rows, [_SEARCHED_THOROUGHLY]), (_THOROUGH, _QUICK), strict=True)
    ]


def by_signature(corpus: Corpus, signatures: Signatures) -> list[Pairs]:
    """Queries that have the same letters, or the same stems, or of which one is the other's initials."""
    spelt, rows = Numbering(), np.arange(corpus.words.rows)
    numbers, first = spelt.add(signatures.letters)
    shortened = spelt.find(signatures.initials)
    long = np.flatnonzero((shortened >= 0) & (corpus.words.sizes() > 1))
    # Of the many phrases with the same initials, only the most popular is what the acronym means.
    long = long[np.unique(shortened[long], return_index=True)[1]]
    phrases, abbreviated = _with_a_run_shortened(corpus, signatures.bags)
    found, same_words = signatures.find(abbreviated), signatures.find(signatures.bags)
    return [
        (rows, first[numbers]),
        (rows, np.where(same_words < 0, rows, same_words)),
        (first[shortened[long]], long),
        (found[found >= 0], phrases[found >= 0]),
    ]


def _with_a_run_shortened(corpus: Corpus, stems: Array) -> tuple[Array, Array]:
    """Popular rows, and the stems they would have if a run of their words became its initials: `X us`."""
    words = corpus.words.part(slice(0, min(_PHRASES, len(stems))))
    spellings, letters = corpus.vocabulary
    short = np.flatnonzero((corpus.facts["size"] <= _LONGEST_ACRONYM) & (corpus.facts["kind"] == WORD))
    acronyms = Numbering()
    short = short[acronyms.add(spellings["sum"][short])[1]]
    owners, initial = words.owners(), letters.items[letters.starts[words.items]].astype(np.uint64)
    own = corpus.senses[words.items]
    run, taken, rows, shortened = initial, own, [], []
    for extra in range(1, _LONGEST_ACRONYM):
        run, taken = run[:-1] + initial[extra:] * POWERS[extra], taken[:-1] + own[extra:]
        found = acronyms.find(run)
        at = np.flatnonzero((found >= 0) & (owners[: len(run)] == owners[extra:]))
        rows.append(owners[at])
        shortened.append(stems[owners[at]] - taken[at] + corpus.senses[short[found[at]]])
    return np.concatenate(rows), np.concatenate(shortened)


def by_ends(corpus: Corpus, rows: Array) -> list[Pairs]:
    """Two words that may be one word both split and mistyped. One typo leaves its start or its end whole."""
    (starts, words), sizes, facts = corpus.words, corpus.words.sizes(), corpus.facts
    whole = np.flatnonzero(sizes == 1)
    whole, split = whole[facts["size"][words[starts[whole]]] >= 2 * _END], rows[sizes[rows] == 2]
    word, first, second = (facts.take(words[at]) for at in (starts[whole], starts[split], starts[split] + 1))

    def end(of: Array, last: bool) -> Array:
        at = of["start"] + last * (of["size"] - _END)
        letters = corpus.vocabulary.letters.items.take(at[:, None] + np.arange(_END), mode="clip")
        return np.asarray((letters * POWERS[1 : _END + 1]).sum(axis=1))

    pairs, length = [], (first["size"] + second["size"]).astype(np.uint64)
    for last, piece in ((False, first), (True, second)):
        known = Numbering()
        leader, ends = whole[known.add(end(word, last) + word["size"].astype(np.uint64))[1]], end(piece, last)
        for extra_letters in (0, 1):
            found = known.find(ends + length - np.uint64(extra_letters))
            pairs.append((split[found >= 0], leader[found[found >= 0]]))
    return pairs


def leaders(values: Array) -> Array:
    """For each value, the first position that holds it."""
    numbers, first = Numbering().add(values)
    return np.asarray(first[numbers])


def distinct(proposed: Iterable[Pairs], involving: Array) -> Pairs:
    """Each pair that has a row among `involving` (a mask), once, with the less popular row first."""
    packed = []
    for one, other in proposed:
        at = np.flatnonzero((one != other) & (involving[one] | involving[other]))
        one, other = one[at].astype(np.int64), other[at]
        packed.append(np.maximum(one, other) << 32 | np.minimum(one, other))
    pairs = np.sort(np.concatenate(packed))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs >> 32, pairs & 0xFFFFFFFF

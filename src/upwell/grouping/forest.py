"""Topics as trees: each key hangs from the one that it matched, and a founder from itself."""

import numpy as np

from upwell.arrays import Array
from upwell.grouping.candidates import leaders
from upwell.grouping.corpus import Corpus
from upwell.grouping.sparse import descending
from upwell.grouping.vocabulary import BASE, DIGITS, FILLER, GLYPHS, MARK


def roots(via: Array) -> Array:
    """The row at the top of each row's tree."""
    root = via.astype(np.int64)
    while ((higher := root[root]) != root).any():
        root = higher
    return root


def earliest(root: Array, first_seen: Array, keys: Array) -> Array:
    """For each member, the earliest key among those with its root; of equally early ones, the lowest."""
    size = int(root.max(initial=-1)) + 1
    first, lowest = np.full(size, np.iinfo(np.int64).max), np.full(size, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(first, root, first_seen)
    tied = np.flatnonzero(first_seen == first[root])
    np.minimum.at(lowest, root[tied], keys[tied])
    return lowest[root]


class ModelNumbers:
    """Each word that a number or a lone letter follows, such as `iphone 15`, wherever it stands."""

    def __init__(self, corpus: Corpus, votes: Array | None = None) -> None:
        """A name's number in a topic is that of its first row; or, given the rows' `votes`, the one with most."""
        kind, (starts, words) = corpus.facts["kind"], corpus.words
        at = np.flatnonzero(((kind == DIGITS) | (kind == MARK))[words])
        rows = np.searchsorted(starts, at, side="right") - 1
        before = kind[words[at - 1]]
        named = (at > starts[rows]) & (before != FILLER) & (before != DIGITS) & (before != GLYPHS)
        # `x box` and `e mail` begin a word rather than end a name.
        named &= (kind[words[at]] == DIGITS) | (at + 1 == starts[rows + 1])
        at, self._rows = at[named], rows[named]
        self._names = corpus.facts["stem"][corpus.spellings.meant[words[at - 1]]].astype(np.uint64)
        self._numbers = corpus.facts["stem"][words[at]].astype(np.int64)
        if votes is not None:
            model = leaders(self._names << np.uint64(32) | self._numbers.astype(np.uint64))
            order = descending(np.bincount(model, votes[self._rows])[model])
            self._rows, self._names, self._numbers = (
                self._rows[order],
                self._names[order],
                self._numbers[order],
            )

    def dissent(self, topic: Array) -> Array:
        """Zero, or for a row that gives a name another number than its topic does, a code for it."""
        first = leaders(topic[self._rows].astype(np.uint64) * BASE + self._names)
        differs = (self._numbers != self._numbers[first]) & (self._rows != self._rows[first])
        codes = np.zeros(len(topic), np.int64)
        codes[self._rows[differs]] = self._numbers[differs] + 1
        return codes

"""Topics as trees: each key hangs from the one that it matched, and a founder from itself."""

import numpy as np

from upwell.arrays import Array
from upwell.grouping.candidates import leaders
from upwell.grouping.corpus import Corpus
from upwell.grouping.sparse import descending
from upwell.grouping.vocabulary import BASE, DIGITS, MARK, WORD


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
        """A name's number in a topic is its first row's; or, given the rows' `votes`, the one with most."""
        facts, (starts, words) = corpus.facts, corpus.words
        kind, sense = facts["kind"], facts["stem"][corpus.spellings.meant].astype(np.uint64)
        at = np.flatnonzero(((kind == DIGITS) | (kind == MARK))[words])
        rows = np.searchsorted(starts, at, side="right") - 1
        word, before, place = words[at], words[at - 1], at - starts[rows]
        # `x box` and `e mail` begin a word rather than end a name.
        numbered = (kind[word] == DIGITS) | (at + 1 == starts[rows + 1])
        plain = numbered & (place > 0) & ((kind[before] == WORD) | (kind[before] == MARK))
        # In `galaxy s23` the letter belongs to the number.
        lettered = (kind[word] == DIGITS) & (place > 1) & (facts["size"][before] == 1) & (kind[before] < DIGITS)
        self._rows = np.concatenate([rows[plain], rows[lettered]])
        self._names = sense[np.concatenate([before[plain], words[at[lettered] - 2]])]
        self._numbers = np.concatenate([sense[word[plain]], (sense[word] + sense[before] * BASE)[lettered]])
        self._numbers += np.uint64(1)
        order = np.argsort(self._rows, kind="stable")
        if votes is not None:
            model = leaders(self._names * BASE * BASE + self._numbers)
            order = order[descending(np.bincount(model, votes[self._rows])[model][order])]
        self._rows, self._names, self._numbers = self._rows[order], self._names[order], self._numbers[order]

    def dissent(self, topic: Array) -> Array:
        """Zero, or for a row that gives a name another number than its topic does, a code for it."""
        first = leaders(topic[self._rows].astype(np.uint64) * BASE + self._names)
        differs = (self._numbers != self._numbers[first]) & (self._rows != self._rows[first])
        codes = np.zeros(len(topic), np.uint64)
        codes[self._rows[differs]] = self._numbers[differs]
        return codes

"""Hashes that are equal for queries which differ only in spacing, word order or typos."""

import numpy as np

from upwell.arrays import Array
from upwell.compiled import kernel
from upwell.grouping.corpus import Corpus
from upwell.grouping.vocabulary import BASE, DIGITS, POWERS
from upwell.numbering import Numbering


class Signatures:
    """For each query, hashes of its `letters` run together, of its `initials`, and of its bag of stems.

    A bag is the sum of its corrected stems' hashes, so the bags of two queries add up to that of both.
    """

    def __init__(self, corpus: Corpus) -> None:
        hashes = np.zeros((3, corpus.words.rows), np.uint64)
        _sign(*corpus.words, _word_table(corpus), hashes)
        self.letters, self.initials, self.bags = hashes
        self._corpus, self._known = corpus, Numbering()
        self._first_rows = np.append(self._known.add(self.bags)[1], -1)

    def find(self, bags: Array) -> Array:
        """The first row that has just these words, or -1."""
        return np.where(bags == 0, -1, self._first_rows[self._known.find(bags)])

    def own_words(self, rows: Array, others: Array) -> Array:
        """The bag of the words that each of `rows` has and the row beside it lacks."""
        words, senses, known = self._corpus.words, self._corpus.senses, Numbering()
        mine, theirs = words.take(rows), words.take(others)
        known.add(senses[theirs.items] + theirs.owners().astype(np.uint64))
        own, owners, bags = senses[mine.items], mine.owners(), np.zeros(len(rows), np.uint64)
        np.add.at(bags, owners, own * (known.find(own + owners.astype(np.uint64)) < 0))
        return bags


def _word_table(corpus: Corpus) -> Array:
    """Each word's letters and initial, each beside the factor that shifts what follows it; and its sense."""
    spellings, letters = corpus.vocabulary
    is_digits, shift = corpus.facts["kind"] == DIGITS, POWERS[corpus.facts["size"]]
    initial = np.where(is_digits, spellings["sum"], letters.items[letters.starts[:-1]])
    return np.stack([spellings["sum"], shift, initial, np.where(is_digits, shift, BASE), corpus.senses], axis=1)


@kernel
def _sign(starts: Array, words: Array, table: Array, signatures: Array) -> None:
    for row in range(len(starts) - 1):
        letters = initials = stems = np.uint64(0)
        for at in range(starts[row + 1] - 1, starts[row] - 1, -1):
            word = words[at]
            letters = table[word, 0] + table[word, 1] * letters
            initials = table[word, 2] + table[word, 3] * initials
            stems += table[word, 4]
        signatures[0, row], signatures[1, row], signatures[2, row] = letters, initials, stems

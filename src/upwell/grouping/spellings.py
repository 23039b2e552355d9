"""Finds the more used word that each may be a typo of, and the word that two make when joined."""

import numpy as np

from upwell.arrays import Array
from upwell.compiled import kernel
from upwell.grouping.alignment import TYPO, align, has
from upwell.grouping.sparse import Ragged, descending
from upwell.grouping.vocabulary import POWERS, WORD, Vocabulary
from upwell.numbering import Numbering

_SHORTEST = 4
_SHORTEST_LOOSE_JOIN = 9


class Spellings:
    """Two words within an edit of each other become equal when each loses at most one letter.

    So one table of every word, whole and less each letter, finds all near spellings without comparing any.
    """

    def __init__(self, vocabulary: Vocabulary, facts: Array) -> None:
        self._sums, self._sizes = vocabulary.spellings["sum"].copy(), facts["size"].astype(np.int64)
        words = np.flatnonzero((facts["kind"] == WORD) & (self._sizes >= _SHORTEST))
        words = words[descending(facts["use"][words])]
        forms = self._sizes[words] + 1
        sums = np.empty(forms.sum(), np.uint64)
        _leave_one_out(*vocabulary.letters, words, self._sums, sums)
        # Most look-ups miss, and a miss ends sooner in a table with room to spare.
        self._forms = Numbering(3 * len(sums))
        numbers, first = self._forms.add(sums)
        leader = np.repeat(np.arange(len(words)), forms)[first]
        self._speller = words[leader]
        nearest = np.arange(len(facts))
        nearest[words] = words[np.minimum.reduceat(leader[numbers], np.cumsum(forms) - forms)]
        self.meant = _corrections(vocabulary, facts, nearest)
        """For each word, the one that it is likely a typo of, or itself."""
        self.nearest = np.where(self.meant == np.arange(len(facts)), nearest, self.meant)
        """As `meant`, or failing that the most used word that is spelt nearly like it."""

    def joined(self, words: Ragged) -> tuple[Array, Array, Array]:
        """Where a word and the next in its row make one word; that word; and whether they spell it right."""
        first, second = words.items[:-1], words.items[1:]
        found = self._forms.find(self._sums[first] + POWERS[self._sizes][first] * self._sums[second])
        ends = words.starts[(words.starts > 0) & (words.starts < len(words.items))]
        found[ends - 1] = -1
        at = np.flatnonzero(found >= 0)
        word, letters = self._speller[found[at]], self._sizes[first[at]] + self._sizes[second[at]]
        exact = self._sizes[word] == letters
        # Short words come near a longer one by chance.
        likely = exact | (letters >= _SHORTEST_LOOSE_JOIN)
        return at[likely], word[likely], exact[likely]


def _corrections(vocabulary: Vocabulary, facts: Array, nearest: Array) -> Array:
    meant = np.arange(len(facts))
    alone = Ragged(np.arange(len(facts) + 1), meant.astype(np.int32))
    # The nearest spelling may be a typo too, so its own nearest gets a turn.
    for guess in (nearest, nearest[nearest]):
        suspects = np.flatnonzero((facts["stem"][guess] != facts["stem"]) & (guess != meant))
        untrusted = np.zeros(len(suspects), bool)
        likeness = align(alone, facts, vocabulary.letters.items, suspects, guess[suspects], untrusted)
        typos = suspects[has(likeness, TYPO)]
        meant[typos] = guess[typos]
    return meant


@kernel
def _leave_one_out(starts: Array, letters: Array, words: Array, wholes: Array, sums: Array) -> None:
    filled = 0
    for word in words:
        # The last letter goes first; then each step puts one back in the place of the one before it.
        total, returning = wholes[word], np.uint64(0)
        sums[filled] = total
        filled += 1
        for place in range(starts[word + 1] - starts[word] - 1, -1, -1):
            letter = np.uint64(letters[starts[word] + place])
            total += (returning - letter) * POWERS[place]
            sums[filled], returning = total, letter
            filled += 1

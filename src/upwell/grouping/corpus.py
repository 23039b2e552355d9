"""A set of queries with their words weighed against one another, ready to be searched and compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upwell.arrays import Array
from upwell.compiled import kernel
from upwell.grouping.alignment import FACTS, TYPO, align
from upwell.grouping.sparse import Ragged, descending, entries, in_slices
from upwell.grouping.vocabulary import BASE, DIGITS, FILLER, POWERS, WORD, Vocabulary
from upwell.numbering import Numbering

# Weights act as if this many unrelated queries had been seen too, so that ten queries about one thing do not
# make its name look like a common word.
_IMAGINED_QUERIES = 200
_FILLER_WEIGHT = 0.3
_NEW_WORD_BOOST = 1.4
_DOUBTFUL = 0.5
_SHORTEST_MISSPELT, _SHORTEST_JOINED = 4, 4


@dataclass(frozen=True)
class Corpus:
    """Queries as rows of words, and for each word what the whole set says about it."""

    words: Ragged
    vocabulary: Vocabulary
    facts: Array
    terms: int
    """The number of stems, which are the columns of `vectors`."""
    people: float
    nearest: Array
    """For each word, the most used one that is spelt nearly like it, or itself."""
    meant: Array
    """As `nearest`, but only where the word is likely a typo."""
    spelt: Numbering
    """The sums of every spelling, whole and with one letter left out."""
    speller: Array
    """The most used word that gives each of those sums."""

    @staticmethod
    def of(words: Ragged, vocabulary: Vocabulary, people: Array, young: Array | None = None) -> "Corpus":
        """Weigh words by their rarity. A word that only `young` queries share names something new."""
        sizes = words.sizes()
        facts, terms = _facts(
            vocabulary, np.bincount(words.items, np.repeat(people, sizes), vocabulary.letters.rows)
        )
        spelt, speller, nearest = _nearest_spellings(vocabulary, facts)
        meant = _corrections(vocabulary, facts, nearest)
        sense = facts["stem"][meant]

        def queries_with(items: Array) -> Array:
            return np.bincount(sense, np.bincount(items, minlength=len(sense)), terms)[sense]

        count = queries_with(words.items)
        weight = rarity(count, words.rows)
        if young is not None:
            is_new = (queries_with(words.items[np.repeat(young, sizes)]) == count) & (count > 1)
            weight[is_new & (facts["kind"] != DIGITS)] *= _NEW_WORD_BOOST
        facts["weight"] = np.where(facts["kind"] == FILLER, _FILLER_WEIGHT, weight)
        return Corpus(words, vocabulary, facts, terms, float(people.sum()), nearest, meant, spelt, speller)

    def obscurity(self, rows: Array) -> Array:
        """One over the share of all use that each query's rarest word has."""
        words = self.words.take(rows)
        least = np.full(len(rows), np.inf, np.float32)
        np.minimum.at(least, words.owners(), self.facts["use"][words.items])
        return np.asarray(self.people / least)

    def compare(self, left: Array, right: Array, trusted: Array) -> Array:
        return align(self.words, self.facts, self.vocabulary.letters.items, left, right, trusted)

    @cached_property
    def vectors(self) -> Ragged:
        """Each query's weighted stems at unit length, plus those of words that it may have meant."""
        return Ragged.stack(in_slices(lambda rows: self._vectors(self.words.part(rows)), self.words.rows))

    def _vectors(self, words: Ragged) -> Ragged:
        facts, owners = self.facts, words.owners()
        stem, weight = facts["stem"].copy(), np.where(facts["kind"] == FILLER, 0, facts["weight"])
        doubt = np.where(self.meant == self.nearest, 1, _DOUBTFUL) * (stem[self.nearest] != stem)
        joined = self._joined(words, owners)
        columns = np.stack([stem[words.items], stem[self.nearest][words.items], stem[joined]], axis=1)
        own, guess = weight[words.items], (doubt * weight[self.nearest]).astype(np.float32)
        values = np.stack([own, guess[words.items], weight[joined] * (joined >= 0)], axis=1).ravel()
        used = np.flatnonzero(values > 0)
        lengths = np.sqrt(np.bincount(owners, own * own, words.rows))
        rows = owners[used // 3]
        items = entries(columns.ravel()[used], values[used] / np.maximum(lengths, 1)[rows])
        return Ragged(np.searchsorted(used, 3 * words.starts), items)

    def _joined(self, words: Ragged, owners: Array) -> Array:
        """At each word, the one that it spells together with the next, or -1."""
        sums, first, second = self.vocabulary.spellings["sum"].copy(), words.items[:-1], words.items[1:]
        found = self.spelt.find(sums[first] + POWERS[self.facts["size"]][first] * sums[second])
        at = np.flatnonzero((found >= 0) & (owners[:-1] == owners[1:]))
        size = self.facts["size"]
        word, letters = self.speller[found[at]], size[first[at]] + size[second[at]]
        # Short words meet by chance, so they must join exactly.
        exact = size[word] == letters
        joined = np.full(len(words.items), -1)
        joined[at] = np.where(exact | (letters > 2 * _SHORTEST_JOINED), word, -1)
        return joined

    def signatures(self) -> Array:
        """Three hashes a query: of its letters run together, its initials, and its corrected stems in any order."""
        spellings, letters = self.vocabulary
        is_digits, size = self.facts["kind"] == DIGITS, self.facts["size"]
        table = np.stack(
            [
                spellings["sum"],
                POWERS[size],
                np.where(is_digits, spellings["sum"], letters.items[letters.starts[:-1]]),
                np.where(is_digits, POWERS[size], BASE),
                spellings["stem"][self.meant] * (self.facts["kind"] != FILLER),
            ],
            axis=1,
        )
        signatures = np.zeros((3, self.words.rows), np.uint64)
        _sign(*self.words, table, signatures)
        return signatures


def rarity(uses: Array, among: int) -> Array:
    """The inverse document frequency of words that stand in `uses` of `among` queries."""
    return np.asarray(np.log1p((among + _IMAGINED_QUERIES) / (uses + 1)))


def _facts(vocabulary: Vocabulary, use: Array) -> tuple[Array, int]:
    spellings, letters = vocabulary
    stems, distinct = Numbering().add(spellings["stem"])
    facts = np.zeros(len(spellings), FACTS)
    facts["alphabet"], facts["kind"], facts["stem"] = spellings["alphabet"], spellings["kind"], stems
    facts["start"], facts["size"], facts["free"], facts["weight"] = letters.starts[:-1], letters.sizes(), 1, 1
    facts["use"] = np.bincount(stems, use)[stems]
    return facts, len(distinct)


def _nearest_spellings(vocabulary: Vocabulary, facts: Array) -> tuple[Numbering, Array, Array]:
    """Two words within an edit of each other become equal when each loses at most one letter."""
    words = np.flatnonzero((facts["kind"] == WORD) & (facts["size"] >= _SHORTEST_MISSPELT))
    words = words[descending(facts["use"][words])]
    sizes = facts["size"][words].astype(np.int64) + 1
    sums = np.empty(sizes.sum(), np.uint64)
    _leave_one_out(*vocabulary.letters, words, vocabulary.spellings["sum"][words], sums)
    spelt = Numbering()
    numbers, first = spelt.add(sums)
    leader = np.repeat(np.arange(len(words)), sizes)[first]
    nearest = np.arange(len(facts))
    nearest[words] = words[np.minimum.reduceat(leader[numbers], np.cumsum(sizes) - sizes)]
    return spelt, words[leader], nearest


def _corrections(vocabulary: Vocabulary, facts: Array, nearest: Array) -> Array:
    meant = np.arange(len(facts))
    suspects = np.flatnonzero(facts["stem"][nearest] != facts["stem"])
    alone = Ragged(np.arange(len(facts) + 1), meant.astype(np.int32))
    untrusted = np.zeros(len(suspects), bool)
    likeness = align(alone, facts, vocabulary.letters.items, suspects, nearest[suspects], untrusted)
    typos = suspects[likeness["how"] & TYPO > 0]
    meant[typos] = nearest[typos]
    return meant


@kernel
def _leave_one_out(starts: Array, letters: Array, words: Array, wholes: Array, sums: Array) -> None:
    filled = 0
    for at in range(len(words)):
        # The last letter goes first; then each step puts one back in the place of the one before it.
        first, end = starts[words[at]], starts[words[at] + 1]
        total, returning = wholes[at], np.uint64(0)
        sums[filled] = total
        for back in range(end - first):
            place = end - first - 1 - back
            letter = np.uint64(letters[first + place])
            total += (returning - letter) * POWERS[place]
            sums[filled + 1 + back], returning = total, letter
        filled += 1 + end - first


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

"""A set of queries with their words weighed against one another, ready to be searched and compared."""

from functools import cached_property

import numpy as np

from upwell.arrays import Array
from upwell.grouping.alignment import FACTS, align
from upwell.grouping.sparse import Ragged, entries, in_slices
from upwell.grouping.spellings import Spellings
from upwell.grouping.vocabulary import FILLER, GLYPHS, MARK, WORD, Vocabulary
from upwell.numbering import Numbering

# Weights act as if this many unrelated queries had been seen too, so that ten queries about one thing do not
# make its name look like a common word.
_IMAGINED_QUERIES = 200
_FILLER_WEIGHT, _QUESTION_WEIGHT, _MARK_WEIGHT = 0.3, 2.0, 3.5
_STRAY_PAIR = 0.5
_NEW_WORD_BOOST = 1.4
_DOUBTFUL, _QUERIES_WITH_A_TYPO = 0.5, 10
_USUAL_SPELLING = 5


def rarity(uses: Array, among: int) -> Array:
    """The inverse document frequency of words that stand in `uses` of `among` queries."""
    return np.asarray(np.log1p((among + _IMAGINED_QUERIES) / (uses + 1)))


class Corpus:
    """Queries as rows of words, and for each word what the whole set says about it."""

    def __init__(self, words: Ragged, vocabulary: Vocabulary, people: Array, young: Array | None = None) -> None:
        """Weigh words by their rarity. A word that only `young` queries share names something new."""
        self.vocabulary, self.people = vocabulary, float(people.sum(dtype=np.float64))
        stems, distinct = Numbering().add(vocabulary.spellings["stem"])
        self.terms = len(distinct)
        """The number of stems, which are the columns of `vectors`."""
        use = np.bincount(words.items, np.repeat(people, words.sizes()), len(stems))
        self.facts = _facts(vocabulary, stems, np.bincount(stems, use)[stems])
        self.spellings = Spellings(vocabulary, self.facts)
        self.words = Ragged.stack(in_slices(lambda rows: self._closed_up(words.part(rows)), words.rows))
        self._weigh(young)

    def _closed_up(self, words: Ragged) -> Ragged:
        """Write `x box` as `xbox` where that is usual, so that its halves do not pass for rare words."""
        at, word, exact = self.spellings.joined(words)
        first, second = self.facts[words.items[at]], self.facts[words.items[at + 1]]
        use = self.facts["use"][self.spellings.meant[word]]
        usual = exact & (use > _USUAL_SPELLING * np.minimum(first["use"], second["use"]))
        usual &= (first["kind"] != FILLER) & (second["kind"] != FILLER)
        at, word = at[usual], word[usual]
        if not len(at):
            return words
        apart = np.diff(at, prepend=-2) > 1
        items, kept = words.items.copy(), np.ones(len(words.items), bool)
        items[at[apart]], kept[at[apart] + 1] = word[apart], False
        return Ragged(words.starts, items).where(kept)

    def _weigh(self, young: Array | None) -> None:
        sense, kind = self.facts["stem"][self.spellings.meant], self.facts["kind"]

        def uses_among(items: Array) -> Array:
            return np.bincount(sense, np.bincount(items, minlength=len(sense)), self.terms).take(sense)

        uses = uses_among(self.words.items)
        weights = rarity(uses, self.words.rows)
        if young is not None:
            new = uses_among(self.words.items[np.repeat(young, self.words.sizes())]) == uses
            new &= (kind == WORD) | (kind == GLYPHS)
            weights[new & (uses > 1)] *= _NEW_WORD_BOOST
            self.facts["fresh"] = new & (uses > 2)
        asking = self.vocabulary.spellings["asking"]
        weights[asking] = np.minimum(weights[asking], _QUESTION_WEIGHT)
        # The `k` of `2k12` is rare as a word, but only part of one.
        weights[kind == MARK] = np.minimum(weights[kind == MARK], _MARK_WEIGHT)
        # Two characters that stand together in one query alone are mostly the end of a word and the next's start.
        weights[(kind == GLYPHS) & (self.facts["size"] == 2) & (uses == 1)] *= _STRAY_PAIR
        self.facts["weight"] = np.where(kind == FILLER, _FILLER_WEIGHT, weights)

    def with_fresh_words(self, rows: Array) -> Array:
        """Those of `rows` that use a fresh word."""
        words = self.words.take(rows)
        return rows.compress(np.bincount(words.owners(), self.facts["fresh"][words.items], len(rows)) > 0)

    def compare(self, left: Array, right: Array, trusted: Array) -> Array:
        return align(self.words, self.facts, self.vocabulary.letters.items, left, right, trusted)

    def least_use(self, rows: Array) -> Array:
        """How many people use each query's rarest word, in any query."""
        words, least = self.words.take(rows), np.full(len(rows), np.inf, np.float32)
        np.minimum.at(least, words.owners(), self.facts["use"][words.items])
        return least

    @cached_property
    def vectors(self) -> Ragged:
        """Each query's weighted stems at unit length, plus those of words that it may have meant."""
        stem, nearest = self.facts["stem"].copy(), self.spellings.nearest
        weight = np.where(self.facts["kind"] == FILLER, 0, self.facts["weight"])
        # A word that many queries use is no typo, and its neighbour would pass for a second shared word.
        doubt = _DOUBTFUL * (np.bincount(self.words.items, minlength=len(stem)) <= _QUERIES_WITH_A_TYPO)
        belief = np.where(self.spellings.meant == nearest, 1, doubt) * (stem[nearest] != stem)
        own_and_guess = np.stack([entries(stem, weight), entries(stem[nearest], belief * weight[nearest])], axis=1)

        def of(rows: slice) -> Ragged:
            words = self.words.part(rows)
            terms, owners = own_and_guess.take(words.items, axis=0), words.owners()
            at, joined, _ = self.spellings.joined(words)
            terms[at, 1] = own_and_guess[self.spellings.meant[joined], 0]
            values = terms["value"]
            lengths = np.sqrt(np.bincount(owners, np.square(values[:, 0]), words.rows), dtype=np.float32)
            values /= np.maximum(lengths, 1)[owners, None]
            return Ragged(2 * words.starts, terms.ravel()).where(values.ravel() > 0)

        return Ragged.stack(in_slices(of, self.words.rows))

    @cached_property
    def senses(self) -> Array:
        """The hash of each word's corrected stem; zero for a filler."""
        return np.asarray(self.vocabulary.spellings["stem"][self.spellings.meant] * (self.facts["kind"] != FILLER))


def _facts(vocabulary: Vocabulary, stems: Array, use: Array) -> Array:
    spellings, letters = vocabulary
    facts = np.zeros(len(spellings), FACTS)
    facts["alphabet"], facts["kind"], facts["stem"] = spellings["alphabet"], spellings["kind"], stems
    facts["start"], facts["size"], facts["use"] = letters.starts[:-1], letters.sizes(), use
    facts["free"] = facts["weight"] = 1
    return facts

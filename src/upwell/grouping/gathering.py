"""The default method for a bare list: groups merge with the nearest centre, and members move to a nearer one.

Without counts no query can anchor a topic. What holds a group together instead is that its members share
several words: the strongest shared word counts for only half, and alone only if it is most of both sides.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.feedback import progress
from upwell.grouping import candidates
from upwell.grouping.anchors import split_between_anchors
from upwell.grouping.candidates import Pairs
from upwell.grouping.centroids import Overlaps, centres, merges, overlaps, renumbered
from upwell.grouping.corpus import Corpus, rarity
from upwell.grouping.forest import ModelNumbers, roots
from upwell.grouping.meaning import Meanings
from upwell.grouping.rules import respellings
from upwell.grouping.signatures import Signatures
from upwell.grouping.sparse import Ragged, best_of_each, descending, entries, invert, neighbours
from upwell.numbering import Numbering

_ROUNDS = ("pair", "merge", "move", "thin", "reweigh", "merge", "merge", "move", "merge", "thin")
_ENOUGH, _PAIRING_MARGIN = 0.21, 0.1
_STRONGEST_WORD = 0.5
_SECOND_WORD = (4, 5), (0.02, 0.3)
"""What other words must add to the strongest: one share up to 10^4 queries, rising to another at 10^5."""
# The mean cosine between the members of two groups: where they share several words, and where only one.
_BETWEEN_MEMBERS, _LONE_WORD = 0.1, (0.55, 0.85)
_SMALL_GROUP, _LARGE_GROUP = 30, 300
# A short list cannot show which words are common, so sharing some proves less.
_SHORT_LIST, _SHORT_LIST_MARGIN = 200, 0.12
_ESTABLISHED, _ESTABLISHED_SECOND_WORD = 5, 0.2
"""Two groups of so many members each have shown what they are about, so other words must add this much."""
_FAINT, _TELLING, _DOMINANT = 0.03, 0.1, 0.9
_POSTINGS_A_ROUND, _DEPTHS = 10_000_000, (16, 100)
_CANDIDATES, _LEAST_COSINE = 3, 0.2
_ASKING_AT_ONCE = 1 << 21
# With embeddings: the weights of words and of meaning, and the cosine that unrelated queries reach by chance.
_WORDS, _MEANING, _CHANCE_COSINE = 0.33, 0.45, 0.2
# Averaging makes embeddings more alike, so two centres must agree more than a member and a centre.
_CENTRES_MARGIN, _MEMBER_EASE = 0.03, 0.045


def gather(corpus: Corpus, counts: Array, embeddings: Array | None = None) -> Array:
    """A group number for each query. Rows come most repeated first; `embeddings` are of the first."""
    unit = renumbered(_respelt(corpus))
    vectors = centres(corpus.vectors, unit, corpus.terms).vectors
    meanings = None
    if embeddings is not None and embeddings.any():
        meanings = Meanings.of(np.arange(len(embeddings)), embeddings, len(unit)).grouped(unit)
    ones = np.ones(vectors.rows, np.float32)
    members = _Points(vectors, ones, ones, meanings)
    enough = _ENOUGH + _SHORT_LIST_MARGIN * _SHORT_LIST / (_SHORT_LIST + vectors.rows)
    state = _Gathering(members, corpus.terms, enough, np.arange(vectors.rows))
    with progress("Grouping", len(_ROUNDS)) as advance:
        for name in _ROUNDS:
            state = getattr(state, name)()
            advance(1)
    groups = split_between_anchors(corpus, state.groups[unit], unit, counts, meanings)
    dissent = ModelNumbers(corpus, counts).dissent(groups)
    return Numbering().add(dissent << np.uint64(32) | groups.astype(np.uint64))[0]


def _respelt(corpus: Corpus) -> Array:
    """For each query, the most repeated one that is the same but for how it was typed."""
    rows = corpus.words.rows
    left, right = candidates.distinct(candidates.by_signature(corpus, Signatures(corpus)), np.ones(rows, bool))
    trusted = np.zeros(len(left), bool)
    # Ties make row numbers meaningless here, so a phrase ranks by how widely its words are used.
    rank = corpus.people / np.maximum(corpus.least_use(left), corpus.least_use(right))
    same = respellings(corpus.compare(left, right, trusted), rank, trusted) > 0
    via = np.arange(rows)
    np.minimum.at(via, left[same], right[same])
    return roots(via)


class _Points(NamedTuple):
    """Queries, or the centres of groups."""

    vectors: Ragged
    sizes: Array
    unity: Array
    """The mean cosine of the members with the centre."""
    meanings: Meanings | None


@dataclass(frozen=True)
class _Gathering:
    members: _Points
    columns: int
    enough: float
    groups: Array

    def pair(self) -> "_Gathering":
        """Merge only the surest, so that the first centres are sound."""
        return self.merge(_PAIRING_MARGIN)

    def merge(self, margin: float = 0.0) -> "_Gathering":
        middle = self._centres()
        left, right, scores = self._offers(middle, np.arange(len(middle.sizes)), middle, smallest=1)
        enough = self.enough + margin + (_CENTRES_MARGIN if middle.meanings else 0)
        into = merges(left, right, scores, enough, len(middle.sizes))
        return replace(self, groups=renumbered(into)[self.groups])

    def move(self) -> "_Gathering":
        """Let each member go to the group that it is most like."""
        middle = self._centres()
        left, right, scores = self._offers(self.members, self.groups, middle, smallest=2)
        enough = self.enough - (_MEMBER_EASE if middle.meanings else 0)
        better = np.flatnonzero(scores > np.maximum(self._belonging(middle), enough)[left])
        best, moved = better[best_of_each(left[better], scores[better])], self.groups.copy()
        moved[left[best]] = right[best]
        return replace(self, groups=renumbered(moved))

    def thin(self) -> "_Gathering":
        """Many may join a group in one round. Where it is large, or rests on one word, let misfits go."""
        if np.bincount(self.groups).max() <= _SMALL_GROUP:
            return self
        middle = self._centres()
        one_word = np.zeros(len(middle.sizes), bool)
        one_word[middle.vectors.owners()[middle.vectors.items["value"] > _DOMINANT]] = True
        suspect = middle.sizes > np.where(one_word, _SMALL_GROUP, _LARGE_GROUP)
        leaving = suspect[self.groups] & (self._belonging(middle) == 0)
        alone = len(middle.sizes) + np.arange(len(leaving))
        return replace(self, groups=renumbered(np.where(leaving, alone, self.groups)))

    def reweigh(self) -> "_Gathering":
        """Weigh words by the groups that use them: the name of a large group is no common word."""
        starts, items = self.members.vectors
        columns = items["column"].copy()
        counts, lengths = centres(Ragged(starts, entries(columns, 1)), self.groups, self.columns)
        in_group = counts.items["value"] * np.repeat(lengths, counts.sizes())
        uses = np.bincount(columns, minlength=self.columns)
        # Simpson's effective number of groups.
        spread = uses**2 / np.maximum(np.bincount(counts.items["column"], in_group**2, self.columns), 1)
        change = (rarity(spread, counts.rows) / rarity(uses, len(self.groups))).astype(np.float32)
        weighed = Ragged(starts, entries(columns, items["value"] * change[columns]))
        vectors = centres(weighed, np.arange(weighed.rows), self.columns).vectors
        return replace(self, members=self.members._replace(vectors=vectors))

    def _centres(self) -> _Points:
        vectors, lengths = centres(self.members.vectors, self.groups, self.columns, _FAINT)
        sizes, meanings = np.bincount(self.groups).astype(np.float32), self.members.meanings
        return _Points(vectors, sizes, lengths / sizes, meanings and meanings.grouped(self.groups))

    def _offers(self, asking: _Points, own: Array, middle: _Points, smallest: int) -> tuple[Array, Array, Array]:
        """For each point, the best group other than its `own`, of at least the `smallest` size, and its score."""
        best = [self._best(asking, middle, *pairs) for pairs in self._candidates(asking, own, middle, smallest)]
        left, right, scores = map(np.concatenate, zip(*best, strict=True))
        return left, right, scores

    def _candidates(self, asking: _Points, own: Array, middle: _Points, smallest: int) -> Iterator[Pairs]:
        """They come in parts, as all the pairs of a long list would take more memory than the list."""
        depth = int(np.clip(_POSTINGS_A_ROUND // len(self.groups), *_DEPTHS))
        order = descending(middle.sizes)[: np.count_nonzero(middle.sizes >= smallest)]
        index = invert(middle.vectors, order, self.columns, depth, _TELLING)
        for start in range(0, len(own), _ASKING_AT_ONCE):
            rows = np.arange(start, min(start + _ASKING_AT_ONCE, len(own)))
            yield neighbours(asking.vectors, rows, own[rows], index, _CANDIDATES, _LEAST_COSINE)
        if asking.meanings and middle.meanings:
            one, other = asking.meanings.closest(middle.meanings, _CANDIDATES + 1, _CHANCE_COSINE)
            usable = (middle.sizes[other] >= smallest) & (other != own[one])
            yield one[usable], other[usable]

    def _best(self, asking: _Points, middle: _Points, left: Array, right: Array) -> tuple[Array, Array, Array]:
        found, cosines = overlaps(asking.vectors, left, middle.vectors, right, self.columns), None
        if asking.meanings and middle.meanings:
            cosines = asking.meanings.cosines(left, middle.meanings, right)
        sizes = asking.sizes[left], middle.sizes[right]
        scores = self._score(found, asking.unity[left] * middle.unity[right], sizes, cosines)
        best = best_of_each(left - left.min(initial=len(self.groups)), scores)
        return left[best], right[best], scores[best]

    def _belonging(self, middle: _Points) -> Array:
        """The score of each member with the rest of its group."""
        vectors, meanings, sizes = self.members.vectors, self.members.meanings, middle.sizes[self.groups]
        length = middle.unity[self.groups] * sizes
        own = overlaps(vectors, np.arange(vectors.rows), middle.vectors, self.groups, self.columns, 1 / length)
        rest = np.sqrt(np.maximum(length * (length - 2 * own.total) - 1, 1))
        found = Overlaps(own.total * length / rest, own.largest * length / rest)
        cosines = meanings.cosines_with_the_rest(self.groups) if meanings else None
        return self._score(found, rest / np.maximum(sizes - 1, 1), (np.ones_like(sizes), sizes - 1), cosines)

    def _score(self, found: Overlaps, unity: Array, sizes: tuple[Array, Array], cosines: Array | None) -> Array:
        """How well pairs suit each other, given each side's number of members. A cosine may be NaN."""
        others = found.total - found.largest
        words = others + _STRONGEST_WORD * found.largest
        # The longer the list, the more often a second word is shared by chance.
        by_chance = float(np.interp(np.log10(len(self.groups)), *_SECOND_WORD))
        established = np.minimum(*sizes) >= _ESTABLISHED
        second_word = np.maximum(np.float32(_ESTABLISHED_SECOND_WORD) * established, by_chance)
        # The centres of large, loose groups are all alike: little is left of them but the commonest words.
        size = np.add(*sizes)
        several = _BETWEEN_MEMBERS * np.sqrt(np.maximum(size / _LARGE_GROUP, 1))
        # The more queries share just one word, the less it can be what they are all about.
        lone = np.interp(size, (_SMALL_GROUP, _LARGE_GROUP), _LONE_WORD)
        needed = np.where(others > second_word * found.largest, np.minimum(several, lone), lone)
        alone = np.where(found.total * unity > needed, words, 0)
        if cosines is None:
            return alone
        return np.where(np.isnan(cosines), alone, _WORDS * words + _MEANING * (cosines - _CHANCE_COSINE))

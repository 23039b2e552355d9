"""The default method for a bare list: groups merge with the nearest centre, and members move to a nearer one.

Without counts no query can anchor a topic. What holds a group together instead is that its members share several
words, so the strongest shared word counts for only half.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from upwell.arrays import Array
from upwell.feedback import progress
from upwell.grouping import candidates
from upwell.grouping.centroids import Centres, Overlaps, centres, merges, overlaps, renumbered
from upwell.grouping.corpus import Corpus, rarity
from upwell.grouping.forest import ModelNumbers, roots
from upwell.grouping.meaning import Meanings, centred
from upwell.grouping.rules import respellings
from upwell.grouping.sparse import Ragged, best_of_each, descending, entries, invert, neighbours
from upwell.numbering import Numbering

_STRONGEST_WORD = 0.5
_SURE, _ENOUGH, _ENOUGH_TO_MOVE = 0.33, 0.235, 0.235
_FAINT, _TELLING = 0.03, 0.15
_POSTINGS_A_ROUND, _DEPTHS = 10_000_000, (16, 100)
_CANDIDATES, _LEAST_COSINE = 3, 0.2
# With embeddings: the weights of words and of meaning, and the cosine that unrelated queries reach by chance.
_WORDS, _MEANING, _CHANCE_COSINE = 0.4, 0.4, 0.2


def gather(corpus: Corpus, counts: Array, embeddings: Array | None = None) -> Array:
    """A group number for each query. Rows come most repeated first, and `embeddings` are of the first rows."""
    unit = renumbered(_respelt(corpus))
    vectors = centres(corpus.vectors, unit, corpus.terms).vectors
    meanings = (
        None
        if embeddings is None
        else Meanings(np.arange(len(embeddings)), centred(embeddings), len(unit)).grouped(unit)
    )
    state = _Gathering(vectors, corpus.terms, meanings, np.arange(vectors.rows))
    with progress("Grouping", len(_ROUNDS)) as advance:
        for step in _ROUNDS:
            state = step(state)
            advance(1)
    groups = state.groups[unit]
    dissent = ModelNumbers(corpus, counts).dissent(groups)
    return Numbering().add((groups << 32 | dissent).astype(np.uint64))[0]


def _respelt(corpus: Corpus) -> Array:
    """For each query, the most repeated one that is the same but for how it was typed."""
    rows = corpus.words.rows
    left, right = candidates.distinct(candidates.by_signature(corpus), np.ones(rows, bool))
    trusted = np.zeros(len(left), bool)
    # Ties make row numbers meaningless here, so a phrase ranks by how widely its words are used.
    rank = np.minimum(corpus.obscurity(left), corpus.obscurity(right))
    same = respellings(corpus.compare(left, right, trusted), rank, trusted) > 0
    via = np.arange(rows)
    np.minimum.at(via, left[same], right[same])
    return roots(via)


@dataclass(frozen=True)
class _Gathering:
    vectors: Ragged
    columns: int
    meanings: Meanings | None
    groups: Array

    def merge(self, least: float) -> "_Gathering":
        middle, sizes = centres(self.vectors, self.groups, self.columns, _FAINT), np.bincount(self.groups)
        shared = self.meanings and self.meanings.grouped(self.groups)
        left, right = self._nearby(middle.vectors, middle, sizes, shared, shared, itself=False)
        scores = _score(overlaps(middle.vectors, left, middle.vectors, right, self.columns))
        if shared:
            scores = _blend(scores, shared.cosines(left, shared, right))
        into = merges(left, right, scores, least, len(sizes))
        return replace(self, groups=renumbered(into)[self.groups])

    def move(self) -> "_Gathering":
        """Let each member go to the group that it is most like, not counting itself."""
        groups, rows = self.groups, np.arange(len(self.groups))
        middle, sizes = centres(self.vectors, groups, self.columns, _FAINT), np.bincount(groups)
        shared = self.meanings and self.meanings.grouped(groups)
        left, right = self._nearby(
            self.vectors, middle, sizes * (sizes > 1), self.meanings, shared, itself=True
        )
        elsewhere = right != groups[left]
        left, right = left[elsewhere], right[elsewhere]
        scores = _score(overlaps(self.vectors, left, middle.vectors, right, self.columns))
        length = middle.lengths[groups]
        own = overlaps(self.vectors, rows, middle.vectors, groups, self.columns, 1 / length)
        staying = _score(own) * length / np.sqrt(np.maximum(length * (length - 2 * own.total) - 1, 1))
        if self.meanings and shared:
            scores = _blend(scores, self.meanings.cosines(left, shared, right))
            staying = _blend(staying, self.meanings.cosines_with_the_rest(groups))
        better = np.flatnonzero(scores > np.maximum(staying, _ENOUGH_TO_MOVE)[left])
        best, moved = better[best_of_each(left[better], scores[better])], groups.copy()
        moved[left[best]] = right[best]
        return replace(self, groups=renumbered(moved))

    def reweigh(self) -> "_Gathering":
        """Weigh words by the groups that use them: the name of a large group is no common word."""
        starts, items = self.vectors
        columns = items["column"].copy()
        counts = centres(Ragged(starts, entries(columns, 1)), self.groups, self.columns)
        in_group = counts.vectors.items["value"] * np.repeat(counts.lengths, counts.vectors.sizes())
        members = np.bincount(columns, minlength=self.columns)
        spread = members**2 / np.maximum(
            np.bincount(counts.vectors.items["column"], in_group**2, self.columns), 1
        )
        change = rarity(spread, counts.vectors.rows) / rarity(members, len(self.groups))
        weighed = Ragged(starts, entries(columns, items["value"] * change.astype(np.float32)[columns]))
        return replace(self, vectors=centres(weighed, np.arange(weighed.rows), self.columns).vectors)

    def _nearby(
        self,
        probes: Ragged,
        middle: Centres,
        sizes: Array,
        probe_meanings: Meanings | None,
        shared: Meanings | None,
        itself: bool,
    ) -> candidates.Pairs:
        """Pairs of each probe with a few groups that may suit it. Groups of size zero are passed over."""
        depth = int(np.clip(_POSTINGS_A_ROUND // len(self.groups), *_DEPTHS))
        order = descending(sizes)[: np.count_nonzero(sizes)]
        index = invert(middle.vectors, order, self.columns, depth, _TELLING)
        left, right = neighbours(
            probes,
            np.arange(probes.rows),
            index,
            len(sizes),
            most=_CANDIDATES,
            floor=_LEAST_COSINE,
            itself=itself,
        )
        if probe_meanings is None or shared is None:
            return left, right
        close_left, close_right = probe_meanings.closest(shared, _CANDIDATES + 1, _CHANCE_COSINE)
        usable = (sizes[close_right] > 0) & (itself | (close_left != close_right))
        return np.concatenate([left, close_left[usable]]), np.concatenate([right, close_right[usable]])


def _score(found: Overlaps) -> Array:
    return np.asarray(found.total - (1 - _STRONGEST_WORD) * found.largest)


def _blend(scores: Array, cosines: Array) -> Array:
    """Where a cosine is NaN, one side has no embedding and the words decide alone."""
    return np.where(np.isnan(cosines), scores, _WORDS * scores + _MEANING * (cosines - _CHANCE_COSINE))


def _merge_sure(state: _Gathering) -> _Gathering:
    return state.merge(_SURE)


def _merge(state: _Gathering) -> _Gathering:
    return state.merge(_ENOUGH)


_ROUNDS: tuple[Callable[[_Gathering], _Gathering], ...] = (
    _merge_sure, _merge, _Gathering.reweigh, _merge, _Gathering.move, _merge, _merge, _Gathering.move,
)  # fmt: skip

"""Decides whether a query belongs with a more popular one, and why.

The more people type a query, the surer it is a need of its own, and the more direct the evidence must be.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.grouping import alignment as al
from upwell.grouping.batch import Reason
from upwell.grouping.corpus import Corpus
from upwell.grouping.tally import Favourites

ANCHOR_PEOPLE = 5
"""From this many people on, a query holds its own topic unless there is direct evidence against that."""

# The cosine that a query typed once needs, and that an anchor needs.
_RARE_COSINE, _ANCHOR_COSINE = 0.68, 0.87
_SAME_TIME_EASE, _LONG_TEXT_EASE, _STAYING_EASE = 0.08, 0.25, 0.03
_SUPPORTED_COSINE = 0.5
_SAME_MEANING, _SAME_MEANING_RARE = 0.9, 0.8
_LONG_TEXT_WORDS = 4
# Each letter of an acronym narrows the phrases that it could stand for about fifteenfold.
_LETTER_SURPRISE, _ACRONYM_SURPRISE = np.log(15), np.log(15)
_DAY = 86_400_000_000


class Verdicts(NamedTuple):
    """For each pair, why it belongs together and how strongly. A strength of zero means that it does not."""

    reason: Array
    strength: Array


def respellings(likeness: Array, rank: Array, trusted: Array) -> Array:
    """The reason why each pair is one query typed in two ways, or FOUNDER where it is not."""
    how = likeness["how"]
    whole = (likeness["left_rest"] == 0) & (likeness["right_rest"] == 0) & (how & al.WORDY > 0)
    whole &= trusted | ~_chance_acronyms(likeness, rank)
    reason = np.full(len(rank), Reason.SPACING, np.uint8)
    for flag, name in (
        (al.NUMERAL, Reason.NUMERAL),
        (al.REARRANGED, Reason.SAME_WORDS),
        (al.TYPO, Reason.TYPO),
        (al.ACRONYM, Reason.ACRONYM),
    ):
        reason[how & flag > 0] = name
    return np.asarray(reason * whole)


def _chance_acronyms(likeness: Array, rank: Array) -> Array:
    """Among enough queries, some have the initials of any short word. `rank` says among how many."""
    surprise = (
        likeness["initials"] * _LETTER_SURPRISE + likeness["context"] - np.log1p(rank, dtype=np.float32)
    )
    return np.asarray((likeness["initials"] > 0) & (surprise < _ACRONYM_SURPRISE))


@dataclass(frozen=True)
class Evidence:
    """All that is known about the indexed keys on one day."""

    corpus: Corpus
    keys: Array
    young: Array
    """Novel keys that first came recently enough to count as news."""
    period: int
    clicked: Favourites
    reworded: Favourites

    def judge(self, left: Array, right: Array, meaning: Array) -> Verdicts:
        """Judge each `left` row against the more popular `right` row. `meaning` is their embeddings' cosine."""
        people = self.keys["people"][left]
        same_clicks, other_clicks = self._clicks_agree(left, right)
        rewordings = np.where(
            self.reworded.item[left] == self.keys["key"][right], self.reworded.times[left], 0
        )
        trusted = same_clicks | (rewordings > 0.3 * people)
        likeness = self.corpus.compare(left, right, trusted)
        cosine = al.cosine(likeness) * (trusted | ~_chance_acronyms(likeness, left))
        respelt = respellings(likeness, left, trusted)
        allowed = ~other_clicks & ~_other_model(likeness, trusted) & ~self._would_age(left, right)
        within = (likeness["left_rest"] == 0) | (likeness["right_rest"] == 0)
        supported = (cosine >= _SUPPORTED_COSINE) | (within & (cosine > 0.3))
        rarity = 1 - np.minimum(np.log(np.maximum(people, 1)) / np.float32(np.log(ANCHOR_PEOPLE)), 1)
        grounds = [
            (Reason.SIMILAR_WORDS, self._similar(left, right, likeness, cosine, rarity), cosine),
            (
                Reason.SAME_MEANING,
                meaning >= _SAME_MEANING - rarity * (_SAME_MEANING - _SAME_MEANING_RARE),
                meaning,
            ),
            (Reason.REWORDED, supported & (rewordings >= np.maximum(1.5, 0.3 * people)), 1 + cosine),
            (Reason.SAME_CLICKS, same_clicks & (supported | self._clicks_suffice(left, right)), 1 + cosine),
        ]
        reason, strength = np.zeros(len(left), np.uint8), np.zeros(len(left), np.float32)
        for name, holds, score in grounds:
            better = allowed & holds & (score > strength)
            reason[better], strength[better] = name, score[better]
        # People who click elsewhere did not mistype, but spacing changes nothing whatever they click.
        direct = (respelt > 0) & (~other_clicks | (respelt == Reason.SPACING))
        reason[direct], strength[direct] = respelt[direct], 3
        popularity = 0.02 * np.log1p(self.keys["people"][right])
        return Verdicts(reason, np.where(reason > 0, strength + popularity, 0))

    def _similar(self, left: Array, right: Array, likeness: Array, cosine: Array, rarity: Array) -> Array:
        apart = np.abs(self.keys["first_seen"][left] - self.keys["first_seen"][right])
        same_time = self.young[left] & self.young[right] & (apart < 3 * self.period * _DAY)
        long = likeness["words"] >= _LONG_TEXT_WORDS
        needed = _ANCHOR_COSINE - rarity * (_ANCHOR_COSINE - _RARE_COSINE + _SAME_TIME_EASE * same_time)
        needed -= _STAYING_EASE * (self.keys["via"][left] == right)
        # Two anchors that each have a word of their own are siblings, like two sizes of one shoe.
        siblings = (rarity == 0) & (likeness["left_rest"] > 0) & (likeness["right_rest"] > 0)
        story = long & same_time & (cosine >= _ANCHOR_COSINE - _LONG_TEXT_EASE)
        return np.asarray((((cosine >= needed) & ~siblings) | story) & (likeness["how"] & al.WORDY > 0))

    def _would_age(self, left: Array, right: Array) -> Array:
        """An old query would make the new topic that it joined look old."""
        earlier = self.keys["first_seen"][right] - self.keys["first_seen"][left]
        old = ~self.keys["novel"][left] | (earlier > 7 * self.period * _DAY)
        return np.asarray(self.young[right] & old)

    def _clicks_agree(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Whether both lead to the same document, and whether they clearly lead to different ones."""
        item, times, share, since = self.clicked
        settled = (times >= 4) & (share >= 0.5)
        same = (item[left] == item[right]) & (share[left] >= 0.4) & (share[right] >= 0.4)
        # When a new thing comes, old broad queries start leading to it too. That makes it no less new.
        born = self.keys["first_seen"] // _DAY
        drifted = self.young[left] & ~self.young[right] & (since[right] >= born[left])
        drifted &= self.keys["people"][left] >= ANCHOR_PEOPLE
        return same & ~drifted, settled[left] & settled[right] & (item[left] != item[right])

    def _clicks_suffice(self, left: Array, right: Array) -> Array:
        """Clicks are so many and so united that the words need not agree."""
        sure = (self.clicked.times >= 4) & (self.clicked.share >= 0.6)
        return np.asarray(sure[left] & sure[right])


def _other_model(likeness: Array, trusted: Array) -> Array:
    """Different numbers are different things, and only behaviour can say which of them a bare name means."""
    how = likeness["how"]
    clash = (how & al.LEFT_NUMBER > 0) & (how & al.RIGHT_NUMBER > 0)
    sequel = (how & al.LEFT_SEQUEL > 0) | ((how & al.RIGHT_SEQUEL > 0) & ~trusted)
    return np.asarray(clash | sequel)

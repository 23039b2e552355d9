"""Decides whether a query belongs with a more popular one, and why.

The more people type a query, the surer it is a need of its own, and the more direct the evidence must be.
Each threshold that is a pair runs from what a query typed once needs to what an anchor needs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.grouping import alignment as flags
from upwell.grouping.alignment import cosine, has
from upwell.grouping.batch import DAY, Reason
from upwell.grouping.candidates import leaders
from upwell.grouping.corpus import Corpus
from upwell.grouping.signatures import Signatures
from upwell.grouping.tally import Favourites

ANCHOR_PEOPLE = 5
"""From this many people on, a query holds its own topic unless there is direct evidence against that."""

SAME_TIME_PERIODS = 3

_COSINE, _SAME_MEANING, _CLICK_OVERLAP = (0.73, 0.87), (0.84, 0.88), (0.35, 0.6)
_SAME_TIME_EASE, _NEWS_EASE, _STAYING_EASE = 0.13, 0.06, 0.03
_ONE_WORD_COSINE, _FRESH_COSINE = 0.8, (0.68, 0.87)
_STORY_WORDS, _STORY_COSINE = 4, (0.6, 0.72)

_COMMON_WEIGHT = 3.25
"""The weight of a word that about one query in 25 uses, such as a shop's own name."""
_GENERIC_WEIGHT = 4.0
"""That of a word in about one query in 50, which is too widely used to name a thing."""
_SUPPORTED_COSINE, _SUPPORTED_BY_ONE_WORD, _SUPPORTED_WITHIN = 0.48, 0.7, (0.45, 0.3)
_SURE_CLICKS, _PROVING_CLICKS, _MOST_NAMES = 4, 25, 6
# Each letter of an acronym narrows the phrases that it could stand for about fifteenfold.
_LETTER_SURPRISE, _ACRONYM_SURPRISE = np.log(15), np.log(15)


class Verdicts(NamedTuple):
    """For each pair, why it belongs together and how strongly. A strength of zero means that it does not."""

    reason: Array
    strength: Array


def respellings(likeness: Array, rank: Array, trusted: Array) -> Array:
    """The reason why each pair is one query typed in two ways, or FOUNDER where it is not."""
    whole = (likeness["left_rest"] == 0) & (likeness["right_rest"] == 0) & has(likeness, flags.WORDY)
    reason = np.full(len(rank), Reason.SPACING, np.uint8)
    for flag, name in (
        (flags.NUMERAL, Reason.NUMERAL),
        (flags.REARRANGED, Reason.SAME_WORDS),
        (flags.TYPO, Reason.TYPO),
        (flags.ACRONYM, Reason.ACRONYM),
    ):
        reason[has(likeness, flag)] = name
    return np.asarray(reason * (whole & (trusted | ~_chance_acronyms(likeness, rank))))


def _chance_acronyms(likeness: Array, rank: Array) -> Array:
    """Among enough queries, some have the initials of any short word. `rank` says among how many."""
    surprise = likeness["initials"] * _LETTER_SURPRISE + likeness["context"] - np.log1p(rank, dtype=np.float32)
    bare = (likeness["initials"] < 3) & (likeness["context"] == 0)
    return np.asarray((likeness["initials"] > 0) & (bare | (surprise < _ACRONYM_SURPRISE)))


@dataclass(frozen=True)
class Evidence:
    """All that is known about the indexed keys on one day."""

    corpus: Corpus
    signatures: Signatures
    keys: Array
    young: Array
    """Novel keys that first came recently enough to count as news."""
    period: int
    clicked: Favourites
    reworded: Favourites

    @cached_property
    def names_a_document(self) -> Array:
        """Keys whose clicks all but prove what they mean. A page that many lead to proves nothing."""
        sure = (self.clicked.total >= _SURE_CLICKS) & (self.clicked.shares[:, 0] >= 0.6)
        document = leaders(self.clicked.items[sure, 0])
        sure[sure] = np.bincount(document)[document] <= _MOST_NAMES
        return np.asarray(sure)


class Pairs:
    """Keys (`left`) beside more popular ones (`right`) that they might belong with."""

    def __init__(self, evidence: Evidence, left: Array, right: Array) -> None:
        self._evidence, self._left, self._right = evidence, left, right
        self._key, self._other = evidence.keys.take(left), evidence.keys.take(right)
        self._young, self._other_young = evidence.young[left], evidence.young[right]
        people = self._key["people"]
        self._standing = np.minimum(np.log(np.maximum(people, 1)) / np.log(np.float32(ANCHOR_PEOPLE)), 1)
        self._same_clicks, self._stray_clicks, self._other_clicks = self._compare_clicks()
        self._rewordings = evidence.reworded.times(left, self._other["key"])
        self._trusted = self._same_clicks | (self._rewordings > 0.3 * people)
        starts = evidence.corpus.words.starts
        # An acronym is as believable as its longer form is popular.
        self._rank = np.where(starts[right + 1] - starts[right] > starts[left + 1] - starts[left], right, left)
        self._likeness = evidence.corpus.compare(left, right, self._trusted)
        self._cosine = cosine(self._likeness) * (self._trusted | ~_chance_acronyms(self._likeness, self._rank))
        self._within = (self._likeness["left_rest"] == 0) | (self._likeness["right_rest"] == 0)

    def judge(self, meaning: Array) -> Verdicts:
        """`meaning` is the cosine of each pair's embeddings, or NaN."""
        as_siblings = np.where(self._likeness["words"] < 2, _SUPPORTED_BY_ONE_WORD, _SUPPORTED_COSINE)
        supported = self._cosine >= np.where(self._within, self._needs(_SUPPORTED_WITHIN), as_siblings)
        often_reworded = self._rewordings >= np.maximum(1.5, 0.3 * self._key["people"])
        # A model that does not know an added word takes no notice of it.
        narrower = self._within & (self._cosine < 0.6)
        similar = self._unless_about_another(self._similar()) | self._short_form()
        grounds = (
            (Reason.SIMILAR_WORDS, similar, self._cosine),
            (Reason.SAME_MEANING, (meaning >= self._needs(_SAME_MEANING)) & ~narrower, meaning),
            (Reason.REWORDED, supported & often_reworded, 1 + self._cosine),
            (Reason.SAME_CLICKS, self._same_clicks & (supported | self._other_name()), 1 + self._cosine),
        )
        allowed = ~(self._other_clicks | self._other_model() | self._would_age())
        reason, strength = np.zeros(len(allowed), np.uint8), np.zeros(len(allowed), np.float32)
        for name, holds, score in grounds:
            better = allowed & holds & (score > strength)
            reason[better], strength[better] = name, score[better]
        respelt = respellings(self._likeness, self._rank, self._trusted)
        # People who click elsewhere did not mistype, but spacing changes nothing whatever they click.
        direct = (respelt > 0) & (~self._other_clicks | (respelt == Reason.SPACING))
        guessed = (respelt == Reason.TYPO) | (respelt == Reason.ACRONYM)
        reason[direct], strength[direct] = respelt[direct], np.where(guessed, 3, 4)[direct]
        return Verdicts(reason, (strength + 0.02 * np.log1p(self._other["people"])) * (reason > 0))

    def _needs(self, threshold: tuple[float, float]) -> Array:
        return np.asarray(threshold[0] + self._standing * (threshold[1] - threshold[0]))

    def _similar(self) -> Array:
        likeness, cosines = self._likeness, self._cosine
        apart = np.abs(self._key["first_seen"] - self._other["first_seen"])
        same_time = self._young & self._other_young & (apart < SAME_TIME_PERIODS * self._evidence.period * DAY)
        needed = np.maximum(self._needs(_COSINE), _ONE_WORD_COSINE * (likeness["words"] < 2))
        needed = np.where(same_time & has(likeness, flags.FRESH), self._needs(_FRESH_COSINE), needed)
        needed -= _SAME_TIME_EASE * same_time * (1 - self._standing)
        # While a thing is news, `NAME price` and `buy NAME` are part of the news.
        needed -= _NEWS_EASE * (self._young & self._other_young & self._within) * self._standing
        close = cosines >= needed - _STAYING_EASE * (self._key["via"] == self._right)
        # Two anchors that each have a word of their own are siblings, like two sizes of one shoe.
        close &= self._within | ((self._standing < 1) & ~self._stray_clicks)
        common_extras = (likeness["heaviest"] < _COMMON_WEIGHT) & (cosines > 0.75)
        one_story = same_time & (likeness["words"] >= _STORY_WORDS) & (cosines >= self._needs(_STORY_COSINE))
        return np.asarray((close | common_extras | one_story) & has(likeness, flags.WORDY))

    def _unless_about_another(self, alike: Array) -> Array:
        """Less the pairs where what the key adds is a query in its own right, and so names a thing.

        `acme kettle` is no `acme duvet`, and `madden ps3` is about `madden` if more people ask for that.
        """
        signatures, at = self._evidence.signatures, np.flatnonzero(alike & (self._likeness["left_rest"] > 0))
        left, right = self._left[at], self._right[at]
        own, other = (signatures.find(signatures.own_words(*pair)) for pair in ((left, right), (right, left)))
        rivals = (own >= 0) & (other >= 0) & ~self._within[at]
        outweighs = (own >= 0) & (own < right) & (self._likeness["heaviest"][at] > _GENERIC_WEIGHT)
        outweighs &= ~has(self._likeness, flags.FRESH)[at]
        alike[at[rivals | outweighs]] = False
        return alike

    def adds_nothing(self) -> Array:
        """Whether the key has no word of its own but for common ones."""
        common = self._likeness["left_rest"] < _GENERIC_WEIGHT**2
        return np.asarray(common & ~has(self._likeness, flags.LEFT_SEQUEL))

    def _short_form(self) -> Array:
        """Most who use the key's words type the longer query: `red dead`, `red dead redemption`."""
        short = (self._likeness["left_rest"] == 0) & (self._likeness["words"] >= 2) & (self._cosine > 0.6)
        short &= self._key["people"] < 0.6 * self._other["people"]
        others = self._evidence.corpus.least_use(self._left[short]) - self._key["people"][short]
        short[short] = self._other["people"][short] >= np.maximum(0.6 * others, ANCHOR_PEOPLE)
        return np.asarray(short)

    def _other_model(self) -> Array:
        """Different numbers are different things, and only behaviour can say which a bare name means."""
        likeness = self._likeness
        clash = has(likeness, flags.LEFT_NUMBER) & has(likeness, flags.RIGHT_NUMBER)
        sequel = has(likeness, flags.LEFT_SEQUEL) | (has(likeness, flags.RIGHT_SEQUEL) & ~self._trusted)
        return np.asarray(clash | sequel)

    def _would_age(self) -> Array:
        """An old query would make the new topic that it joined look old."""
        earlier = self._other["first_seen"] - self._key["first_seen"]
        old = ~self._key["novel"] | (earlier > 7 * self._evidence.period * DAY)
        return np.asarray(self._other_young & old)

    def _compare_clicks(self) -> tuple[Array, Array, Array]:
        """Whether both lead to the same documents; seem to lead to different ones; and clearly do."""
        clicked, left, right = self._evidence.clicked, self._left, self._right
        overlap = clicked.overlap(left, right)
        # When a new thing comes, old broad queries start leading to it too. That makes it no less new.
        drifted = self._young & ~self._other_young & (self._standing == 1)
        drifted &= clicked.since[right] >= self._key["first_seen"] // DAY
        stray = (clicked.total[right] >= _SURE_CLICKS) & (overlap < 0.1)
        stray &= np.minimum(clicked.shares[left, 0], clicked.shares[right, 0]) >= 0.5
        same = (overlap >= self._needs(_CLICK_OVERLAP)) & ~drifted
        return same, stray, stray & (clicked.total[left] >= _SURE_CLICKS)

    def _other_name(self) -> Array:
        """Clicks alone, but not for siblings: an engine answers their shared word with the same page.

        With no word shared, a few clicks may be people settling for something else. So there must be many, or
        somebody must have typed the two names together.
        """
        evidence, left, right = self._evidence, self._left, self._right
        sure = evidence.names_a_document[left] & evidence.names_a_document[right]
        at, bags = np.flatnonzero(sure & ~self._within), evidence.signatures.bags
        together = evidence.signatures.find(bags[left[at]] + bags[right[at]]) >= 0
        proven = (evidence.clicked.total[left[at]] >= _PROVING_CLICKS) | (self._key["via"][at] == right[at])
        sure[at] = (self._cosine[at] == 0) & (together | proven)
        return np.asarray(sure)

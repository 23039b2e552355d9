"""The default method for a log: hang each of the day's keys from the more popular key it best matches."""

import numpy as np

from upwell.arrays import Array
from upwell.grouping import alignment, candidates, tally
from upwell.grouping.batch import DAY, Reason
from upwell.grouping.corpus import Corpus
from upwell.grouping.forest import ModelNumbers, roots
from upwell.grouping.memory import Memory
from upwell.grouping.rules import ANCHOR_PEOPLE, SAME_TIME_PERIODS, Evidence, Pairs
from upwell.grouping.signatures import Signatures
from upwell.grouping.sparse import best_of_each, in_slices
from upwell.numbering import Numbering

_YOUNG_DAYS = 42
_LEAST_KINSHIP, _LEAST_KINSHIP_WITH_CLICKS = 0.52, 0.35
_SWITCHING_COST = 0.02


def link(memory: Memory, searched: Array, day: int, period: int) -> Array:
    """The keys with their links as they stand after the rows in `searched` have been judged again."""
    keys, rows = memory.keys.copy(), np.arange(len(memory.keys))
    young = keys["novel"] & (keys["first_seen"] > (day - max(_YOUNG_DAYS, 3 * period)) * DAY)
    corpus = Corpus(memory.words, memory.vocabulary, keys["people"], young)
    clicked, reworded = (tally.favourites(counts, len(keys)) for counts in (memory.clicks, memory.rewordings))
    evidence = Evidence(corpus, Signatures(corpus), memory.keys, young, period, clicked, reworded)
    judged = keys["via"] > rows
    judged[searched] = True
    # The first queries about a thing came before its name was known to be news, so they get another look.
    lately = keys["first_seen"] > (day - SAME_TIME_PERIODS * period) * DAY
    judged[corpus.with_fresh_words(np.flatnonzero(young & lately & (keys["via"] == rows)))] = True
    left, right = candidates.distinct(_proposals(memory, evidence, np.flatnonzero(judged)), judged)

    def judge(part: slice) -> tuple[Array, Array]:
        meanings = memory.meanings.cosines(left[part], memory.meanings, right[part])
        return Pairs(evidence, left[part], right[part]).judge(meanings)

    reason, strength = (np.concatenate(column) for column in zip(*in_slices(judge, len(left)), strict=True))
    strength[keys["via"][left] == right] *= 1 + _SWITCHING_COST
    _detach(keys, np.flatnonzero(judged))
    offers = np.flatnonzero(strength > keys["strength"][left])
    best = offers[best_of_each(left[offers], strength[offers])]
    for name, values in (("via", right), ("reason", reason), ("strength", strength)):
        keys[name][left[best]] = values[best]
    _cut_chains(keys, evidence)
    _mark_variants(keys, left[best])
    return keys


def _proposals(memory: Memory, evidence: Evidence, judged: Array) -> list[candidates.Pairs]:
    keys, corpus = memory.keys, evidence.corpus
    proposed = [(judged, keys["via"][judged]), *candidates.by_words(corpus, judged)]
    proposed += candidates.by_signature(corpus, evidence.signatures) + candidates.by_ends(corpus, judged)
    if len(memory.clicks):
        rows = np.flatnonzero(evidence.clicked.shares[:, 0] >= 0.35)
        proposed.append((rows, rows[candidates.leaders(evidence.clicked.items[rows, 0])]))
    if len(memory.rewordings):
        rows, numbering = judged[evidence.reworded.total[judged] > 0], Numbering()
        numbering.add(keys["key"])
        following = numbering.find(evidence.reworded.items[rows, 0])
        proposed.append((rows[following >= 0], following[following >= 0]))
    if len(memory.meanings.rows):
        proposed.append(memory.meanings.among(judged).closest(memory.meanings, most=5, floor=0.8))
    return proposed


def _detach(keys: Array, rows: Array) -> None:
    keys["via"][rows] = rows
    for name in ("reason", "strength", "variant"):
        keys[name][rows] = 0


def _cut_chains(keys: Array, evidence: Evidence) -> None:
    """Cut keys that are only like a key that is like the topic, and those with another model number."""
    corpus, old_via = evidence.corpus, evidence.keys["via"]
    models, rows = ModelNumbers(corpus), np.arange(len(keys))
    old_root = roots(old_via)
    while True:
        via, reason = keys["via"].copy(), keys["reason"].copy()
        root = roots(via)
        # Words can be compared up to the first link that does not rest on them.
        few_clicks = (reason == Reason.SAME_CLICKS) & (keys["people"] < ANCHOR_PEOPLE - 1)
        anchor = roots(np.where((reason > Reason.SIMILAR_WORDS) & ~few_clicks, rows, via))
        moved = (root != old_root) | (via != old_via)
        loose = np.flatnonzero(moved & ((reason == Reason.SIMILAR_WORDS) | few_clicks) & (anchor != via))
        kinship = alignment.cosine(corpus.compare(loose, anchor[loose], np.ones(len(loose), bool)))
        astray = models.dissent(root) > 0
        astray[loose[kinship < np.where(few_clicks[loose], _LEAST_KINSHIP_WITH_CLICKS, _LEAST_KINSHIP)]] = True
        astray[_led_astray(via, reason, np.flatnonzero(moved & (reason >= Reason.SIMILAR_WORDS)), evidence)] = True
        astray |= (reason == Reason.SAME_MEANING) & (reason[via] == Reason.SAME_MEANING)
        # Cutting the topmost gives those below it a new founder, whom they may well resemble.
        cut = np.flatnonzero(astray & ~astray[via])
        if not len(cut):
            return
        _detach(keys, cut)


def _led_astray(via: Array, reason: Array, rows: Array, evidence: Evidence) -> Array:
    """Those of `rows` that hang from a short form, and add to it something other than its long form does.

    Most people mean `nba 2k12` by `2k12`, but that does not make `mlb 2k12` the same thing.
    """
    short = via[rows]
    while (respelt := (reason[short] > Reason.FOUNDER) & (reason[short] < Reason.SIMILAR_WORDS)).any():
        short[respelt] = via[short[respelt]]
    rows, short = rows[via[short] != short], short[via[short] != short]
    shortened = evidence.corpus.compare(short, via[short], np.ones(len(short), bool))["left_rest"] == 0
    rows, long = rows[shortened], via[short[shortened]]
    pairs = Pairs(evidence, rows, long)
    unlike = pairs.judge(np.full(len(rows), np.nan)).strength == 0
    return np.asarray(rows[unlike & ~pairs.adds_nothing()])


def _mark_variants(keys: Array, rows: Array) -> None:
    key, via = keys[rows], keys[keys["via"][rows]]
    respelt = (key["reason"] >= Reason.SPACING) & (key["reason"] <= Reason.NUMERAL)
    known = ~via["novel"] | (via["first_seen"] < key["first_seen"])
    keys["variant"][rows] = respelt & known & (via["people"] > key["people"])

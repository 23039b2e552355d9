"""Where a list repeats its queries, as a log does, those that stand in many rows hold their own groups."""

import numpy as np

from upwell.arrays import Array
from upwell.grouping.alignment import cosine
from upwell.grouping.corpus import Corpus
from upwell.grouping.meaning import Meanings
from upwell.grouping.rules import ANCHOR_PEOPLE

_MOST_PARTS = 24
_WITHIN_COSINE, _SIBLING_COSINE, _SAME_MEANING = 0.45, 0.75, 0.8


def split_between_anchors(
    corpus: Corpus, groups: Array, unit: Array, counts: Array, meanings: Meanings | None
) -> Array:
    """Part each group whose anchors differ, such as `dead island` and `red dead redemption`.

    Its most repeated anchor takes those that are like it, then the next that is left, and so on. The other
    members go to the nearest. A `unit`, the spellings of one query, stays whole; `meanings` are by unit.
    """
    leaders = np.full(unit.max() + 1, len(unit))
    np.minimum.at(leaders, unit, np.arange(len(unit)))
    is_anchor = counts[leaders] >= ANCHOR_PEOPLE * counts.min()
    group, size = groups[leaders], groups.max() + 1
    members = np.flatnonzero(np.bincount(group[is_anchor], minlength=size)[group] > 1)
    free, parts, nearness = is_anchor.copy(), group.copy(), np.zeros(len(group), np.float32)
    for _ in range(_MOST_PARTS):
        founders, waiting = np.full(size, len(group)), members[free[members]]
        np.minimum.at(founders, group[waiting], waiting)
        members = members[founders[group[members]] < len(group)]
        if not len(members):
            break
        founder = founders[group[members]]
        cosines, alike = _compare(corpus, leaders[members], leaders[founder])
        if meanings:
            meant = np.nan_to_num(meanings.cosines(members, meanings, founder))
            cosines, alike = np.maximum(cosines, meant), alike | (meant >= _SAME_MEANING)
        alike |= members == founder
        moving = np.where(is_anchor[members], alike & free[members], cosines > nearness[members])
        parts[members[moving]], nearness[members[moving]] = size + founder[moving], cosines[moving]
        free[members[alike]] = False
    left_over = members[free[members]]
    parts[left_over] = size + left_over
    return np.asarray(parts[unit])


def _compare(corpus: Corpus, left: Array, right: Array) -> tuple[Array, Array]:
    """Each pair's cosine, and whether it is high enough for two anchors."""
    likeness = corpus.compare(left, right, np.zeros(len(left), bool))
    within, cosines = (likeness["left_rest"] == 0) | (likeness["right_rest"] == 0), cosine(likeness)
    return cosines, cosines >= np.where(within, _WITHIN_COSINE, _SIBLING_COSINE)

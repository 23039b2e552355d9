"""Whether one run of letters is a slip for another. The runs are `text[a:a_end]` and `text[b:b_end]`."""

import numpy as np

from upwell.arrays import Array
from upwell.compiled import inner

# How far apart two spellings are. A slip is two letters swapped, or one doubled.
SAME, SLIP, ONE_EDIT, TWO_EDITS, FAR = range(5)

_NEVER = np.inf
# How many times more use the right spelling needs, by distance and by the longer spelling's length. The
# shorter a word, the more real words lie next to it: `iran` and `iraq`, `ireland` and `iceland`.
_ODDS = np.array(
    [
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [_NEVER, _NEVER, _NEVER, 10, 2, 2, 1, 0.5, 0.5, 0.5, 0.5, 0.5],
        [_NEVER, _NEVER, _NEVER, 60, 8, 5, 2.5, 2, 0.7, 0.5, 0.5, 0.5],
        [_NEVER, _NEVER, _NEVER, _NEVER, _NEVER, _NEVER, _NEVER, 40, 15, 8, 4, 3],
        [_NEVER] * 12,
    ]
)
# Letters that an edit takes from each side: a deletion, an insertion, a change and a swap.
_TAKES = np.array([[1, 0], [0, 1], [1, 1], [2, 2]])


@inner
def distance(text: Array, a: int, a_end: int, b: int, b_end: int) -> int:
    """One of SAME to FAR: the Damerau-Levenshtein distance, as far as it matters."""
    first = a
    while a < a_end and b < b_end and text[a] == text[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and text[a_end - 1] == text[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    left, right = a_end - a, b_end - b
    if left + right == 0:
        return SAME
    if left + right == 1:
        return SLIP if a > first and text[a - 1] == text[a if left else b] else ONE_EDIT
    if left == 1 and right == 1:
        return ONE_EDIT
    swap_first = left > 1 and right > 1 and text[a] == text[b + 1] and text[a + 1] == text[b]
    if swap_first and left == 2 and right == 2:
        return SLIP
    swap_last = text[a_end - 1] == text[b_end - 2] and text[a_end - 2] == text[b_end - 1]
    # What is left differs at both ends, so two edits suffice only if one stands at each end.
    for head in range(3 + swap_first):
        for tail in range(3 + swap_last):
            middle = left - _TAKES[head, 0] - _TAKES[tail, 0]
            if middle == right - _TAKES[head, 1] - _TAKES[tail, 1]:
                while middle > 0 and text[a + _TAKES[head, 0] + middle - 1] == text[b + _TAKES[head, 1] + middle - 1]:
                    middle -= 1
                if middle == 0:
                    return TWO_EDITS
    return FAR


@inner
def is_typo(apart: int, longer: int, gap: int, rarer: float, commoner: float, trusted: bool) -> bool:
    """Whether spellings this far `apart`, whose lengths differ by `gap`, are one word, given their use.

    A spelling that many people use is more likely a word of its own, so it must be outnumbered further.
    Where behaviour already ties two queries (`trusted`), looking alike is enough.
    """
    odds = _ODDS[apart, longer if longer < 11 else 11]
    if trusted:
        return bool(odds < _NEVER)
    if gap > 1 and longer < 11:
        return False
    ratio = commoner / (rarer * odds)
    return bool(ratio * ratio * ratio >= rarer)


@inner
def trigram_overlap(text: Array, a: int, a_end: int, b: int, b_end: int) -> float:
    """Dice's coefficient on character trigrams. The caller puts a blank before and after each run."""
    shared = 0
    for at in range(a, a_end):
        for other in range(b, b_end):
            if text[at] == text[other] and text[at - 1] == text[other - 1] and text[at + 1] == text[other + 1]:
                shared += 1
                break
    return 2 * shared / (a_end - a + b_end - b)

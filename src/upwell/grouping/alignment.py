"""Lines up the words of two queries, across typos, spacing and acronyms, and weighs what they share."""

from typing import Any

import numpy as np

from upwell.arrays import Array
from upwell.compiled import inner, kernel, trailing_zeros
from upwell.grouping.sparse import Ragged, in_slices
from upwell.grouping.typos import SAME, distance, is_typo, trigram_overlap
from upwell.grouping.vocabulary import DIGITS, FILLER, GLYPHS, MARK, MOST_LETTERS, MOST_WORDS, WORD

FACTS = np.dtype(
    [
        ("alphabet", "u8"), ("start", "i4"), ("stem", "i4"), ("weight", "f4"), ("use", "f4"),
        ("size", "i2"), ("kind", "i1"), ("fresh", "?"), ("free", "f4"),
    ]
)  # fmt: skip
"""What is known of a word. `use` counts people; `fresh` says that several new queries use it and no old one;
 `free` is the part not yet matched, and starts at 1."""

LIKENESS = np.dtype(
    [
        ("shared", "f4"), ("left_rest", "f4"), ("right_rest", "f4"), ("context", "f4"),
        ("heaviest", "f4"), ("words", "f4"), ("initials", "i4"), ("how", "i4"),
    ]
)  # fmt: skip
"""Squared weight that is shared and that each side has left; the weight of the words that matched outright
and of the heaviest that did not; how many words matched; the letters in acronyms; and the flags below."""

TYPO, SPACING, ACRONYM, NUMERAL, REARRANGED, WORDY = 1, 2, 4, 8, 16, 32
# A side has a number or mark that the other lacks; and it follows a shared word, as in `halo` and `halo 4`.
LEFT_NUMBER, LEFT_SEQUEL, RIGHT_NUMBER, RIGHT_SEQUEL = 64, 128, 256, 512
FRESH = 1024

# Numba compiles a function anew for each integer type and constant it is given; this makes them one.
_whole: Any = np.int64

_RIGHT = MOST_WORDS + 1
_STEM_BUCKETS = 1024
_LONGEST_RUN = 5
_RIGHT_TEXT = _LONGEST_RUN * MOST_LETTERS + 4
_LEAST_OVERLAP, _MOST_ODD_LETTERS = 0.6, 4
_LAST_FILLER_WEIGHT = 4.0
_SHORT_WORD, _LONG_WORD, _FIRST_LETTER_ODDS = 6, 10, 5
_GLYPH_WORDS = 0.25
"""A typical word of two characters is read as two singles and two pairs."""


def align(words: Ragged, facts: Array, letters: Array, left: Array, right: Array, trusted: Array) -> Array:
    """The `LIKENESS` of each pair of rows. Trusted pairs get the benefit of the doubt on spelling."""
    likeness = np.zeros(len(left), LIKENESS)

    def fill(part: slice) -> None:
        slots, text = np.zeros(2 * _RIGHT, FACTS), np.zeros(2 * _RIGHT_TEXT, np.uint32)
        places = np.zeros(_STEM_BUCKETS, np.uint64)
        pairs = left[part].astype(np.int64, copy=False), right[part].astype(np.int64, copy=False)
        _align(*words, facts, letters, *pairs, trusted[part], slots, text, places, likeness[part])

    in_slices(fill, len(left))
    return likeness


def has(likeness: Array, flag: int) -> Array:
    return np.asarray(likeness["how"] & flag > 0)


def cosine(likeness: Array) -> Array:
    shared = likeness["shared"]
    lengths = np.sqrt((shared + likeness["left_rest"]) * (shared + likeness["right_rest"]))
    return np.asarray(shared / np.maximum(lengths, np.float32(1e-9)))


@kernel
def _align(
    starts: Array, words: Array, facts: Array, letters: Array, left: Array, right: Array, trusted: Array,
    slots: Array, text: Array, places: Array, likeness: Array,
) -> None:  # fmt: skip
    for pair in range(len(left)):
        result, right_slot = likeness[pair], _whole(_RIGHT)
        left_end = _load(starts, words, facts, left[pair], slots, _whole(0))
        right_end = _load(starts, words, facts, right[pair], slots, right_slot)
        _match_stems(slots, left_end, right_end, places, result)
        for a in range(left_end):
            for b in range(right_slot, right_end):
                if slots[a]["free"] != 1 or slots[a]["kind"] >= DIGITS:
                    break
                if slots[b]["free"] == 1 and slots[b]["kind"] < DIGITS:
                    _match_spellings(slots, letters, text, a, b, trusted[pair], result)
                if slots[a]["free"] == 1 and slots[b]["free"] == 1:
                    short, long = (a, b) if slots[a]["size"] < slots[b]["size"] else (b, a)
                    _match_initials(slots, letters, short, long, trusted[pair], result)
        result["left_rest"] = _rest(slots, _whole(0), left_end, _whole(LEFT_NUMBER), trusted[pair], result)
        result["right_rest"] = _rest(slots, right_slot, right_end, _whole(RIGHT_NUMBER), trusted[pair], result)


@inner
def _load(starts: Array, words: Array, facts: Array, row: int, slots: Array, end: int) -> int:
    """Copy a query's words to the slots from `end` on, and close them with one that is taken."""
    for at in range(starts[row], starts[row + 1]):
        slots[end] = facts[words[at]]
        end += 1
    slots[end]["free"] = 0
    # What ends `vitamin a` or `check in` is no filler.
    last = slots[end - 1]
    if last["kind"] == FILLER:
        last["kind"], last["weight"] = MARK if last["size"] == 1 else WORD, _LAST_FILLER_WEIGHT
    return end


@inner
def _match_stems(slots: Array, left_end: int, right_end: int, places: Array, result: Array) -> None:
    """`places` has, for each bucket of stems, a bit for each word on the right. It is left blank again."""
    last = 0
    for b in range(_RIGHT, right_end):
        places[slots[b]["stem"] % _STEM_BUCKETS] |= np.uint64(1) << np.uint64(b - _RIGHT)
    for a in range(left_end):
        untried = places[slots[a]["stem"] % _STEM_BUCKETS]
        while untried:
            b = _RIGHT + trailing_zeros(untried)
            untried &= untried - np.uint64(1)
            word, other = slots[a], slots[b]
            if word["stem"] == other["stem"] and other["free"] == 1:
                word["free"] = other["free"] = 0
                result["shared"] += word["weight"] * word["weight"]
                result["context"] += word["weight"]
                result["words"] += _GLYPH_WORDS if word["kind"] == GLYPHS else np.float64(word["kind"] != FILLER)
                numeric = word["kind"] == DIGITS or word["kind"] == MARK
                result["how"] |= (
                    REARRANGED * (b < last)
                    + FRESH * word["fresh"]
                    + NUMERAL * (numeric & (word["start"] != other["start"]))
                    + WORDY * ((word["kind"] != DIGITS) & (word["kind"] != FILLER))
                )
                last = b
                break
    for b in range(_RIGHT, right_end):
        places[slots[b]["stem"] % _STEM_BUCKETS] = 0


@inner
def _match_spellings(slots: Array, letters: Array, text: Array, a: int, b: int, trusted: bool, result: Array) -> None:
    """Match a word with a word or a run of words that is spelt the same or nearly so."""
    a_end, b_end = a + 1, b + 1
    a_size, b_size = _whole(slots[a]["size"]), _whole(slots[b]["size"])
    a_letters, b_letters = slots[a]["alphabet"], slots[b]["alphabet"]
    while a_end - a + b_end - b <= _LONGEST_RUN + 1 and (a_end == a + 1 or b_end == b + 1):
        word = slots[a_end if a_size < b_size else b_end]
        growing = (a_size != b_size) & (word["free"] == 1) & (word["kind"] < DIGITS)
        differing = a_letters ^ b_letters
        for _ in range(_MOST_ODD_LETTERS):
            differing &= differing - np.uint64(1)
        # `dragon` is no near miss for `dragonball` when `ball` comes next.
        completes = growing & (abs(a_size - b_size) == word["size"]) & (word["size"] > 2)
        if not (differing or completes) and _match_runs(slots, letters, text, a, a_end, b, b_end, trusted, result):
            return
        if not growing:
            return
        if a_size < b_size:
            a_end, a_size, a_letters = a_end + 1, a_size + word["size"], a_letters | word["alphabet"]
        else:
            b_end, b_size, b_letters = b_end + 1, b_size + word["size"], b_letters | word["alphabet"]


@inner
def _match_runs(
    slots: Array, letters: Array, text: Array, a: int, a_end: int, b: int, b_end: int, trusted: bool, result: Array
) -> bool:
    a_at, b_at = _whole(2), _whole(_RIGHT_TEXT)
    a_stop, a_use, a_plain = _spell(slots, letters, a, a_end, text, a_at)
    b_stop, b_use, b_plain = _spell(slots, letters, b, b_end, text, b_at)
    single = a_end - a + b_end - b == 2
    # A plural is no edit.
    plural = _whole(text[a_stop - 1] == 115) - _whole(text[b_stop - 1] == 115)
    gap = a_stop - a_at - b_stop + b_at
    a_last, b_last = a_stop - (plural > 0 and gap >= 0), b_stop - (plural < 0 and gap <= 0)
    apart = distance(text, a_at, a_last, b_at, b_last)
    gap = a_last - a_at - b_last + b_at
    longer = a_last - a_at if gap > 0 else b_last - b_at
    rarer, commoner = (a_use, b_use) if a_use < b_use else (b_use, a_use)
    # People seldom slip on the first letter, and many words differ in nothing else: `russia`, `prussia`.
    if text[a_at] != text[b_at]:
        longer, commoner = longer - 1, commoner / (_FIRST_LETTER_ODDS if longer < _LONG_WORD else 1)
    # A short word that both drops an ending and changes a letter is another word: `stats`, `start`.
    if apart != SAME and a_stop - a_last + b_stop - b_last > 0 and longer < _SHORT_WORD and not trusted:
        return False
    credit, how = 1.0, SPACING
    if apart != SAME or single:
        how = TYPO if apart != SAME else REARRANGED
        if not (a_plain and b_plain) or longer < 3:
            return False
        if not is_typo(apart, longer, abs(gap), rarer, commoner, trusted):
            overlap = trigram_overlap(text, a_at, a_stop, b_at, b_stop)
            if overlap < _LEAST_OVERLAP or overlap >= 1 or not single:
                return False
            credit, how = overlap * overlap, 0
    _share(slots, a, a_end, b, b_end, credit, result)
    result["words"] += credit
    result["how"] |= how | WORDY
    return True


@inner
def _spell(slots: Array, letters: Array, first: int, end: int, text: Array, at: int) -> tuple[int, float, bool]:
    """Write a run of words to `text`: where it stops, its least use, and whether it may hold a typo."""
    use, plain = np.inf, True
    for slot in range(first, end):
        word = slots[slot]
        for letter in range(word["start"], word["start"] + word["size"]):
            text[at] = letters[letter]
            at += 1
        use = word["use"] if word["use"] < use else use
        plain &= (word["kind"] != MARK) & (word["size"] > 2)
    text[at] = 0
    return at, use, plain


@inner
def _match_initials(slots: Array, letters: Array, short: int, long: int, trusted: bool, result: Array) -> None:
    """Match `gta` with `grand theft auto`; and, on trust, `bf` or `battle` with `battlefield`."""
    acronym, word = slots[short], slots[long]
    at, stop, end = _whole(acronym["start"]), acronym["start"] + acronym["size"], long
    if acronym["kind"] != WORD or word["kind"] != WORD or letters[at] != letters[word["start"]]:
        return
    while at < stop and slots[end]["free"] == 1 and slots[end]["kind"] < DIGITS:
        if letters[slots[end]["start"]] == letters[at]:
            at += 1
        elif slots[end]["kind"] != FILLER:
            break
        end += 1
    if at < stop or slots[end - 1]["kind"] == FILLER:
        at, end = _whole(acronym["start"]), long + 1
        for letter in range(word["start"], word["start"] + word["size"] * trusted):
            at += at < stop and letters[letter] == letters[at]
    if at == stop:
        _share(slots, short, short + 1, long, end, 1.0, result)
        result["initials"] += acronym["size"]
        result["how"] |= ACRONYM | WORDY


@inner
def _share(slots: Array, a: int, a_end: int, b: int, b_end: int, credit: float, result: Array) -> None:
    """Count two runs as one, at the lighter weight: a typo is rare without being informative."""
    a_weight = b_weight = 0.0
    for slot in range(a, a_end):
        slots[slot]["free"] = 1 - credit
        a_weight += slots[slot]["weight"] * slots[slot]["weight"]
    for slot in range(b, b_end):
        slots[slot]["free"] = 1 - credit
        b_weight += slots[slot]["weight"] * slots[slot]["weight"]
    result["shared"] += credit * (a_weight if a_weight < b_weight else b_weight)


@inner
def _rest(slots: Array, first: int, end: int, number_flag: int, trusted: bool, result: Array) -> float:
    rest, after_shared = 0.0, True
    for slot in range(first, end):
        word = slots[slot]
        if word["kind"] == FILLER:
            result["how"] |= REARRANGED * (word["free"] > 0)
            continue
        rest += word["free"] * word["weight"] * word["weight"]
        if word["free"] > 0 and word["weight"] > result["heaviest"]:
            result["heaviest"] = word["weight"]
        if word["free"] > 0 and (word["kind"] == DIGITS or word["kind"] == MARK):
            # Sequels and years have few digits or four. Three more often name what a thing is for.
            sequel = after_shared and not (trusted and word["kind"] == DIGITS and word["size"] == 3)
            result["how"] |= number_flag * (1 + 2 * sequel)
        after_shared = word["free"] == 0
    return rest

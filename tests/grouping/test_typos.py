import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upwell.grouping import typos
from upwell.grouping.corpus import Corpus
from upwell.grouping.vocabulary import Vocabulary, read


def edits(one, other):
    """The optimal string alignment distance, by the textbook table."""
    table = [[i + j if not i * j else 0 for j in range(len(other) + 1)] for i in range(len(one) + 1)]
    for i, a in enumerate(one, 1):
        for j, b in enumerate(other, 1):
            table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a != b))
            if i > 1 and j > 1 and a == other[j - 2] and b == one[i - 2]:
                table[i][j] = min(table[i][j], table[i - 2][j - 2] + 1)
    return table[-1][-1]


def on_text(function, one, other):
    text = np.array([ord(letter) for letter in f"\0\0{one}\0\0{other}\0"], np.int64)
    return function.py_func(text, 2, 2 + len(one), 4 + len(one), 4 + len(one) + len(other))


@given(st.text("abc", min_size=1, max_size=6), st.text("abc", min_size=1, max_size=6))
def test_distance_agrees_with_the_textbook(one, other):
    found = on_text(typos.distance, one, other)
    as_edits = {typos.SAME: 0, typos.SLIP: 1, typos.ONE_EDIT: 1, typos.TWO_EDITS: 2, typos.FAR: 3}
    assert as_edits[found] == min(edits(one, other), 3)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [("kettle", "kettel", typos.SLIP), ("adidas", "addidas", typos.SLIP), ("plant", "planet", typos.ONE_EDIT)],
)
def test_swaps_and_doubled_letters_are_slips(one, other, expected):
    assert on_text(typos.distance, one, other) == on_text(typos.distance, other, one) == expected


def test_trigram_overlap_is_dices_coefficient():
    # _ni nig igh ght ht_ against _ni nig igh ght htl tly ly_
    assert on_text(typos.trigram_overlap, "night", "nightly") == pytest.approx(2 * 4 / (5 + 7))


def meant(uses):
    words, vocabulary = read(pl.Series(list(uses)), Vocabulary.empty(), "english")
    corrected = Corpus(words, vocabulary, np.array(list(uses.values()), np.float32)).spellings.meant
    return {word: list(uses)[at] for word, at in zip(uses, corrected, strict=True)}


@given(st.integers(1, 9), st.sampled_from(["", "x", "xr"]))
def test_any_one_edit_of_a_long_popular_word_is_corrected(at, instead):
    word = "wheelbarrow"
    typo = word[:at] + instead.replace("r", word[at]) + word[at + 1 :]
    assert meant({word: 100, typo: 1})[typo] == word


def test_a_typo_of_a_typo_is_corrected():
    assert meant({"wheelbarrow": 900, "wheelbarow": 30, "whelbarow": 1})["whelbarow"] == "wheelbarrow"


@pytest.mark.parametrize(("word", "other"), [("iran", "iraq"), ("ireland", "iceland"), ("australia", "austria")])
def test_words_in_their_own_right_are_not_corrected(word, other):
    assert meant({word: 200, other: 50})[other] == other

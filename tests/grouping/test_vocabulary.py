from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upwell.grouping import tally
from upwell.grouping.vocabulary import MOST_WORDS, Vocabulary, read


def spelt(queries, known=None):
    words, vocabulary = read(pl.Series(queries, dtype=pl.String), known or Vocabulary.empty(), "english")
    starts, letters = vocabulary.letters
    texts = ["".join(map(chr, letters[start:end])) for start, end in pairwise(starts)]
    return [[texts[word] for word in words.take(np.array([row])).items] for row in range(words.rows)], vocabulary


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("  FIFA12   Xbox ", ["fifa", "12", "xbox"]),
        ("Café-Bar’s c++ 4.5", ["cafe", "bars", "c++", "4.5"]),
        ("北京雨 map", ["北", "北京", "京", "京雨", "雨", "map"]),
        ("?!", []),
    ],
)
def test_words_of_a_query(query, words):
    assert spelt([query])[0] == [words]


def test_long_queries_are_cut():
    assert spelt(["word " * 5000, "字" * 5000])[0] == [["word"] * MOST_WORDS, ["字", "字字"] * (MOST_WORDS // 2)]


queries = st.lists(st.text("aB1. -é北京+#'", max_size=8), max_size=5)


@given(queries, queries)
def test_what_was_read_before_changes_no_word(earlier, later):
    assert spelt(later, spelt(earlier)[1])[0] == spelt(later)[0]


def test_a_tally_fades_and_keeps_its_total():
    def day(number, items, times):
        return tally.counts(np.zeros(len(items), int), np.array(items), np.array(times), number)

    counts = tally.add(np.zeros(0, tally.COUNT), day(1, range(1, 11), [8, 4] + [1] * 8), np.ones(2))
    counts = tally.add(counts, day(2, [2], [8]), np.full(2, 0.5))
    favourites = tally.favourites(counts, 2)
    assert favourites.items[0, :2].tolist() == [2, 1]
    assert favourites.total.tolist() == [18, 0]
    assert favourites.shares[0, :2] == pytest.approx([10 / 18, 4 / 18])
    assert favourites.since[0] == 1

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upwell import UpwellError
from upwell.files.numbers import parse_numbers, require_numbers


@pytest.mark.parametrize(
    ("cells", "whole", "numbers"),
    [
        (["1,204", "7"], False, [1204, 7]),
        (["1.204", "7"], False, [1.204, 7]),
        (["1.204", "7"], True, [1204, 7]),
        (["1,204", "0,5"], False, [1.204, 0.5]),
        (["0,204", "1,100"], False, [0.204, 1.1]),
        (["1.204,5", "1.000"], False, [1204.5, 1000]),
        (["1\u00a0204,5", "1’204"], False, [1204.5, 1204]),
        (["12.0", "3.0"], True, [12, 3]),
        (["1,20,400", "１２"], True, [120_400, 12]),
        (["12.5%", "$3", "4 €", "₹5", "−2", "1e3"], False, [0.125, 3, 4, 5, -2, 1000]),
        ([" --", "n/a", "about 3", None, "1"], False, [None, None, None, None, 1]),
        (["1,204", None, "x"] * 500, True, [1204, None, None] * 500),
    ],
)
def test_numbers_as_written(cells, whole, numbers):
    assert parse_numbers(pl.Series(cells), whole=whole).to_list() == numbers


@settings(max_examples=60)
@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_read_back_in_any_custom(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert parse_numbers(pl.Series(cells)).to_list() == [amount / 100 for amount in cents]


def test_a_word_among_numbers_is_named():
    with pytest.raises(UpwellError, match="column 'n' should hold numbers, but row 3 has 'many'"):
        require_numbers(pl.Series("n", ["1", "NA", "many"]), "f.csv")

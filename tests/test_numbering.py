import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from upwell.numbering import Numbering
from upwell.ordering import stable_order


@given(st.lists(st.lists(st.integers(0, 30) | st.integers(0, 2**64 - 1) | st.integers(0, 9).map(lambda n: n << 32))))
def test_numbering_matches_a_dictionary(batches):
    numbering, expected = Numbering(), {}
    for batch in batches:
        hashes = np.array(batch, np.uint64)
        assert numbering.find(hashes).tolist() == [expected.get(value, -1) for value in batch]
        fresh = [batch.index(value) for value in dict.fromkeys(batch) if value not in expected]
        numbers, first = numbering.add(hashes)
        assert numbers.tolist() == [expected.setdefault(value, len(expected)) for value in batch]
        assert first.tolist() == fresh


@given(st.lists(st.integers(-5, 5)) | st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_stable_order_matches_a_stable_sort(values):
    assert stable_order(np.array(values, np.int64)).tolist() == sorted(range(len(values)), key=values.__getitem__)


@given(st.integers(1, 62), st.integers(-(2**40), 2**40))
def test_stable_order_matches_numpy_on_long_arrays(bits, low):
    values = low + np.random.default_rng(bits).integers(0, 2**bits, 1500).repeat(2)[::-1]
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))

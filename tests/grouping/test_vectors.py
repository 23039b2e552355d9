import numpy as np
import pytest

from upwell.grouping import sparse
from upwell.grouping.centroids import centres, merges, overlaps, renumbered
from upwell.grouping.sparse import Ragged, best_of_each, descending, entries, invert, neighbours, starts_of

COLUMNS = 30


@pytest.fixture(params=[4096, 8], ids=["whole", "in slices"])
def dense(request, monkeypatch):
    monkeypatch.setattr(sparse, "_SMALLEST_SLICE", request.param)
    rng = np.random.default_rng(0)
    return (rng.random((120, COLUMNS)) * (rng.random((120, COLUMNS)) < 0.15)).astype(np.float32)


def ragged(dense):
    rows, columns = np.nonzero(dense)
    return Ragged(starts_of(np.bincount(rows, minlength=len(dense))), entries(columns, dense[rows, columns]))


def filled(vectors):
    dense = np.zeros((vectors.rows, COLUMNS))
    dense[vectors.owners(), vectors.items["column"]] = vectors.items["value"]
    return dense


def test_neighbours_are_those_of_a_full_product(dense):
    rows, products = np.arange(len(dense)), dense @ dense.T
    np.fill_diagonal(products, 0)
    index = invert(ragged(dense), rows, COLUMNS, depth=len(dense))
    left, right = neighbours(ragged(dense), rows, rows, index, 3, 0.2)
    for row in rows:
        expected = [other for other in np.argsort(-products[row])[:3] if products[row, other] > 0.2]
        assert right[left == row].tolist() == expected


def test_a_short_list_keeps_the_rows_that_come_first(dense):
    order = np.arange(len(dense))[::-1].copy()
    index = invert(ragged(dense), order, COLUMNS, depth=2, least=0.5)
    for column, (start, end) in enumerate(index.lists):
        assert index.postings["column"][start:end].tolist() == order[dense[order, column] > 0.5][:2].tolist()


def test_centres_are_sums_at_unit_length(dense):
    groups = np.arange(len(dense)) % 40
    sums = np.array([dense[groups == group].sum(axis=0) for group in range(40)])
    unit = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    vectors, lengths = centres(ragged(dense), groups, COLUMNS, least=0.1)
    assert filled(vectors) == pytest.approx(unit * (unit > 0.1), abs=1e-6)
    assert lengths == pytest.approx(np.linalg.norm(sums, axis=1), rel=1e-6)


def test_overlaps_are_products_and_their_largest_terms(dense):
    left, right = np.random.default_rng(1).integers(0, len(dense), (2, 300))
    found = overlaps(ragged(dense), left, ragged(dense), right, COLUMNS)
    assert found.total == pytest.approx((dense[left] * dense[right]).sum(axis=1), abs=1e-6)
    assert found.largest == pytest.approx((dense[left] * dense[right]).max(axis=1), abs=1e-6)


def test_a_round_of_merges_forms_no_chain():
    left, right = np.array([1, 2, 3, 4]), np.array([0, 1, 2, 0])
    assert merges(left, right, np.array([0.9, 0.8, 0.7, 0.1]), 0.5, 5).tolist() == [0, 0, 0, 3, 4]


def test_orders_are_stable():
    values = np.random.default_rng(2).integers(0, 9, 200) / 4
    assert descending(values).tolist() == np.argsort(-values, kind="stable").tolist()
    assert best_of_each(np.array([2, 0, 2, 2]), np.array([1.0, 5, 3, 3])).tolist() == [1, 2]
    assert renumbered(np.array([7, 2, 7, 4])).tolist() == [2, 0, 2, 1]

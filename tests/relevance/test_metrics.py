import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.metrics import ndcg_score, roc_auc_score

from upwell import relevance
from upwell.errors import UpwellError
from upwell.relevance.metrics import GAINS, Truth, auc, calibration_error


def by_the_book(ranked, judged):
    hits = [rank for rank, grade in enumerate(ranked, 1) if grade >= 1]
    relevant = sum(grade >= 1 for grade in judged) or math.inf
    found, ideal = (
        sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:3], 1))
        for grades in (ranked, sorted(judged, reverse=True))
    )
    return {
        "map": sum(count / rank for count, rank in enumerate(hits, 1)) / relevant,
        "mrr": 1 / hits[0] if hits else 0,
        "precision@3": sum(rank <= 3 for rank in hits) / 3,
        "recall@3": sum(rank <= 3 for rank in hits) / relevant,
        "ndcg@3": found / ideal if ideal else 0,
    }


def values(table):
    return dict(table.select("metric", "value").iter_rows())


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=5))
def test_ties_score_the_mean_over_all_their_orders(rows):
    grades, scores = map(np.array, zip(*rows, strict=True))
    orders = [sorted(order, key=lambda row: -row[1]) for order in itertools.permutations(rows)]
    answers = [by_the_book([grade for grade, _ in order], grades) for order in orders]
    ranking = Truth(np.zeros(len(rows), int), grades, 1, GAINS["linear"]).ranked_by(scores)
    for metric in answers[0]:
        assert ranking.measure(metric)[0] == pytest.approx(np.mean([answer[metric] for answer in answers]))


def test_trec_files_follow_trec_evals_rules(written):
    qrels = written("qrels", "1 0 d9 0\n1 0 d10 2.7\n1 0 unretrieved 1\n1 0 d3 -1\n2 0 a 1\n")
    # The rank column is ignored, d9 goes before d10 in a tie, and query 3 has no judgements.
    run = written("run", "1 Q0 d10 1 5 x\n1 Q0 d9 2 5 x\n1 Q0 d3 3 7 x\n3 Q0 a 1 1 x\n")
    expected = by_the_book([0, 0, 2], [0, 2, 1])
    assert values(relevance.evaluate(qrels, run, metrics=list(expected))) == pytest.approx(expected)
    assert values(relevance.evaluate(qrels, run, metrics=["mrr"], complete=True)) == pytest.approx({"mrr": 1 / 6})


@pytest.mark.parametrize(("gain", "barren"), [("trec_eval", 0), ("exponential", 0), ("lightgbm", 1)])
def test_gain_conventions(gain, barren):
    grades, scores = np.array([3, 0, 1, 2]), [0.1, 0.4, 0.3, 0.2]
    table = pl.DataFrame({"qid": [1] * 4 + [2], "doc": range(5), "grade": [*grades, 0], "score": [*scores, 1]})
    first = ndcg_score([grades if gain == "trec_eval" else 2**grades - 1], [scores])
    assert values(relevance.evaluate(table, table, gain=gain))["ndcg@10"] == pytest.approx((first + barren) / 2)


def test_runs_are_tested_against_the_best_query_by_query(judged):
    runs = [judged.with_columns(score=name) for name in ("sales", "title_score")]
    each = relevance.evaluate(judged, *runs, metrics=["map"], per_query=True)
    worse, better = (part["value"] for part in each.partition_by("run"))
    table = relevance.evaluate(judged, *runs, metrics=["map"])
    assert table["p_value"].to_list() == [pytest.approx(ttest_rel(worse, better).pvalue), None]


def test_auc_and_calibration_error():
    scores, relevant = np.array([0.15, 0.15, 0.15, 0.15, 0.9, 0.9]), np.array([0, 0, 0, 1, 1, 1], bool)
    assert auc(scores, relevant) == pytest.approx(roc_auc_score(relevant, scores))
    assert calibration_error(scores, relevant) == pytest.approx(0.1)


def test_a_run_for_other_queries_is_refused(written):
    with pytest.raises(UpwellError, match="shares no query"):
        relevance.evaluate(written("qrels", "1 0 a 1\n"), written("run", "2 Q0 a 1 1 x\n"))

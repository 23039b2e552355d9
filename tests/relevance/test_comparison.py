import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from upwell import relevance
from upwell.errors import UpwellError
from upwell.relevance.judgements import Judgements
from upwell.relevance.protocols import PROTOCOLS
from upwell.relevance.standings import error_of_independent_vote


def test_models_stand_beside_the_best_signal_with_intervals_and_tests(unseen, notes):
    standings = relevance.contest(unseen, models=["logistic+groups", "naive-bayes", "tree"], folds=3)
    table = standings.table()
    best, worst = table.row(0, named=True), table.row(-1, named=True)
    assert (best["model"], best["error_p"], worst["model"]) == ("logistic+groups", None, "best-signal")
    assert best["error_low"] < best["error"] < best["error_high"] < worst["error_low"]
    assert worst["error_p"] < 0.001
    assert "best single signal is" in notes.text
    alike = standings.agreement().filter(model="naive-bayes", other="tree").row(0, named=True)
    assert alike["both_wrong"] > 1.5 * alike["if_independent"]
    assert set(standings.calibration().group_by("model").sum()["rows"]) == {len(unseen)}

    queries = standings.queries().filter(model=best["model"])
    truth = unseen.group_by("query_id").agg(rows=pl.len(), relevant=(pl.col("grade") > 0).sum())
    assert sorted(queries.select(truth.columns).rows()) == sorted(truth.rows())
    assert queries["ndcg@10"].mean() == pytest.approx(best["ndcg@10"])
    assert queries.filter(pl.col("relevant") > 0)["ndcg@10"].is_sorted()


def test_folds_by_query_give_no_credit_for_remembering_a_query():
    random = np.random.default_rng(0)
    queries = np.repeat(np.arange(150), 10)
    table = pl.DataFrame(
        {"qid": queries, "mark": random.random(150)[queries], "label": random.integers(2, size=150)[queries]}
    )

    def error(protocol):
        return relevance.compare(table, protocol=protocol, models=["knn:1"]).filter(model="knn:1")["error"].item()

    assert error("paper-fast") < 0.05
    assert error("queries") > 0.35


def test_the_papers_splits():
    rows = np.arange(80_046)
    data = Judgements(rows // 6, pl.DataFrame(), rows % 2, 1, rows)
    slow, fast = (PROTOCOLS[name].splits(data, 5) for name in ("paper-slow", "paper-fast"))
    assert [(split.training.sum(), split.test.sum()) for split in slow] == [(2_000, 78_046)] * 40
    assert np.flatnonzero(slow[1].training).tolist() == list(range(2_000, 4_000))
    assert [(split.training.sum(), split.test.sum()) for split in fast] == [(5_000, 5_000)] * 8
    assert sum(split.training.astype(int) + split.test for split in fast).max() == 1


def test_sweeps_give_training_and_test_curves(judged):
    table = relevance.compare(judged, protocol="paper-fast", sweep=True)
    assert table["parameter"].to_list() == ["depth"] * 8 + ["k"] * 12 + ["cost"] * 7
    assert table.filter(model="knn", value=1)["training_error"].item() == 0
    assert table.filter(model="tree")["training_error"].is_sorted(descending=True)


def test_ids_are_signals_only_under_the_papers_protocols(judged):
    leaky = judged.sort("grade").with_columns(doc_id=pl.int_range(pl.len()), query_id=pl.col("query_id").rank("dense"))
    assert relevance.compare(leaky, protocol="paper-fast", models=["tree"], with_ids=True)["error"][0] < 0.02
    with pytest.raises(UpwellError, match="only for --protocol"):
        relevance.compare(leaky, with_ids=True)


def test_four_independent_voters():
    assert error_of_independent_vote([0.35] * 4) == pytest.approx(1 - (0.8735188 + 0.5629813) / 2)


def test_describe_sets_training_beside_test(judged, unseen, notes, tmp_path):
    test = unseen.drop("grade").with_columns(pl.col("price") * 2)
    table = relevance.describe(judged, test, report=tmp_path / "page.html")
    for row, source in zip(table.filter(attribute="stars").rows(named=True), (judged, test), strict=True):
        stars = source["stars"].to_pandas()
        expected = [stars.isna().sum(), stars.mean(), stars.var(), stars.quantile(0.25), stars.max()]
        assert [row[name] for name in ("missing", "mean", "variance", "q1", "max")] == pytest.approx(expected)
    drift = table.filter(attribute="price")["drift"][1]
    assert drift == pytest.approx(ks_2samp(judged["price"], test["price"]).statistic)
    assert set(table.filter("skewed", dataset="training")["attribute"]) >= {"sales"}
    assert "differ from the training rows in 'price'." in notes.text
    assert "predicts the label" not in notes.text
    assert "<svg" in (tmp_path / "page.html").read_text("utf-8")


def test_correlations_match_pandas(judged):
    found = relevance.describe(judged, correlations=True)
    expected = judged.select(found.columns[1:]).to_pandas().corr().to_numpy()
    assert found.drop("attribute").to_numpy() == pytest.approx(expected)


def test_describe_warns_of_order_and_ids_that_predict_the_label(unseen, notes):
    ordered = unseen.sort("query_id", pl.col("title_score"))
    relevance.describe(ordered)
    assert "Row order within a query predicts" in notes.text
    assert "document ids" not in notes.text
    notes.clear()
    relevance.describe(ordered.with_columns(doc_id=pl.int_range(pl.len())).sort("price"))
    assert "document ids within a query predicts" in notes.text
    assert "Row order" not in notes.text


def test_two_queries_are_too_few_to_compare_on():
    with pytest.raises(UpwellError, match="too few queries"):
        relevance.compare(relevance.simulate(2))

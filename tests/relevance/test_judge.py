from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import upwell
from upwell import relevance
from upwell.errors import UpwellError
from upwell.simulation.shop import APPEAL, simulate_shop


@pytest.fixture(scope="module")
def store():
    return simulate_shop(12_000)


@pytest.fixture(scope="module")
def workspace(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clicks") / "workspace"
    upwell.Workspace(folder).ingest(store.log)
    return folder


def log_of(*searches):
    """From rows of user, query, shown and clicked documents, a minute apart."""
    start = datetime(2026, 3, 1, tzinfo=UTC)
    rows = [
        (start + timedelta(minutes=minute), user, query, shown.split(), clicks.split())
        for minute, (user, query, shown, clicks) in enumerate(searches)
    ]
    return pl.DataFrame(rows, ["time", "user", "query", "shown", "clicks"], orient="row")


def with_truth(judged, store):
    table = judged.join(store.truth.rename({"doc_id": "docid"}), ["query", "docid"])
    return table.with_columns(raw=pl.col("clicks") / pl.col("views"))


@pytest.mark.parametrize("churn", [0, 0.3])
def test_judgements_beat_raw_click_rate(ingested, churn):
    store = simulate_shop(12_000, churn=churn, seed=1)
    table = with_truth(relevance.judge(ingested(store.log)), store)
    ours, raw = (
        relevance.evaluate(store.truth, table.select("query", "docid", score=name), metrics=["ndcg@3"])["value"][0]
        for name in ("appeal", "raw")
    )
    assert ours > raw + 0.01
    assert table.select(pl.corr("appeal", "grade") - pl.corr("raw", "grade")).item() > 0.05


@pytest.mark.parametrize("bias", [0, 0.5, 1.2])
def test_attention_is_recovered_where_rankings_vary(ingested, bias):
    table = relevance.judge(ingested(simulate_shop(12_000, bias=bias, churn=0.3).log), positions=True)
    assert table["attention"].to_numpy() == pytest.approx(np.arange(1, 13) ** -float(bias), rel=0.2)


def test_confident_ratings_are_right_more_often_and_intervals_hold(store, workspace):
    table = with_truth(relevance.judge(workspace), store)
    right, confidence = pl.col("rating") == pl.col("grade"), pl.col("confidence")
    sure, unsure = table.select(a=right.filter(confidence > 0.8).mean(), b=right.filter(confidence < 0.4).mean()).row(0)
    assert sure > unsure + 0.05
    assert set(table.filter(clicks=0)["rating"]) == {0}
    truth = table["grade"].replace_strict(dict(enumerate(APPEAL)))
    assert 0.65 < truth.is_between(table["low"], table["high"]).mean() < 0.95


def test_the_order_of_files_changes_nothing_and_later_clicks_are_unseen(store, workspace, ingested):
    cut = datetime(2026, 3, 15, 12, tzinfo=UTC)
    early = store.log.filter(pl.col("time") < cut).sample(fraction=1, shuffle=True, seed=0)
    assert relevance.judge(workspace, as_of=cut).equals(relevance.judge(ingested(early[3000:], early[:3000])))


def test_rare_and_personal_queries_stay_private(ingested, notes):
    workspace = ingested(
        log_of(
            *((user, "red kettles", "a b", "b") for user in "uvw"),
            ("x", "Red kettle", "a b", "b"),
            *[("u", "my own secret", "a b", "a")] * 3,
            *((user, "order for jo@example.com", "a b", "a") for user in "uv"),
        )
    )
    assert relevance.judge(workspace, min_confidence=0).select("query", "docid", "views", "clicks").rows() == [
        ("red kettles", "b", 4, 4),
        ("red kettles", "a", 4, 0),
    ]
    assert "Hid 2 queries" in notes.text
    assert set(relevance.judge(workspace, show_rare=True, min_confidence=0)["query"]) == {
        "red kettles",
        "my own secret",
    }


def test_one_eager_clicker_has_one_vote(ingested):
    log = log_of(*[("seller", "tent", "a b", "b")] * 8, *((user, "tent", "a b", "a") for user in "uvw"))
    assert relevance.judge(ingested(log)).select("docid", "clicks").rows() == [("a", 3), ("b", 1)]


def test_quepid_and_train_read_the_judgements(store, workspace, command, tmp_path):
    full, quepid = tmp_path / "judged.csv", tmp_path / "quepid.csv"
    assert command("relevance", "judge", "-w", workspace, "-o", full, "--quepid", quepid).status == 0
    assert quepid.read_bytes().startswith(b"query,docid,rating\n")
    models = [relevance.train(file, signals=store.signals, model="logistic") for file in (full, quepid)]
    assert models[0].importances.equals(models[1].importances)
    run = models[0].predict(store.signals)
    assert relevance.evaluate(store.truth, run, metrics=["ndcg@10"])["value"][0] > 0.85
    with pytest.raises(UpwellError, match="no signals to learn from"):
        relevance.train(full)


def test_a_log_that_cannot_be_judged_says_why(ingested):
    log = log_of(("u", "tent", "a b", "c"), ("v", "tent", "a b", "d"))
    with pytest.raises(UpwellError, match="No shown document was clicked"):
        relevance.judge(ingested(log))
    with pytest.raises(UpwellError, match="No search lists the documents"):
        relevance.judge(ingested(log.drop("shown")))

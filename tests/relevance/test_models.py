import json

import lightgbm
import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from upwell import relevance
from upwell.errors import UpwellError
from upwell.relevance.features.groups import STATISTICS, fill_statistics
from upwell.relevance.features.scaling import fit_scaling
from upwell.relevance.metrics import calibration_error
from upwell.relevance.models import classic
from upwell.relevance.models.boosting import forest_of
from upwell.relevance.models.catalogue import LEARNERS, VOTES
from upwell.relevance.models.network import Pass, new_layers
from upwell.relevance.models.scorers import Linear, Vote

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(400, 3)).astype(np.float32)
RELEVANT = FEATURES @ [1, -0.5, 0] + RANDOM.normal(size=400) > 0
STANDARD = (FEATURES - FEATURES.mean(axis=0)) / FEATURES.std(axis=0)


def test_the_default_beats_plain_lightgbm_and_is_calibrated(judged, unseen, model):
    def plain(table):
        return table.drop("query_id", "doc_id", "grade").to_dummies("brand").to_numpy()

    relevant = unseen["grade"].to_numpy() > 0
    peer = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(plain(judged), judged["grade"].to_numpy() > 0)
    probabilities = model.predict(unseen)["probability"].to_numpy()
    assert (
        roc_auc_score(relevant, probabilities) > roc_auc_score(relevant, peer.predict_proba(plain(unseen))[:, 1]) + 0.05
    )
    assert calibration_error(probabilities, relevant) < 0.04
    assert model.calibration["rows"].sum() == len(judged)
    assert (model.importances["signal"][0], model.importances["signal"][-1]) == ("title_score", "price")


@pytest.mark.parametrize("graded", [True, False])
def test_shuffling_rows_and_renaming_ids_changes_nothing(tmp_path, graded):
    table = relevance.simulate(25).with_columns(pl.col("grade").clip(0, 3 if graded else 1))
    other = table.sample(fraction=1, shuffle=True, seed=1).with_columns(pl.col("query_id", "doc_id").hash(3))
    relevance.train(table, output=tmp_path / "one")
    relevance.train(other, output=tmp_path / "other")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


def test_scattered_rows_get_the_same_scores_in_their_own_order(model, judged):
    order = np.random.default_rng(1).permutation(len(judged))
    assert model.predict(judged[order]).equals(model.predict(judged)[order])


def test_reasons_add_up_to_the_score(model, unseen):
    table = model.predict(unseen.head(60), explain=True)
    total = table.select(pl.sum_horizontal("baseline", "^effect_.*$")).to_series()
    assert total.to_numpy() == pytest.approx(table["score"].to_numpy(), abs=1e-5)
    assert table["reasons"].str.contains(r"title_score = [\d.]+ \([+-]").mean() > 0.6


def test_new_categories_and_gaps_are_scored_but_an_absent_signal_is_named(model, unseen):
    odd = unseen.head(20).with_columns(brand=pl.lit("brand new"), sales=None)
    assert model.predict(odd)["probability"].is_between(0, 1, "none").all()
    with pytest.raises(UpwellError, match=r"missing signals.*'sales'"):
        model.predict(unseen.drop("sales"))


@pytest.mark.parametrize("name", [*LEARNERS, *VOTES, "logistic+groups", "knn:3"])
def test_every_model_learns_and_survives_saving(judged, unseen, tmp_path, name):
    trained = relevance.train(judged.head(500), model=name, output=tmp_path / "model")
    scores = relevance.predict(tmp_path / "model", unseen.head(1000))
    assert scores.equals(trained.predict(unseen.head(1000)))
    assert roc_auc_score(unseen["grade"].head(1000) > 0, scores["probability"]) > 0.58


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "newer Upwell"), ({"scorer": {"type": "pickle"}}, "damaged"), ({"format": ""}, "not a")],
)
def test_a_foreign_model_file_is_refused(model, tmp_path, change, message):
    model.save(path := tmp_path / "model")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(UpwellError, match=message):
        relevance.load(path)


def test_scorers_agree_with_the_libraries():
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(FEATURES, RELEVANT), 20)
    stumps = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), random_state=0).fit(FEATURES, RELEVANT)
    bayes = np.diff(GaussianNB().fit(FEATURES, RELEVANT).predict_log_proba(FEATURES))[:, 0]
    linear, radial = (
        SVC(kernel=kernel, gamma="auto").fit(STANDARD, RELEVANT).decision_function(STANDARD)
        for kernel in ("linear", "rbf")
    )
    for scorer, expected, tolerance in [
        (forest_of(booster), booster.predict(FEATURES), 1e-5),
        (classic.naive_bayes(FEATURES, RELEVANT), bayes, 1e-4),
        (classic.linear_svm(FEATURES, RELEVANT, 1), linear, 0.05),
        (classic.radial_svm(FEATURES, RELEVANT, 1), radial, 0.01),
    ]:
        assert scorer.score(FEATURES, None) == pytest.approx(expected, abs=tolerance)
    assert ((classic.adaboost(FEATURES, RELEVANT, 50).score(FEATURES, None) > 0) == stumps.predict(FEATURES)).all()


def test_accuracy_settles_a_drawn_vote():
    voters = tuple(Linear(np.zeros(3), side) for side in (1, 1, -1, -1))
    assert (Vote(voters, (0.6, 0.6, 0.65, 0.6)).score(FEATURES, None) < 0).all()
    assert 0.4 < (Vote(voters, (1, 1, 1, 1)).score(FEATURES, None) > 0).mean() < 0.6


def test_the_networks_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    layers = tuple(layer + random.normal(0, 0.1, layer.shape) for layer in new_layers(3, 5, random))
    inputs, sizes, weights = random.normal(size=(7, 3)), np.array([3, 4]), random.normal(size=7)
    for index, gradient in enumerate(Pass(layers, inputs, sizes).gradients(weights)):
        step = 1e-7 * random.normal(size=gradient.shape)
        moved = (*layers[:index], layers[index] + step, *layers[index + 1 :])
        change = weights @ (Pass(moved, inputs, sizes).scores - Pass(layers, inputs, sizes).scores)
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_group_statistics_match_polars():
    table = pl.DataFrame({"query": np.repeat([0, 1, 2], [1, 6, 9]), "x": np.random.default_rng(0).integers(4, size=16)})
    x, size = pl.col("x"), pl.len()
    gap, spread = x - x.mean(), x.std(ddof=0)
    wanted = [gap, x.mean(), spread, x.min(), x.max(), x.max() - x, x - x.min(), (gap / spread).fill_nan(0)]
    columns = [each.over("query") for each in (*wanted, (x.rank() - 0.5) / size)]
    columns.append((size.over("query", "x") - 1) / size.over("query"))
    found = np.empty((16, len(STATISTICS)))
    fill_statistics(table.select("x").to_numpy(), np.array([0, 1, 7, 16]), STATISTICS, found)
    assert found == pytest.approx(table.select(**dict(zip(STATISTICS, columns, strict=True))).to_numpy(), abs=1e-6)


def test_the_papers_scalings():
    counts, even = np.array([0.0] * 30 + [1] * 10 + [10, 1000]), np.arange(5.0)
    assert fit_scaling(counts, {"log"}).apply(np.array([0, 1, 10])) == pytest.approx([-1, 0, np.log(10)])
    assert fit_scaling(counts[25:], {"log"}).apply(np.array([0])) == [0]
    assert fit_scaling(counts, {"log", "max"}).apply(np.array([10, 1e6])) == pytest.approx([1 / 3, 2])
    assert fit_scaling(even, {"log", "z-score"}).apply(even) == pytest.approx((even - 2) / 2**0.5)

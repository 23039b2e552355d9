"""Each format is scored by a reader written from the engine's rules, which shares no code with the export."""

import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from relevance_probes import around_thresholds

from upwell import relevance
from upwell.errors import UpwellError
from upwell.relevance.exporting.thresholds import for_solr

F = np.float32


def xgboost_scores(text, columns):
    def walk(node):
        if "leaf" in node:
            assert node.keys() == {"nodeid", "leaf"}
            return F(node["leaf"])
        yes, no = node["children"]
        assert node.keys() == {"nodeid", "depth", "split", "split_condition", "yes", "no", "missing", "children"}
        assert (yes["nodeid"], no["nodeid"]) == (node["yes"], node["no"])
        x = columns[node["split"]]
        goes_yes = np.where(np.isnan(x), node["missing"] == node["yes"], x < F(node["split_condition"]))
        return np.where(goes_yes, walk(yes), walk(no))

    return sum(map(walk, json.loads(text)))


def ranklib_scores(text, columns):
    by_position = [np.nan_to_num(column) for column in columns.values()]

    def walk(split):
        if split[0].tag == "output":
            return F(split[0].text)
        feature, threshold, left, right = split
        return np.where(by_position[int(feature.text) - 1] <= F(threshold.text), walk(left), walk(right))

    heading, body = text.split("\n", 1)
    assert heading == "## LambdaMART"
    return sum(F(tree.get("weight")) * walk(tree[0]) for tree in ElementTree.fromstring(body))


def solr_scores(text, columns):
    model = json.loads(text, parse_float=pytest.fail, parse_int=pytest.fail)
    known = {feature["name"]: np.nan_to_num(columns[feature["name"]]) for feature in model["features"]}

    def walk(node):
        if "value" in node:
            return F(node["value"])
        goes_left = known[node["feature"]] <= F(node["threshold"]) + F(1e-6)
        return np.where(goes_left, walk(node["left"]), walk(node["right"]))

    return sum(F(tree["weight"]) * walk(tree["root"]) for tree in model["params"]["trees"])


def uploaded_scores(text, columns):
    model = json.loads(text)["model"]["model"]
    reader = {"model/xgboost+json": xgboost_scores, "model/ranklib": ranklib_scores}[model["type"]]
    return reader(model["definition"], columns)


def feature_columns(model, rows):
    names = [feature.name for feature in model.design.features]
    return {name: rows.to_dummies("brand", separator="=")[name].cast(pl.Float32).to_numpy() for name in names}


@pytest.fixture(scope="module", params=["portable", "tree", "adaboost"])
def trees(request, portable, judged):
    if request.param == "portable":
        return portable
    # Thresholds near zero, below it and far above it each round differently.
    stretched = judged.with_columns(pl.col("title_score") / 100 - 0.08, pl.col("sales") * 1e6)
    return relevance.train(stretched, model=request.param, portable=True)


@pytest.mark.parametrize(
    ("to", "reader"),
    [
        ("xgboost+json", xgboost_scores),
        ("ranklib", ranklib_scores),
        ("solr", solr_scores),
        ("elasticsearch", uploaded_scores),
        ("opensearch", uploaded_scores),
    ],
)
def test_scores_match_at_and_beside_thresholds(trees, unseen, to, reader):
    rows = around_thresholds(trees, unseen)
    scores = reader(relevance.export(trees, to), feature_columns(trees, rows))
    assert scores == pytest.approx(trees.predict(rows)["score"].to_numpy(), rel=5e-6, abs=1e-6)
    assert scores.min() >= 0


@given(st.floats(-1e6, 1e6, width=32))
def test_solr_never_sends_a_larger_value_left(threshold):
    reached = for_solr(np.array([threshold], F))[0] + F(1e-6)
    assert threshold - 2e-7 * max(abs(threshold), 1e-5) <= reached <= threshold


def test_a_portable_model_scores_each_document_alone_and_states_the_cost(portable, unseen):
    alone = unseen.with_columns(query_id="doc_id")
    assert portable.predict(alone)["score"].equals(portable.predict(unseen)["score"])
    errors = dict(portable.validation.select("model", "error").iter_rows())
    assert errors["portable"] > errors["default"]


def test_what_an_engine_cannot_run_is_refused(model, portable, judged):
    with pytest.raises(UpwellError, match="train with --portable"):
        relevance.export(model, "solr")
    with pytest.raises(UpwellError, match="only trees"):
        relevance.train(judged, model="svm", portable=True)
    with pytest.raises(UpwellError, match="does not define 'title_score'"):
        relevance.export(portable, "painless", definitions={"fields": ["sales", "stars", "price"]})

"""What the first release wrote still opens, whole. The files beside this are made-up data, and never change."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from small_logs import demand

import upwell

STORED = Path(__file__).with_name("1")
CHANCES = {
    "portable.json": [0.367751, 0.722572, 0.373631, 0.789532, 0.569025],
    "vote-weighted.json": [0.462754, 0.572592, 0.182376, 0.475695, 0.475695],
}


@pytest.fixture
def workspace(tmp_path):
    return upwell.Workspace(shutil.copytree(STORED / "workspace", tmp_path / "shop"))


def test_its_searches_history_and_compacted_days_are_all_there(workspace):
    status = workspace.status().select("searches", "rows", "rejected_rows", "aside_forgotten", "history_keys")
    assert status.row(0) == (385, 387, 1, 1, 2)
    assert workspace.novel().select("query", "searches", "users").rows() == [("quinoa", 3, 3), ("kombucha", 28, 28)]
    assert workspace.topics().select("topic_id", "label").rows() == [("a65a1e7bfea2911e", "kombucha")]
    assert workspace.gaps()["zero_results"].to_list() == [1]
    assert workspace.check_history(pl.DataFrame({"query": ["Green Tea", "coffee"]}))["seen"].to_list() == [True, False]


def test_it_goes_on_from_where_it_was(workspace):
    assert workspace.ingest(STORED / "searches.csv")["rows"].to_list() == [0]
    assert workspace.watch(once=True).is_empty()
    again = demand("kombucha", [14], first_day=69)  # five of these users are known
    workspace.ingest(again, demand("zyzzyva", [1], first_day=69).with_columns(user=pl.lit("ann")))
    workspace.ingest(demand("creme fraiche", [1], first_day=69))
    assert workspace.novel().select("query", "searches", "users").rows() == [("quinoa", 3, 3), ("kombucha", 42, 37)]


@pytest.mark.parametrize("name", CHANCES)
def test_its_models_predict_as_they_did(name):
    predicted = upwell.relevance.load(STORED / name).predict(STORED / "candidates.csv")
    assert predicted["probability"].to_list() == pytest.approx(CHANCES[name], abs=1e-6)


def test_a_model_from_a_newer_version_is_refused(command, tmp_path):
    newer = json.loads((STORED / "vote-weighted.json").read_text()) | {"version": 99}
    (model := tmp_path / "model.json").write_text(json.dumps(newer))
    done = command("relevance", "predict", model, STORED / "candidates.csv")
    assert done.status == 2 and "newer" in done.err

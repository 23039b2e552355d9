import json

import pytest


def test_from_judgements_to_a_run_and_an_export(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def relevance(line):
        done = command("relevance", *line.split())
        assert done.status == 0, done.err
        return done

    relevance("simulate --queries 30 -o judged.csv")
    assert "title_score" in relevance("describe judged.csv").out
    compared = relevance("compare judged.csv --models tree,svm --folds 2 --json").rows
    assert {"model", "error", "auc", "ndcg@10"} <= compared[0].keys()
    assert "Without --portable" in relevance("train judged.csv -o model --portable").err
    assert sum(row["importance"] for row in relevance("importances model --json").rows) == pytest.approx(1)
    rows = relevance("predict model judged.csv --explain --run run.txt --json").rows
    assert list(rows[0])[:6] == ["query_id", "doc_id", "score", "probability", "relevant", "reasons"]
    relevance("predict model judged.csv -o scores.csv")
    measures = relevance("evaluate judged.csv run.txt --json").rows
    assert [row["metric"] for row in measures] == ["map", "mrr", "ndcg@10"]
    assert measures == relevance("evaluate judged.csv scores.csv --json").rows
    assert json.loads(relevance("export model --to painless").out)["lang"] == "painless"


@pytest.mark.parametrize("kind", ["csv", "ndjson", "parquet"])
def test_a_column_named_like_a_pattern_is_a_column(command, judged, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    names = {"doc_id": "^doc$", "title_score": "^a$", "sales": "*", "brand": "^($", "grade": "^grade$"}
    table = judged.with_columns(**{"^part$": judged["query_id"].str.len_chars() % 2}).rename(names)
    file = f"judged.{kind}"
    getattr(table, f"write_{kind}")(file)
    for line in (
        f"describe {file} {file} --report page.html",
        f"describe {file} --correlations",
        f"compare {file} --models tree --fold-column ^part$ --categorical ^($",
        f"train {file} -o model --model tree --portable --ignore ^part$",
        f"predict model {file} --explain -o scores.csv",
        f"evaluate {file} scores.csv",
        "export model --to painless --score-signal ^a$",
    ):
        done = command("relevance", *line.split())
        assert done.status == 0, done.err
    signals = {row["signal"] for row in command("relevance", "importances", "model", "--json").rows}
    assert signals == {"(^a$)", "(*)", "(^($)", "stars", "price", "in_stock"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train judged.csv -o judged.csv", "judged.csv"),
        ("train judged.csv -o model --model knn:0", "whole number above 0"),
        ("train judged.csv -o model --model xgb", "choose from"),
        ("train absent.csv -o model", "absent.csv"),
        ("predict judged.csv judged.csv", "not a relevance model"),
        ("compare judged.csv --sweep --agreement", "only one of"),
        ("evaluate judged.csv judged.csv -m ndcg@0", "whole number"),
        ("judge -w nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(command, judged, tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    judged.write_csv("judged.csv")
    done = command("relevance", *line.split())
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert [path.read_text() for path in tmp_path.iterdir()] == [judged.write_csv()]

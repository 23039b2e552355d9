"""Judging, collecting and reranking on a real OpenSearch, with no plugin."""

import json

import numpy as np
import polars as pl
import pytest
from relevance_probes import around_thresholds

from upwell import relevance
from upwell.engines.definitions import filled
from upwell.errors import UpwellError
from upwell.simulation.shop import DEFINITIONS, simulate_shop

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def store():
    return simulate_shop()


@pytest.fixture(scope="module")
def products(indexed, store):
    return indexed(store.catalogue, id="keyword", kind="keyword")


def run_of(client, template, queries):
    rows = []
    for query in queries:
        body = json.loads(template.replace("{{query}}", json.dumps(query)[1:-1]))
        hits = client.call("POST", "_search", body)["hits"]
        rows += [(query, hit["_id"], hit["_score"]) for hit in hits["hits"]]
    return pl.DataFrame(rows, ["query", "doc_id", "score"], orient="row")


def assert_scores_match(run, model, client, definitions):
    signals = relevance.collect(run.drop("score"), engine=client.url, definitions=definitions)
    assert run["score"].to_numpy() == pytest.approx(model.predict(signals)["score"].to_numpy(), rel=1e-6)


def test_many_text_scores_reach_the_script_exactly(store, products):
    boosted = {
        f"both_{boost}": {"multi_match": {"query": "{{query}}", "fields": [f"title^{boost}", "description"]}}
        for boost in (0.5, 1, 2)
    }
    definitions = DEFINITIONS | {"phrases": ["title"], "queries": boosted}
    training = relevance.collect(store.truth.head(3000), engine=products.url, definitions=definitions)
    model = relevance.train(training, portable=True)
    template = relevance.export(model, "painless", definitions=definitions)
    assert len(json.loads(template)["rescore"]["query"]["rescore_query"]["bool"]["must"]) > 1
    queries = ["red tent", "small desk cover", 'a "lamp" \\ }}, {{query}}']
    run = run_of(products, json.dumps(json.loads(template) | {"size": 60}), queries)
    assert set(run["query"]) == set(queries)
    assert_scores_match(run, model, products, definitions)


def test_painless_matches_at_and_beside_thresholds(indexed):
    model = relevance.train(relevance.simulate(120), portable=True)
    rows = around_thresholds(model, relevance.simulate(40, seed=1))
    client = indexed(rows.select("doc_id", *model.signals), brand="keyword", in_stock="float", sales="double")
    script = json.loads(relevance.export(model, "painless"))
    query = {"script_score": {"query": {"match_all": {}}, "script": script}}
    hits = client.call("POST", "_search", {"query": query, "size": len(rows)})["hits"]["hits"]
    expected = dict(model.predict(rows).select("doc_id", "score").iter_rows())
    assert {hit["_id"]: hit["_score"] for hit in hits} == pytest.approx(expected, rel=1e-6)


def test_every_kind_of_field_reads_alike_in_python_and_painless(indexed):
    random = np.random.default_rng(0)
    a, b, c, d, e = random.integers(2, size=(5, 300))
    table = pl.DataFrame(
        {
            "sku": [f"s{number}" for number in range(300)],
            "title": ["tent"] * 300,
            "added": np.where(a, "2026-03-01", "2020-01-01"),
            "size": np.where(b, "10", "2"),
            "tags": [["z", "{{query}}{{#x}}"] if tagged else [] for tagged in c],
            "seller_id": 7 + d,
            "offer": np.where(e, "Yes", "no"),
        }
    )
    client = indexed(table, added="date", **dict.fromkeys(["sku", "size", "tags", "offer"], "keyword"))
    definitions = {"id": "sku", "text": ["title"], "fields": table.columns[2:]}
    ratings = table.select(query=pl.format("tent {}", pl.int_range(300) % 20), docid="sku", rating=a + b + c + d + e)
    model = relevance.train(relevance.collect(ratings, engine=client.url, definitions=definitions), portable=True)
    assert model.importances["importance"][4] > 0.05
    template = relevance.export(model, "painless", definitions=definitions).replace("{", '{"size":100,', 1)
    assert_scores_match(run_of(client, template, ["tent"]), model, client, definitions)


def test_collected_signals_are_those_of_a_plain_search_and_of_the_feature_set(store, products):
    ratings = store.truth.filter(pl.col("query").is_in(["red tent", "blue rug"]))
    collected = relevance.collect(ratings, engine=products.url, definitions=DEFINITIONS)
    assert collected.select("query", "doc_id", "label").rows() == ratings.rows()
    fields = store.signals.join(ratings, ["query", "doc_id"], how="semi").select(DEFINITIONS["fields"])
    assert collected.select(fields.columns).equals(fields.cast({pl.Float64: pl.Float32}))
    model = relevance.train(collected, model="tree", portable=True)
    features = json.loads(relevance.export(model, "featureset", definitions=DEFINITIONS))["featureset"]["features"]
    rows = collected.filter(query="red tent").to_dummies("kind", separator="=").cast({pl.Boolean: int}).fill_null(0)
    for feature in features:
        hits = products.call("POST", "_search", {"query": filled(feature["template"], "red tent"), "size": 800})
        scores = {hit["_id"]: hit["_score"] for hit in hits["hits"]["hits"]}
        assert [scores.get(name, 0) for name in rows["doc_id"]] == pytest.approx(rows[feature["name"]].to_list())


def test_absent_documents_are_counted_and_judges_averaged(products, notes):
    book = pl.DataFrame({"query": "tent", "docid": ["p0001", "gone"], "Ann": [1, 0], "Bo": [2, 0]})
    assert relevance.collect(book, engine=products.url, definitions=DEFINITIONS)["label"].to_list() == [1.5]
    assert "1 of the 2 pairs, such as 'gone'" in notes.text


@pytest.mark.parametrize(
    ("definitions", "ratings", "message"),
    [
        ({"text": ["titel"]}, {}, "no field 'titel'"),
        ({"fields": ["title"]}, {}, "list it under text"),
        ({"queries": {"odd": {"mtach": {}}}}, {}, "mtach"),
        ({"text": ["price"]}, {}, "refused a search"),
        ({"text": ["title"]}, {"docid": "gone"}, "if a field holds the ids"),
        ({"text": ["title"], "id": "kind"}, {"docid": "product"}, "several documents"),
        ({"text": ["title"]}, {"query": None, "qid": 7}, "not their words"),
    ],
)
def test_a_mistake_is_named(products, definitions, ratings, message):
    row = {name: [value] for name, value in ({"query": "tent", "docid": "p0001"} | ratings).items() if value}
    with pytest.raises(UpwellError, match=message):
        relevance.collect(pl.DataFrame(row), engine=products.url, definitions=definitions)

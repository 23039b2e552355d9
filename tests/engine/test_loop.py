"""From a rising topic that the engine fails to a ranking that it runs, on a real OpenSearch."""

import json

import polars as pl
import pytest
from small_logs import demand, grocery

from upwell import relevance
from upwell.engines.definitions import filled
from upwell.simulation.shop import DEFINITIONS, simulate_shop

pytestmark = pytest.mark.engine

SITE_SEARCH = {"query": {"multi_match": {"query": "{{query}}", "fields": ["title", "description"]}}}


def test_a_planted_gap_is_found_and_clicks_mend_the_ranking(indexed, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop = simulate_shop()
    engine = indexed(shop.catalogue, id="keyword", kind="keyword")
    held_out = shop.truth["query"].unique().sort().sample(40, seed=0).to_list()
    brand = shop.catalogue["title"][0].split()[0]
    # The shop's log ends on day 83. It sells that brand, has no kombucha, and for "sticker" has only accessories.
    rising = [demand(query, [10, 20, 30], first_day=80) for query in ("kombucha", brand, "sticker")]
    # Nothing in the log gives the gap away.
    rising = [searches.with_columns(clicks=pl.lit(["p0001"])) for searches in rising]
    log = pl.concat([shop.log.filter(~pl.col("query").is_in(held_out)), *rising], how="diagonal")
    log.write_ndjson("log.jsonl")
    for name, content in {"signals.json": DEFINITIONS, "site.json": SITE_SEARCH}.items():
        (tmp_path / name).write_text(json.dumps(content))
    asking = f"gaps -w shop --engine {engine.url} --template site.json --rate 500 --json"

    def run(line):
        done = command(*line.split())
        assert done.status == 0, done.err
        return done

    run("ingest log.jsonl -w shop")
    gaps = {row["label"]: row for row in run(asking).rows}
    assert next(iter(gaps)) == "kombucha" and gaps["kombucha"]["engine_hits"] == 0
    assert gaps[brand]["unanswered"] == 0 and brand in gaps[brand]["top_titles"][0]

    run("relevance judge -w shop --quepid ratings.csv")
    run(f"relevance collect ratings.csv --engine {engine.url} --definitions signals.json -o training.csv")
    run("relevance train training.csv --portable -o model.json")
    run("relevance export model.json --to painless --definitions signals.json -o search.json")
    chances = {
        row["label"]: row["none_relevant"]
        for row in run(f"{asking} --relevance model.json --definitions signals.json").rows
    }
    assert chances["kombucha"] == 1 and chances["sticker"] > chances[brand]

    def results(body):
        hits = [
            (query, hit["_id"], hit["_score"])
            for query in held_out
            for hit in engine.call("POST", "_search", filled(body, query))["hits"]["hits"]
        ]
        return pl.DataFrame(hits, ["query", "doc_id", "score"], orient="row")

    exported = json.loads((tmp_path / "search.json").read_text())
    before, after = results({"query": exported["query"]}), results(exported)
    plain, learned = relevance.evaluate(shop.truth, before, after, metrics=["ndcg@10"]).rows(named=True)
    print(f"NDCG@10 rose from {plain['value']:.3f} to {learned['value']:.3f}")
    assert learned["value"] > plain["value"] + 0.1 and plain["p_value"] < 0.001
    signals = relevance.collect(after.drop("score"), engine=engine.url, definitions=DEFINITIONS)
    assert after["score"].to_numpy() == pytest.approx(
        relevance.predict("model.json", signals)["score"].to_numpy(), rel=1e-6
    )


@pytest.mark.parametrize("form", ["opensearch", "settings"])
def test_the_engine_loads_the_synonyms_and_finds_the_variants(indexed, ingested, tmp_path, form):
    known = {"dish washer": "Dishwasher,=>", "cauliflower": "caulliflower", "x-men 4.5": "xmen 4.5"}
    planted = [
        log for usual, variant in known.items() for log in (demand(usual, [9] * 30), demand(variant, [2, 2], 25))
    ]
    rules = ingested(grocery(30), *planted).export_synonyms(file := tmp_path / "rules", to=form)
    assert len(rules) == len(known)
    lines = {"type": "synonym_graph", "synonyms": file.read_text().splitlines()}
    analysis = (
        json.loads(file.read_text())["analysis"] if form == "settings" else {"filter": {"upwell_synonyms": lines}}
    )
    analysis["analyzer"] = {
        "default_search": {"tokenizer": "standard", "filter": ["lowercase", "upwell_synonyms"]},
        "default": {"type": "standard"},
    }
    engine = indexed(pl.DataFrame({"title": list(known)}), {"analysis": analysis})
    for usual, variant in known.items():
        search = {"query": {"match": {"title": {"query": variant, "operator": "and"}}}}
        assert [hit["_id"] for hit in engine.call("POST", "_search", search)["hits"]["hits"]] == [usual]

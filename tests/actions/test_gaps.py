import json
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from small_logs import demand, grocery

import upwell
from upwell.actions.catalog import Catalog
from upwell.actions.synonyms import synonym_rules

RISING = {"kombucha": [10, 20, 30], "matcha latte": [20, 40, 60], "yuzu": [2, 3, 3]}


def rising_log():
    return pl.concat([grocery(30), *(demand(query, daily, first_day=27) for query, daily in RISING.items())])


def failing(log):
    """Every search for kombucha and yuzu fails, and a tenth of the rest."""
    tenth = log.select(pl.int_range(pl.len()).over("query") % 10 == 0).to_series()
    return tenth | log["query"].is_in(["kombucha", "yuzu"])


def with_results(log):
    return log.with_columns(results=(~failing(log)).cast(pl.Int64) * 12)


def with_clicks(log):
    return log.with_columns(sku=pl.when(~failing(log)).then("sku-" + pl.col("query")))


def with_rewordings(log):
    again = log.filter(failing(log)).with_columns(pl.col("time") + pl.duration(seconds=20), query=pl.lit("milk"))
    return pl.concat([log, again])


@pytest.mark.parametrize(
    ("showing", "column"), [(with_results, "zero_results"), (with_clicks, "no_click"), (with_rewordings, "reworded")]
)
def test_failing_demand_ranks_above_larger_demand_that_is_answered(ingested, showing, column):
    workspace = ingested(showing(rising_log()))
    gaps = {row["label"]: row for row in workspace.gaps().iter_rows(named=True)}
    assert list(gaps)[:2] == ["kombucha", "yuzu"]
    assert gaps["kombucha"][column] > 0.98 and gaps["yuzu"][column] == 1
    assert gaps["matcha latte"]["unanswered"] < 0.1 * gaps["matcha latte"]["forecast_7d"]
    row, usual = gaps["kombucha"], gaps["kombucha"]["usual_rate"]
    assert usual == pytest.approx(0.1, abs=0.04)
    assert row["failure_rate"] == pytest.approx((60 * row[column] + 10 * usual) / 70, abs=1e-3)
    assert row["unanswered"] == pytest.approx(row["forecast_7d"] * (row["failure_rate"] - usual), abs=0.15)
    assert gaps["yuzu"]["failure_rate"] < 0.55


def test_a_click_outweighs_an_empty_hit_list_and_a_missing_one_is_unknown(ingested):
    log = rising_log()
    shown = [None if query == "yuzu" else [] if query in RISING else ["a"] for query in log["query"]]
    clicks = [["a"] if query == "matcha latte" else None for query in log["query"]]
    gaps = ingested(log.with_columns(shown=pl.Series(shown), clicks=pl.Series(clicks))).gaps()
    assert dict(gaps["label", "zero_results"].rows()) == {"kombucha": 1, "matcha latte": 0, "yuzu": None}


@pytest.mark.parametrize("log", [rising_log().with_columns(sku=pl.lit("a")), rising_log().drop("user")])
def test_a_log_that_cannot_show_failure_says_so(command, ingested, tmp_path, log):
    ingested(log)
    done = command("gaps", "-w", tmp_path / "workspace0", "--json")
    assert "cannot show" in done.err and {row["unanswered"] for row in done.rows} == {None}


def test_a_catalog_names_products_and_flags_topics_without_any(command, ingested, tmp_path):
    ingested(with_clicks(rising_log()))
    (catalog := tmp_path / "catalog.csv").write_text(
        "SKU;Product Name;Availability\nsku-matcha latte;Green Tea Powder;in stock\n"
        "007;Fresh Yuzus (Japan);out of stock\n008;Yuzu juice;0\n009;Kombu;5\n"
    )
    for name in ("gaps", "topics"):
        rows = command(name, "-w", tmp_path / "workspace0", "--catalog", catalog, "--json").rows
        assert {row["label"]: (row["products"], row["catalog"]) for row in rows} == {
            "matcha latte": (["Green Tea Powder"], "in stock"),
            "yuzu": ([], "out of stock"),
            "kombucha": ([], "no matching product"),
        }
    alerts = command("watch", "-w", tmp_path / "workspace0", "--once", "--catalog", catalog).out
    assert "Most clicked: Green Tea Powder" in alerts and "no matching product" in alerts
    catalog.write_text("id,title\n1,Kombucha\n")
    rows = command("topics", "-w", tmp_path / "workspace0", "--catalog", catalog, "--json").rows
    assert {row["label"]: row["catalog"] for row in rows}["kombucha"] == "listed"


def test_a_model_gives_the_chance_that_no_top_result_is_relevant(ingested):
    random = np.random.default_rng(0)
    match = random.random(1200)
    judged = {"query": np.arange(1200) // 10, "doc": np.arange(1200), "match": match, "label": (match > 0.6) * 1}
    model = upwell.relevance.train(pl.DataFrame(judged), model="logistic")
    candidates = pl.DataFrame(
        {"query": ["Kombucha"] * 2 + ["matcha latte"] * 2, "doc": list("abcd"), "match": [0.1, 0.55, 0.9, 0.2]}
    )
    gaps = ingested(rising_log()).gaps(relevance=model, candidates=candidates)
    chances = model.predict(candidates)["probability"]
    assert gaps["label"][0] == "kombucha" and gaps["unanswered"][0] > 0.5 * gaps["forecast_7d"][0]
    assert gaps["none_relevant"][0] == pytest.approx((1 - chances[0]) * (1 - chances[1]), abs=1e-4)
    assert gaps.filter(label="yuzu")["unanswered"][0] is None


def test_solr_is_only_searched_slowly_and_a_query_stays_a_string(command, ingested, tmp_path, receiver):
    hostile = 'kombucha" }, "delete": {"x'
    ingested(pl.concat([grocery(30), demand(hostile, [10, 20, 30], first_day=27)]))
    (template := tmp_path / "query.json").write_text('{"query": {"edismax": {"query": "{{ query }}", "qf": "name"}}}')

    def answer(post):
        found = [] if "kombucha" in post.json["query"]["edismax"]["query"] else [{"id": "1", "name": ["Milk"]}]
        return {"response": {"numFound": len(found), "docs": found}}

    receiver.answer, url = answer, f"http://127.0.0.1:{receiver.server_port}/solr/shop"
    options = ("gaps", "-w", tmp_path / "workspace0", "--template", template, "--json", "--keep", "all")
    [row] = command(*options, "--engine", url, "--rate", 50).rows
    assert (row["engine_hits"], row["usual_rate"], row["unanswered"]) == (0, 0, row["forecast_7d"])
    assert receiver.posts[0].json == {"query": {"edismax": {"query": hostile, "qf": "name"}}}
    assert {post.path.partition("?")[0] for post in receiver.posts} == {"/solr/shop/select"}
    assert sum(b.time - a.time for a, b in pairwise(receiver.posts)) >= 0.8 * (len(receiver.posts) - 1) / 50
    asked = len(receiver.posts)
    for writes in (f"{url}/update", f"http://127.0.0.1:{receiver.server_port}/shop/_doc"):
        assert command(*options, "--engine", writes).status == 2
    template.write_text(json.dumps({"query": "*:*"}))
    assert "{{query}}" in command(*options, "--engine", url).err and len(receiver.posts) == asked


def test_variants_become_synonym_rules_with_their_evidence(command, ingested, tmp_path):
    known = [demand("dish washer", [9] * 30), demand("cauliflower", [9] * 30)]
    variants = [demand("Dishwasher,=>", [2, 2], first_day=25), demand("caulliflower", [1, 2], first_day=25)]
    ingested(grocery(30), *known, *variants, demand("cauliflowr", [1], first_day=25))
    assert command("export", "synonyms", "-w", tmp_path / "workspace0", "-o", tmp_path / "rules.txt").status == 0
    assert [line for line in (tmp_path / "rules.txt").read_text().splitlines() if line][1:] == [
        "# joined or split words: 4 searches by 4 users",
        "dishwasher => dishwasher, dish washer",
        "# typo: 3 searches by 3 users",
        "caulliflower => caulliflower, cauliflower",
    ]


def test_a_synonym_keeps_the_signs_that_make_a_word():
    variants = pl.DataFrame({"label": ["C++ boks", "c# primr"], "stands_for": ["c++ books", "c# primer"]})
    variants = variants.with_columns(reason=pl.lit("typo"), searches=3, users=3, topic_id=pl.lit("0"))
    assert synonym_rules(variants)["stands_for"].to_list() == ["c++ books", "c# primer"]


def test_stock_is_read_as_shops_write_it_or_else_is_unknown(notes):
    written = {
        True: ["5", "10+", "3 in stock", "In Stock", "https://schema.org/InStock", "TRUE", "yes", "ja", "low stock"],
        False: ["0", "-1", "0 in stock", "not in stock", "Out of stock", "out_of_stock", "nein", "Not available"],
        None: ["", "N/A", "ask us"],
    }
    cells = [cell for some in written.values() for cell in some]
    catalog = Catalog.read(pl.DataFrame({"id": range(len(cells)), "title": cells, "stock": cells}))
    assert dict(catalog.products["title", "in_stock"].rows()) == {c: is_in for is_in in written for c in written[is_in]}
    assert "ask us" in notes.text and "N/A" not in notes.text


def test_a_catalog_may_have_headings_like_patterns():
    table = pl.DataFrame({"^id$": [1], "^title$": ["Yuzu"], "^stock$": ["yes"]})
    assert Catalog.read(table).products.rows() == [("1", "Yuzu", True)]


def test_an_engine_is_not_asked_for_masks_and_may_refuse_a_query(ingested, receiver, notes):
    planted = {"kombucha (": 60, "yuzu": 20, "jo@example.com": 10}
    workspace = ingested(grocery(30), *(demand(query, [size] * 3, first_day=27) for query, size in planted.items()))
    receiver.answer, receiver.replies = lambda post: {"hits": {"total": 0, "hits": []}}, [(400, {})]
    asked = {"engine": f"http://127.0.0.1:{receiver.server_port}/shop", "template": {"q": "{{query}}"}, "rate": 1000}
    hits = dict(workspace.gaps(**asked)["label", "engine_hits"].rows())
    assert hits.pop(receiver.posts[0].json["q"]) is None and set(hits.values()) == {0, None} and "refused" in notes.text
    assert not any("[" in post.json["q"] for post in receiver.posts)
    receiver.replies = [(400, {})] * 100
    with pytest.raises(upwell.UpwellError, match="400"):
        workspace.gaps(**asked)

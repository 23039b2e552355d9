import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upwell
from upwell.grouping import gathering
from upwell.text.keys import fingerprints

NEEDS = [
    ["gears of war 3", "Gears of War 3", "gears of war 3 xbox", "gears of wra 3"],
    ["star wars", "starwars"],
    ["modern warfare 3", "mw3"],
    ["iphone 14", "iphone14"],
    ["iphone 15", "iphone 15 case"],
    ["galaxy s24"],
    ["galaxy a23"],
    ["flu symptoms", "symptoms of the flu"],
    ["北京暴雨", "北京大暴雨"],
    ["red shoes"],
    ["red wine"],
    ["wine glasses"],
    ["ipad"],
    ["ipod"],
]
QUERIES = [query for need in NEEDS for query in need]


def groups(table):
    return sorted(sorted(group) for group in table.group_by("topic_id").agg("query")["query"].to_list())


def test_each_need_is_one_topic():
    assert groups(upwell.cluster(QUERIES)) == sorted(map(sorted, NEEDS))


@pytest.mark.parametrize("method", ["default", "jaccard"])
def test_rows_keep_their_order_and_their_order_changes_nothing(method):
    forward, backward = (upwell.cluster(queries, method=method) for queries in (QUERIES, QUERIES[::-1]))
    assert forward["query"].to_list() == QUERIES
    assert forward.equals(backward.reverse())


@settings(max_examples=25)
@given(st.lists(st.none() | st.text("abe1 .北!", max_size=9), max_size=8), st.sampled_from(["default", "jaccard"]))
def test_ids_and_labels_come_from_members(queries, method):
    table = upwell.cluster(queries, method=method)
    assert table.columns == ["query", "topic_id", "label"]
    assert table["query"].to_list() == queries
    for topic in table.fill_null("").partition_by("topic_id"):
        assert topic["topic_id"][0] == f"{fingerprints(topic['query'], 'english').min():016x}"
        assert topic["label"].n_unique() == 1
        assert topic["label"][0] in topic["query"]


def test_the_label_is_the_usual_well_spelt_phrase():
    typed = ["coffee grinder", "coffee. grinder", "coffe grinder", "cofee grinder", "steel coffee grinder sale"]
    assert set(upwell.cluster(typed)["label"]) == {"coffee grinder"}
    assert set(upwell.cluster([*typed, *["Coffee Grinders"] * 3])["label"]) == {"Coffee Grinders"}


def test_queries_that_many_rows_repeat_hold_their_own_topics():
    others = made_up_words(300, np.random.default_rng(3))
    city, asylum = ["batman arkham city", "arkham city"], ["batman arkham asylum", "arkham asylum guide"]
    assert sorted(city + asylum) in groups(upwell.cluster(city + asylum + others))
    found = groups(upwell.cluster([*city, city[0], asylum[0]] * 5 + asylum[1:] + others).unique())
    assert sorted(city) in found
    assert sorted(asylum) in found


def test_working_in_parts_changes_nothing(monkeypatch):
    whole = upwell.cluster(QUERIES)
    monkeypatch.setattr(gathering, "_ASKING_AT_ONCE", 3)
    assert upwell.cluster(QUERIES).equals(whole)


def test_repeating_a_whole_list_changes_nothing():
    assert groups(upwell.cluster(QUERIES * 6).unique()) == groups(upwell.cluster(QUERIES))


def made_up_words(count, rng):
    return ["".join(letters) for letters in rng.choice(list("bcdfghklmnprstvz"), (count, 9))]


def test_planted_needs_are_found_among_unrelated_queries():
    rng = np.random.default_rng(0)
    words = made_up_words(3000, rng)
    planted = [" ".join(rng.choice(words[need * 5 :][:5], 3, replace=False)) for need in range(20) for _ in range(8)]
    found = upwell.cluster(planted + [" ".join(three) for three in rng.choice(words, (3000, 3))])
    needs = found.head(len(planted)).with_columns(need=np.arange(len(planted)) // 8)
    assert needs.group_by("topic_id").agg(pl.col("need").n_unique())["need"].max() == 1
    assert needs["topic_id"].n_unique() <= 24


def test_a_word_in_every_query_joins_nothing():
    queries = [f"cheap {word}" for word in made_up_words(400, np.random.default_rng(1))]
    assert upwell.cluster(queries)["topic_id"].n_unique() == len(queries)


@pytest.mark.parametrize("neighbour", ["other", "very"])
def test_a_word_that_many_share_gathers_no_large_topic(neighbour):
    words = made_up_words(20_200, np.random.default_rng(4))
    common = [neighbour, *words[:149]]
    background = [f"{common[at % 150]} {word}" for at, word in enumerate(words[200:] * 2)]
    sharing = [f"every {word}" for word in common[1:]]
    found = upwell.cluster(sharing + background + [neighbour] * 200)
    assert found.head(len(sharing))["topic_id"].value_counts()["count"].max() <= 30


def test_shared_boilerplate_makes_no_giant_topic(monkeypatch):
    monkeypatch.setattr(gathering, "_LARGE_GROUP", 10)
    words = made_up_words(9000, np.random.default_rng(2))
    queries = ["ask us"] + [f"ask us {' '.join(words[at : at + 4])}" for at in range(0, 1200, 4)] + words[1200:]
    assert upwell.cluster(queries)["topic_id"].value_counts()["count"].max() <= 10


def test_the_papers_method_finds_the_papers_clusters():
    execution = ["coverage of saddam execution", "videotape of saddam hussein execution", "saddam hussein execution"]
    game = ["need for speed carbon nikki", "free download of need for speed carbon", "need for speed carbon"]
    table = upwell.cluster([*execution, *game, "pruning roses"], method="jaccard", language="porter")
    assert groups(table) == sorted([sorted(execution), sorted(game), ["pruning roses"]])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id,Search Term\n1,rocksmith\n2,rock smith\n3,007\n", []),
        ("id,text\n1,rocksmith\n2,rock smith\n3,007\n", ["--query-column", "text"]),
        ("rocksmith\nrock smith\n007\n", []),
    ],
)
def test_the_command_reads_tables_and_bare_lines(content, options, command, tmp_path):
    (tmp_path / "list.csv").write_text(content)
    rows = command("cluster", tmp_path / "list.csv", "--json", *options).rows
    assert groups(pl.DataFrame(rows)) == [["007"], ["rock smith", "rocksmith"]]
    assert "3 rows in 2 topics" in command("cluster", tmp_path / "list.csv", *options).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--query-column"),
        (["--method", "kmeans"], "default, jaccard"),
        (["--method", "jaccard", "--semantic"], "leave out"),
        (["--language", "klingon"], "klingon"),
    ],
)
def test_mistakes_get_one_message(options, message, command, tmp_path):
    (tmp_path / "list.csv").write_text("a,b\n1,2\n")
    finished = command("cluster", tmp_path / "list.csv", *options)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err

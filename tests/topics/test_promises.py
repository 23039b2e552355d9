"""No peeking; the same searches give the same answer; and nothing rare is shared."""

import re
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from small_logs import at, demand, grocery, log_of

import upwell
from upwell.pipeline import view
from upwell.topics.labels import UNLABELLED


def everything(workspace, **options):
    return workspace.topics(kind="all", **options)


@pytest.mark.parametrize("day", [30, 33.4])
def test_a_result_as_of_a_time_is_that_of_the_log_cut_there(ingested, shop, day):
    whole, cut = ingested(shop.log), shop.log.filter(pl.col("time") < at(day))
    whole.topics()
    expected = everything(ingested(cut), as_of=at(day))
    assert len(expected) > 10
    assert_frame_equal(everything(whole, as_of=at(day)), expected)
    assert_frame_equal(upwell.scan(shop.log, as_of=at(day), kind="all"), expected)


def test_splitting_shuffling_and_late_data_change_nothing(ingested, shop, monkeypatch):
    at_once = ingested(shop.log)
    expected = everything(at_once)
    monkeypatch.setattr(view, "_SPAN_ROWS", 1500)
    shuffled = shop.log.sample(fraction=1, shuffle=True, seed=0)
    late, on_time = shuffled[:200].filter(pl.col("time") > at(25)), shuffled
    on_time = on_time.join(late, on=on_time.columns, how="anti")
    workspace = ingested(on_time.filter(pl.col("time") < at(20.5)))
    for start, end in ((20.5, 28), (28, 35.2), (35.2, 99)):
        workspace.topics()
        workspace.ingest(on_time.filter(pl.col("time").is_between(at(start), at(end), closed="left")))
    workspace.topics()
    workspace.ingest(late)
    assert_frame_equal(everything(workspace), expected)
    assert_frame_equal(workspace.novel(), at_once.novel())
    assert_frame_equal(workspace.series(all=True), at_once.series(all=True))


def test_derived_state_can_be_deleted_and_damage_to_it_is_named(ingested, shop, tmp_path):
    workspace, derived = ingested(shop.log), tmp_path / "workspace0" / "derived"
    expected = workspace.topics()
    shutil.rmtree(derived)
    assert_frame_equal(workspace.topics(), expected)
    next(derived.rglob("totals.parquet")).write_bytes(b"nonsense")
    with pytest.raises(upwell.UpwellError, match=r"totals\.parquet is damaged"):
        workspace.topics(kind="new")


def test_an_id_keeps_resolving_after_late_data_gives_the_topic_an_earlier_key(ingested):
    workspace = ingested(grocery(30), demand("ginger kombucha", [5, 8], first_day=28))
    (first_id,) = workspace.topics()["topic_id"]
    workspace.ingest(demand("kombucha ginger", [2], first_day=26))
    (later_id,) = workspace.topics()["topic_id"]
    members = workspace.topic(first_id)
    assert later_id != first_id
    assert members.select("topic_id", "query", "searches").rows() == [
        (later_id, "ginger kombucha", 13),
        (later_id, "kombucha ginger", 2),
    ]
    assert "same words" in members["reason"]


def test_only_what_two_users_typed_is_shown(ingested):
    private = [(at(29, 10 * n), "a", "ginger kombucha zelda") for n in range(5)]
    mails = [(at(29, 50), user, "refund jo@example.com") for user in "bcd"]
    workspace = ingested(grocery(30), demand("ginger kombucha", [5, 8], 28), log_of(private + mails))
    topics = everything(workspace)
    shown = topics.write_json() + workspace.topic("ginger kombucha").write_json()
    assert "zelda" not in shown
    assert "example" not in shown
    assert "refund [email]" in topics["label"]
    assert "example" not in everything(workspace, show_rare=True).write_json()
    assert "zelda" in workspace.novel().write_json()


def test_a_topic_of_one_off_queries_is_labelled_by_the_words_they_share(ingested, tmp_path):
    typed = ["does zorblat serum work for alice", "zorblat serum rash bob", "carol asks", "dave asks not"]
    workspace = ingested(grocery(30), log_of([(at(29, 60 * n), f"u{n}", query) for n, query in enumerate(typed)]))
    merges = [typed[:2], [typed[2], "tofu"], [typed[3], "quinoa"]]
    workspace.ingest(log_of([(at(29, 500), "x", "tofu"), (at(29, 600), "y", "quinoa")]))
    (tmp_path / "workspace0" / "upwell.toml").write_text(f"[topics]\nmerge = {merges}\n")
    topics = workspace.topics()
    assert sorted(topics["label"]) == [UNLABELLED, UNLABELLED, "zorblat serum"]
    assert (topics["queries"].list.len().sum(), topics["hidden_queries"].sum()) == (0, 6)
    assert set(workspace.topics(show_rare=True)["queries"].explode()) == {*typed, "tofu", "quinoa"}


def test_without_user_ids_a_query_needs_three_searches(ingested):
    log = pl.concat([grocery(30), demand("kombucha", [3], 29), demand("saffron", [2], 29)]).drop("user")
    assert ingested(log).topics().select("label", "users").rows() == [("kombucha", None)]


def test_a_time_centuries_after_the_log_is_refused(ingested):
    workspace = ingested(grocery(20))
    assert workspace.topics(as_of="2030-01-01").is_empty()
    with pytest.raises(upwell.UpwellError, match="over a century after the last search"):
        workspace.topics(as_of="9026-01-01")


def test_a_stray_late_row_is_pointed_out_with_the_time_to_use(ingested, notes):
    log = pl.concat([grocery(30), demand("kombucha", [9, 9], 28)])
    ingested(log).topics()
    assert "silent" not in notes.text
    workspace = ingested(log, log_of([(at(72), "u", "milk")]))
    assert workspace.topics().is_empty()
    advised = re.search(r"but for 1 row up to 2026-03-18.* --as-of '(.*)'", notes.text)[1]
    assert workspace.topics(as_of=advised)["label"].to_list() == ["kombucha"]
    workspace.topics(as_of=at(60))
    assert "The last search before --as-of is on 2026-02-03" in notes.text

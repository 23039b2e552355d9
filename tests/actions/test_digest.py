import polars as pl
import pytest
from small_logs import at, demand, grocery

import upwell


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    planted = [
        demand("kombucha <!here>", [5, 10, 20], first_day=39),
        demand("matcha", [5] * 7 + [20] * 7, first_day=28),
        demand("fidget cube", [30] * 7 + [8] * 7, first_day=28),
        demand("eclipse glasses", [20] * 4, first_day=30),
        demand("ice lolly", [15] * 37),
    ]
    path = tmp_path_factory.mktemp("digest")
    upwell.Workspace(path).ingest(grocery(42), *planted)
    return path


def test_a_digest_says_what_became_of_each_topic(folder):
    table = upwell.Workspace(folder).digest(as_of=at(42))
    assert table.select("label", "change", "searches", "before").rows() == [
        ("kombucha <!here>", "appeared", 35, 0),
        ("matcha", "grew", 140, 35),
        ("fidget cube", "fell", 56, 210),
        ("ice lolly", "fell", 30, 105),
        ("eclipse glasses", "ended", 0, 80),
    ]


def test_the_last_forecasts_are_those_that_topics_gave(folder):
    workspace = upwell.Workspace(folder)
    then = workspace.topics(as_of=at(35)).filter("significant").sort("label")
    table = workspace.digest(as_of=at(42)).drop_nulls("actual").sort("label")
    assert table["last_forecast"].to_list() == then["forecast_7d"].to_list()
    assert table.select("label", "actual").rows() == [("eclipse glasses", 0), ("fidget cube", 56), ("matcha", 140)]


def test_a_digest_prints_or_is_sent(command, folder, receiver):
    printed = command("digest", "-w", folder, "--as-of", "2026-02-16").out
    assert "Grew\n- matcha: 140 searches, after 35" in printed and "actual 140" in printed
    assert command("digest", "-w", folder, "--as-of", "2026-02-16", "--notify", receiver.url("json")).out == ""
    [post] = receiver.posts
    assert "matcha: 140 searches" in post.json["message"] and "<!here>" not in post.json["message"]
    receiver.replies = [(500, {})]
    assert command("digest", "-w", folder, "--notify", receiver.url("json")).status == 2


def test_a_quiet_week_and_the_first_week_have_a_digest(command, ingested, tmp_path):
    ingested(grocery(17), demand("matcha", [9, 9], first_day=15))
    assert [row["change"] for row in command("digest", "-w", tmp_path / "workspace0", "--json").rows] == ["appeared"]
    ingested(grocery(30))
    assert "No topic rose" in command("digest", "-w", tmp_path / "workspace1").out


def test_weekly_counts_are_digested_by_whole_weeks(ingested):
    weeks = [(at(7 * week), f"staple {n}", 500 + n) for week in range(12) for n in range(8)]
    rising = [(at(7 * week), "matcha", count) for week, count in {9: 300, 10: 900, 11: 2700}.items()]
    workspace, messages = ingested(pl.DataFrame(weeks + rising, ["date", "query", "count"], orient="row")), []
    table = workspace.digest(on_message=messages.append)
    assert "from 2026-03-23" in messages[0].title and "; next 7d " in messages[0].body
    assert table.select("label", "change", "searches", "before", "actual").rows() == [
        ("matcha", "grew", 2700, 900, 2700)
    ]


def test_a_few_quiet_hours_end_no_topic(ingested):
    workspace = ingested(grocery(30), demand("matcha", [20, 20, 20], first_day=27, hours=(0, 12)))
    assert workspace.digest(since="3h", as_of=at(30)).select("label", "change").rows() == [("matcha", "held")]

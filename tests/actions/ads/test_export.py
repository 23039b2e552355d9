import csv
import re

import polars as pl
import pytest
from ad_reports import THINGS, row
from hypothesis import given, settings
from hypothesis import strategies as st
from small_logs import at, demand, grocery, log_of

import upwell
from upwell import UpwellError
from upwell.actions.ads.editor import as_keywords

RISING = [0, 5, 9, 14, 20]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    queries = ["Air Fryer", "air fryer xl", "=air fryer liners!", "zither", "zither call 415-555-0134"]
    log = [grocery(30), *(demand(query, RISING[: 5 - (at % 3 > 0)], 25) for at, query in enumerate(queries))]
    log += [demand("ocarina", [2], 20), log_of([(at(28), "ann", "air fryer for ann smith")])]
    folder = tmp_path_factory.mktemp("ads") / "workspace"
    upwell.Workspace(folder).ingest(pl.concat(log))
    return folder


def keywords(texts):
    return pl.select(as_keywords(pl.lit(pl.Series(texts, dtype=pl.String)))).to_series().to_list()


def test_one_paused_ad_group_a_topic_with_nothing_private(folder, command, tmp_path):
    options = ["--campaign", "New", "--match-type", "exact", "--final-url", "https://shop.example/s?q={query}"]
    assert command("export", "ads", "-w", folder, *options, "-o", tmp_path / "ads.csv").status == 0
    rows = list(csv.DictReader((tmp_path / "ads.csv").read_text().splitlines()))
    assert {entry["Keyword"] for entry in rows} == {"air fryer", "air fryer xl", "air fryer liners", "zither"}
    assert rows[0] == {
        "Campaign": "New",
        "Ad Group": "air fryer",
        "Keyword": "air fryer",
        "Criterion Type": "Exact",
        "Status": "Paused",
        "Final URL": "https://shop.example/s?q=air+fryer",
    }
    assert len({entry["Ad Group"] for entry in rows if "fryer" in entry["Keyword"]}) < 3


def test_rare_queries_and_doubtful_topics_come_only_on_request(folder):
    workspace = upwell.Workspace(folder)
    assert "air fryer for ann smith" in workspace.export_ads(show_rare=True, all=True)["Keyword"]
    assert "ocarina" in workspace.export_ads(all=True)["Keyword"]
    assert workspace.export_ads(max_keywords=1)["Ad Group"].is_unique().all()


def test_what_a_report_has_decided_is_left_out(folder, report):
    rows = [
        row("air fryers", "Added"),
        row("zither", "Excluded"),
        row("x", keyword='"air fryer xl"'),
        row("air fryer liners"),
    ]
    assert upwell.Workspace(folder).export_ads(report=report(rows))["Keyword"].to_list() == ["air fryer liners"]


def test_negatives_reach_only_new_ad_groups_and_block_none_of_their_keywords(folder, report):
    rows = [row(f"{word} {thing}", cost=6) for word in ("free", "zither") for thing in THINGS]
    rows += [row("air fryer jobs", cost=90), row("tax return", cost=90)]
    table = upwell.Workspace(folder).export_ads(report=report(rows), negatives=True, target_cpa=10)
    negatives = table.filter(pl.col("Status").is_null())
    found = {
        group: set(part.select("Keyword", "Criterion Type").rows()) for (group,), part in negatives.group_by("Ad Group")
    }
    assert found["zither"] == {("free", "Negative Phrase")}
    assert found["air fryer"] == {
        ("free", "Negative Phrase"),
        ("zither", "Negative Phrase"),
        ("air fryer jobs", "Negative Exact"),
    }


def test_no_rising_topic_gives_a_header(folder, report, tmp_path):
    options = {"as_of": at(20), "final_url": "https://a.example", "negatives": True, "target_cpa": 1}
    upwell.Workspace(folder).export_ads(tmp_path / "ads.csv", report=report([row("a", cost=9)]), **options)
    assert (tmp_path / "ads.csv").read_text() == "Campaign,Ad Group,Keyword,Criterion Type,Status,Final URL\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"match_type": "fuzzy"}, "choose from phrase, exact, broad"),
        ({"campaign": "[]"}, "cannot name a campaign"),
        ({"final_url": "shop.example"}, "--final-url"),
        ({"negatives": True}, "--report"),
    ],
)
def test_mistakes_name_their_cause(folder, options, cause):
    with pytest.raises(UpwellError, match=cause):
        upwell.Workspace(folder).export_ads(**options)


def test_queries_as_keywords():
    cases = {
        "-Free +shipping": "free shipping",
        '"café" [crème]?': "café crème",
        "c++ & c# 4.5 wi-fi": "c++ & c# 4.5 wi-fi",
        "Women’s 50% off 🎉": "women's 50 off",
        "हिंदी किताब": "हिंदी किताब",
        "mail [email]": None,
        "[]": None,
        "a b c d e f g h i j": "a b c d e f g h i j",
        "a b c d e f g h i j-k": None,
        "x" * 81: None,
    }
    assert keywords(list(cases)) == list(cases.values())


@settings(max_examples=15)
@given(st.lists(st.text(st.sampled_from("ab -+.=@'\t\"[,;") | st.characters(codec="utf-8")), max_size=20))
def test_any_keyword_is_one_that_google_takes(texts):
    for keyword in filter(None, keywords(texts)):
        assert len(keyword) <= 80
        assert not re.search(r"""[!@%^*()={};~`<>,?|"\[\]\t\n]|^[-+ ]| [-+ ]| $""", keyword)

import polars as pl
import pytest

from upwell import relevance

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.mark.parametrize(
    ("arguments", "charts", "words"),
    [
        (["describe"], 6, MARKUP),
        (["compare", "--models", "logistic,tree", "--folds", "2"], 3, "ranks worst"),
        (["compare", "--sweep", "--models", "tree:2,tree:4", "--folds", "2"], 1, "depth"),
        (["train", "--model", "logistic", "-o", "model.json"], 2, "Which signals matter"),
    ],
)
def test_each_page_draws_its_charts_and_keeps_names_as_text(
    visit, command, tmp_path, monkeypatch, arguments, charts, words
):
    monkeypatch.chdir(tmp_path)
    judged = relevance.simulate(60)
    judged.with_columns((pl.int_range(pl.len()) * 37 % 11).alias(MARKUP)).write_csv("judged.csv")
    done = command("relevance", arguments[0], "judged.csv", *arguments[1:], "--report", "page.html")
    assert done.status == 0, done.err
    seen = visit((tmp_path / "page.html").as_uri())
    assert seen.drawn_charts() == charts and seen.serious_findings() == []
    assert words in seen.page.text_content("main") and seen.page.locator("img").count() == 0

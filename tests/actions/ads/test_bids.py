import csv
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from ad_reports import HEADER, THINGS, account, report_text, row
from polars.testing import assert_frame_equal
from scipy import stats
from small_logs import demand, grocery

from upwell import UpwellError, bids
from upwell.actions.ads.spending import judged
from upwell.api.ads import Account

ROWS = [
    row("oat milk", "Added", 30, 3, impressions=1204, keyword="[oat milk]"),
    row("Oat Milk", "None", 10, 1),
    row("oat milks", "None", 5, 1),
    row("oat milk barista", "None", 15, 2.5),
    row("rye bread", "None", 5, 1),
    row("sourdough", "None", 5, 1, keyword="+rye +bread"),
    row("null", "Excluded", 30, 0.5),
]


def test_terms_add_up_across_rows_and_totals_are_no_terms(report):
    terms = bids(report(ROWS), show="terms")
    assert len(terms) == 6
    assert terms.select("term", "added", "impressions", "cost", "conversions", "cpa").row(0) == (
        "oat milk",
        True,
        1214,
        40,
        4,
        10,
    )
    summary = bids(report(ROWS), show="summary").row(0, named=True)
    assert (summary["first_day"], summary["last_day"]) == (date(2026, 3, 1), date(2026, 3, 7))
    assert (summary["cost"], summary["target_cpa"], summary["currency"]) == (100, 10, "USD")
    assert (summary["withheld_cost"], summary["withheld_share"], summary["withheld_clicks"]) == (50, 0.3333, 1204)


def test_topics_and_words(report):
    topics, words = bids(report(ROWS)), bids(report([*ROWS, row("milk milk", cost=1)]), show="words")
    assert topics["cost"].sum() == 100
    assert {"oat milk", "oat milks"} <= set(topics["queries"][0])
    assert dict(words.select("word", "cost")[:2].rows()) == {"oat": 60, "milk": 56}


def test_converting_terms_leave_out_close_variants_keywords_and_exclusions(report):
    assert bids(report(ROWS), show="converting")["term"].to_list() == ["oat milk barista", "sourdough"]


def test_a_report_reads_the_same_however_it_was_saved(report, tmp_path):
    german = [
        "Suchbegriff",
        "Typ",
        "Hinzugefügt/Ausgeschlossen",
        "Keyword",
        "Impr.",
        "Klicks",
        "Währungscode",
        "Kosten",
        "Conversions",
    ]
    text = report_text(ROWS, "1. März 2026 - 7. März 2026", header=german, delimiter=";")
    for english, translated in {
        "Added": "Hinzugefügt",
        "Excluded": "Ausgeschlossen",
        "Total: Other": "Gesamt: Sonstige",
        "Total:": "Gesamt:",
        "1,2": "1.2",
        ".00": ",00",
        ".50": ",50",
    }.items():
        text = text.replace(english, translated)
    with xlsxwriter.Workbook(tmp_path / "report.xlsx", {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(csv.reader(report_text(ROWS).splitlines())):
            sheet.write_row(number, 0, cells)
    for saved in (report(ROWS[::-1], "utf-16", delimiter="\t"), report(text, "cp1252"), tmp_path / "report.xlsx"):
        for show in ("terms", "summary"):
            assert_frame_equal(bids(saved, show=show), bids(report(ROWS), show=show))


def test_a_frame_in_which_pandas_lost_the_word_none(report):
    frame = pd.read_csv(report(ROWS[:-1]), skiprows=2, thousands=",")
    assert_frame_equal(bids(frame, show="terms"), bids(report(ROWS[:-1]), show="terms"))


def test_intervals_are_the_exact_poisson_ones(report):
    terms = bids(report([row("a", cost=100), row("b", cost=90, conversions=4)]), show="terms")
    assert terms.select("cpa", "cpa_low", "cpa_high").rows() == [
        (None, round(100 / -np.log(0.05), 2), None),
        (22.5, round(180 / stats.chi2.ppf(0.95, 10), 2), round(180 / stats.chi2.ppf(0.05, 8), 2)),
    ]


def test_waste_is_told_from_bad_luck(report):
    rows = [row(f"free {thing}", cost=6) for thing in THINGS] + [row("kettle jobs", cost=80), row("red sofa", cost=15)]
    rows += [row("harp", "Excluded", cost=500), row("buy kettle", "Added", 900, 90)]
    rows += [row(f"buy {thing} kit", cost=9) for thing in THINGS] + [row("x", keyword="kit")]
    table = bids(report(rows), show="negatives", target_cpa=10)
    assert table.filter("waste").select("negative", "kind").rows() == [("free", "word"), ("kettle jobs", "term")]
    assert table.filter(negative="red sofa")["luck"].to_list() == [round(np.exp(-1.5), 6)]
    assert not {"harp", "kit", "buy"} & set(table["negative"])


def test_an_account_that_meets_its_target_everywhere_is_seldom_accused():
    rng, costs = np.random.default_rng(0), np.linspace(10, 200, 400)
    tables = [judged(pl.DataFrame({"cost": costs, "conversions": rng.poisson(costs / 10)}), 10) for _ in range(100)]
    assert np.mean([(table["luck"] < 0.05).any() for table in tables]) > 0.9
    assert np.mean([table["waste"].any() for table in tables]) <= 0.1


def aucs(table, task="added"):
    return dict(table.filter(task=task).select("model", "auc").rows())


def test_biddedness_learns_words_that_carry_over_to_other_topics(report):
    path = report(account(lambda term: "buy" in term or "price" in term))
    scores = aucs(bids(path, show="models"))
    assert scores["text"] > 0.9
    assert 0.35 < scores["volume only"] < 0.65


def test_neither_a_topic_nor_the_match_type_gives_the_answer_away(report):
    names = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghiklmnoprstu"), (200, 9))]
    chosen = np.random.default_rng(1).random(200) < 0.4
    rows = [
        row(term, "Added" if added else "None", keyword=term if added else "x")
        for name, added in zip(names, chosen, strict=True)
        for term in (name, f"{name}s", f"the {name}")
    ]
    assert aucs(bids(report(rows), show="models"))["text + volume"] < 0.6


def test_a_word_of_many_terms_is_no_head_term_unless_it_was_searched_for_alone(report):
    rows = account(lambda term: False) + [row(thing, "Added") for thing in THINGS]
    topics = pl.DataFrame({"topic_id": ["a", "b"], "label": ["red", "kettle"], "queries": [["red"], ["kettle"]]})
    scored = Account([report(rows)]).bids.scored(topics.with_columns(kind=None, searches=1, significant=True))
    assert scored["label"].to_list() == ["kettle", "red"]
    assert scored["biddedness"][0] > scored["biddedness"][1] + 0.2


def test_early_series_tell_what_text_cannot_and_score_rising_topics(report, ingested):
    terms = [cells[0] for cells in account(bool)]
    added = set(np.random.default_rng(0).choice(terms, 50, replace=False))
    log = [demand(term, [6, 5] if term in added else [1], first_day=16) for term in terms]
    log += [grocery(30, rate=2), demand("zither", [6, 7], 28), demand("ocarina", [1, 1], 28)]
    workspace, path = ingested(pl.concat(log)), report(account(added.__contains__))
    scores = aucs(bids(path, workspace=workspace, show="models"))
    assert scores["text"] < 0.7 < 0.95 < scores["text + series"]
    rising = dict(bids(path, workspace=workspace, show="rising").select("label", "biddedness").rows())
    assert rising["zither"] > rising["ocarina"] + 0.25


def test_two_reports_predict_what_is_added_next(report, ingested):
    def is_added(term):
        return "buy" in term or ("price" in term and term.split()[0] in THINGS[:15])

    earlier = report(account(lambda term: "buy" in term))
    later = report(account(is_added, seed=1), dates="8 March 2026 - 14 March 2026")
    assert set(bids(later, earlier, show="next")["term"][:5]) == {f"{thing} price" for thing in THINGS[15:]}
    # These searches come after the earlier report, and would tell which terms were then added.
    peek = pl.concat(demand(cells[0], [5], first_day=64) for cells in account(bool) if is_added(cells[0]))
    scores = aucs(bids(earlier, later, workspace=ingested(peek), show="models"), "becomes added")
    assert scores["text + series"] == scores["text"] > 0.9


def test_mistakes_name_their_cause(report):
    no_conversions = [*HEADER[:-1], "Views"]
    cases = [
        ([report([row("a", cost=1), row("b", currency="EUR")])], {}, "several currencies"),
        ([report([])], {}, "lists no search terms"),
        ([report("query,count\nmilk,1\n")], {}, "not a search-terms report"),
        ([report("Keyword,Cost\nmilk,1\n")], {}, "no query column"),
        ([report("Search term,Cost\nmilk,lots\n")], {}, "should hold numbers"),
        ([report("Search term,Cost\nmilk,inf\n")], {}, "cannot be inf"),
        ([report(ROWS, header=no_conversions)], {"show": "negatives"}, "no Conversions column"),
        ([report([row("a", cost=1)])], {"show": "negatives"}, "--target-cpa"),
        ([report(ROWS)], {"show": "models"}, "Learning takes 10 added terms"),
        ([report(ROWS)], {"show": "next"}, "two reports"),
        ([report(ROWS)], {"show": "rising"}, "-w"),
        ([report(ROWS)], {"show": "everything"}, "choose from topics"),
        ([report(ROWS)], {"target_cpa": -1}, "above zero"),
        ([report(ROWS), report(ROWS)], {}, "end on the same day"),
    ]
    for reports, options, cause in cases:
        with pytest.raises(UpwellError, match=cause):
            bids(*reports, **options)


@pytest.mark.parametrize("kept", [(0, 2), (0, 7), (0, 7, 8), (0, 2, 4)])
def test_the_command_does_what_the_columns_allow(report, command, kept):
    rows = [HEADER, *account(lambda term: "buy" in term), row("[red]\x1b[2J", cost=9, impressions=999)]
    path = report("".join(",".join(str(cells[at]) for at in kept) + "\n" for cells in rows))
    finished = command("bids", path)
    assert finished.status == 0
    assert "161 terms" in finished.out
    assert "\x1b" not in finished.out
    assert sum(topic["terms"] for topic in command("bids", path, "--json").rows) == 161

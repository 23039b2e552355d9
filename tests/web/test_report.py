import csv
import io

import polars as pl
import pytest
from small_logs import csv_text, demand, grocery

import upwell

MARKUP = '</script><img src=x onerror="document.title=1"> zebra'
PHONE = {"width": 375, "height": 800}


@pytest.fixture(scope="module")
def report(stocked, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    # Markup is otherwise set aside as a scanner's probe.
    stocked.report(path, keep=["probe"])
    return path


def shown(page):
    return page.locator("#topics tbody tr:visible .label").all_inner_texts()


def test_the_first_screen_agrees_with_topics(visit, report, stocked):
    page, topics = visit(report.as_uri()).page, stocked.topics(keep=["probe"])
    assert shown(page) == topics["label"].to_list()
    first = topics.row(0, named=True)
    cells = page.locator("#topics tbody tr").first.inner_text()
    assert f"{first['forecast_7d']:,.0f}" in cells and f"{first['low_7d']:,.0f} to {first['high_7d']:,.0f}" in cells
    assert page.locator("#topics tbody tr").first.bounding_box()["y"] < 500
    for section, label in {"gaps": "kombucha", "falling": "ice lolly", "variants": "bananna"}.items():
        assert label in page.locator(f"[aria-labelledby={section}]").inner_text()


def test_topics_can_be_searched_filtered_and_sorted(visit, report):
    page = visit(report.as_uri()).page
    page.fill("#search", "PUMP")
    assert shown(page) == ["pumpkin"]
    page.fill("#search", "")
    page.select_option("#segment", "country: DE")
    assert shown(page) == ["kombucha"]
    page.select_option("#segment", "")
    page.select_option("#kind", "new")
    page.click("[data-sort=users]")
    assert shown(page)[:4] == ["kombucha", "matcha", "quinoa", MARKUP]
    page.click("[data-sort=users]")
    assert shown(page)[-1] == "kombucha"


def test_queries_stay_text_in_the_page_and_its_download(visit, report):
    seen = visit(report.as_uri())
    page = seen.page
    page.get_by_role("link", name="zebra").last.click()
    assert MARKUP in page.inner_text("dialog") and "<b>sku</b>" in page.inner_text("dialog")
    assert page.locator("img").count() == 0 and "Upwell" in page.title()
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.click("#download")
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert {MARKUP, "'=1+1", "kombucha"} <= {row["label"] for row in rows}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_what_is_private_is_not_in_the_file(report):
    text = report.read_text("utf-8")
    assert "kombuchaa" not in text and "ann@example" not in text and "kombucha/" not in text
    assert "that too few people typed" in text


@pytest.mark.parametrize("context", [{}, {"color_scheme": "dark", "viewport": PHONE}])
def test_every_part_is_drawn_and_can_be_used_by_anyone(visit, report, context):
    seen = visit(report.as_uri(), **context)
    page = seen.page
    assert not page.get_by_text("Were past forecasts right?").is_visible()
    page.focus(".trust summary")
    page.keyboard.press("Enter")
    assert seen.drawn_charts(".trust") == 2
    assert seen.serious_findings() == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("#topics .label").first.focus()
    page.keyboard.press("Enter")
    assert seen.drawn_charts("dialog") == 2
    assert seen.serious_findings() == []
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.className") == "label"


def test_a_workspace_with_nothing_to_show_explains_itself(ingested, tmp_path):
    assert "warm-up ends on" in ingested(grocery(3)).report().html
    empty = upwell.Workspace(tmp_path / "empty")
    empty.add_history(pl.DataFrame({"query": ["milk"]}), capacity=100)
    assert "no searches yet" in empty.report().html
    quiet = ingested(grocery(16)).report().html
    assert "Nothing is new or surging" in quiet and "too short" in quiet and "data-chart='" not in quiet


def test_the_report_stays_small_however_many_and_long_the_queries(ingested):
    def query(number):
        return " ".join(f"\"'{chr(0x4E00 + number * 7 + word)}&{number}x{word}'\"" for word in range(40))

    page = ingested(grocery(20), *(demand(query(number), [2, 2], first_day=18) for number in range(400))).report(
        keep=["all"]
    )
    assert 1_000_000 < len(page.html.encode()) < 5_000_000 and "least important topics are left out" in page.html


def test_scan_writes_a_report_and_never_over_its_log(command, tmp_path):
    (log := tmp_path / "log.csv").write_text(csv_text(pl.concat([grocery(20), demand("kombucha", [9, 9], 18)])))
    assert command("scan", log, "--report", log).status == 2
    assert command("scan", log, "--report", tmp_path / "r.html", "--json").rows[0]["label"] == "kombucha"
    assert "kombucha" in (tmp_path / "r.html").read_text("utf-8")


def test_a_notebook_shows_the_report_in_a_frame(browser, report):
    from upwell.web.pages import Page

    page = browser.new_page()
    page.set_content(Page(report.read_text("utf-8"))._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#topics .label").first.click()
    frame.locator("dialog svg .role-mark").first.wait_for(state="attached")
    page.close()


@pytest.mark.parametrize("option", [("--segment", "country=XX"), ("--as-of", "2001-01-01")])
def test_a_report_on_searches_that_are_not_there_is_a_mistake(command, ingested, tmp_path, option):
    ingested(grocery(3).with_columns(country=pl.lit("DE")))
    done = command("report", "-w", tmp_path / "workspace0", "-o", tmp_path / "r.html", *option)
    assert done.status == 2 and option[0] in done.err and not (tmp_path / "r.html").exists()


def test_segments_are_masked_too(ingested):
    log = pl.concat([grocery(20), demand("kombucha", [9, 9], 18)]).with_columns(segment=pl.lit("ann@example.com"))
    page = ingested(log).report().html
    assert "[email]" in page and "ann@" not in page

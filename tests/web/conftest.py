import shutil
import socket
import threading
from contextlib import contextmanager
from typing import NamedTuple

import polars as pl
import pytest
import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page, sync_playwright
from receiver import eventually
from small_logs import demand, grocery

import upwell

MARKUP, FORMULA = '</script><img src=x onerror="document.title=1"> zebra', "=1+1"


@pytest.fixture(scope="session")
def shop_log():
    """Kombucha finds nothing and is wanted only in Germany."""
    planted = {
        "kombucha": [3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24, 28, 33, 40],
        "matcha": [4] * 12 + [2, 2],
        MARKUP: [3] * 14,
        FORMULA: [2] * 14,
        "write to ann@example.com": [2] * 14,
    }
    rows = [demand(query, daily, first_day=26) for query, daily in planted.items()]
    rows += [
        demand("quinoa", [2] * 23, first_day=17),
        demand("pumpkin", [6] * 37 + [30, 40, 50]),
        demand("ice lolly", [15] * 36),
    ]
    rows += [demand("bananna", [2, 2], first_day=36), demand("kombuchaa", [1], first_day=38)]
    is_gap = pl.col("query").str.contains("kombucha")
    return pl.concat([grocery(40), *rows]).with_columns(
        results=pl.when(is_gap).then(0).otherwise(9),
        sku=pl.when(~is_gap).then(pl.lit("<b>sku</b>")),
        country=pl.when(is_gap).then(pl.lit("DE")).otherwise(pl.lit("FR")),
    )


@pytest.fixture(scope="session")
def stocked(shop_log, tmp_path_factory):
    workspace = upwell.Workspace(tmp_path_factory.mktemp("shop"))
    workspace.ingest(shop_log)
    return workspace


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        if found is None:
            pytest.skip("Chromium is not on the path.")
        yield playwright.chromium.launch(executable_path=found)


class Visit(NamedTuple):
    page: Page
    complaints: list
    requests: list

    def follow(self, control):
        """A bare click returns before the next page is there, so the next step could act on this one."""
        with self.page.expect_event("load", timeout=120_000):
            control.click(timeout=120_000)

    def drawn_charts(self, within="body"):
        """The number of visible charts, once all are drawn."""
        self.page.wait_for_load_state()
        charts = self.page.locator(f"{within} [data-chart]:visible, {within}[open] [data-chart]").all()
        for chart in charts:
            chart.locator("svg .role-mark > *").first.wait_for(state="attached")
        return len(charts)

    def serious_findings(self):
        found = Axe().run(self.page).response["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        return [(one["id"], [node["html"][:200] for node in one["nodes"]][:3]) for one in serious]


@pytest.fixture
def visit(browser):
    """Opens an address. At the end, the page must have complained of nothing and asked no other site."""
    visits = []

    def open_page(url, **context):
        one = Visit(browser.new_page(**context), [], [])
        one.page.on("console", lambda said: one.complaints.append(said.text))
        one.page.on("pageerror", lambda error: one.complaints.append(str(error)))
        one.page.on("request", lambda request: one.requests.append(request.url))
        one.page.goto(url)
        visits.append((one, url if url.startswith("file:") else "/".join(url.split("/")[:3])))
        return one

    yield open_page
    for one, origin in visits:
        assert one.complaints == []
        assert [url for url in one.requests if not url.startswith((origin, "data:", "blob:"))] == []
        one.page.close()


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serve(app):
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            eventually(lambda: server.started)
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return serve

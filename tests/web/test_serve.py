import re
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from receiver import eventually
from small_logs import at, demand, grocery

import upwell
from upwell.files.output import to_json

TOKEN = "a-token-of-some-length"


@pytest.fixture(scope="module")
def model():
    match = np.random.default_rng(0).random(600)
    judged = {"query": np.arange(600) // 10, "doc": np.arange(600), "match": match, "label": (match > 0.6) * 1}
    return upwell.relevance.train(pl.DataFrame(judged), model="logistic")


@pytest.fixture(scope="module")
def url(stocked, serving, model):
    with serving(stocked.dashboard(relevance=model)) as address:
        yield address


def test_the_api_gives_what_the_library_gives(url, stocked):
    assert requests.get(f"{url}/api/topics").text == to_json(stocked.topics())
    assert requests.get(f"{url}/api/gaps").text == to_json(stocked.gaps())
    earlier = requests.get(f"{url}/api/topics", {"as_of": "2026-02-05", "segment": "country=FR"})
    assert earlier.text == to_json(stocked.topics(as_of="2026-02-05", segment="country=FR"))


def test_a_topics_series_counts_its_searches(url, shop_log):
    [topic] = [row for row in requests.get(f"{url}/api/topics").json() if row["label"] == "pumpkin"]
    assert requests.get(f"{url}/api/topics/{topic['topic_id']}").json() == topic
    series = requests.get(f"{url}/api/topics/{topic['topic_id']}/series").json()
    assert [step["searches"] for step in series] == [6] * 37 + [30, 40, 50]
    assert series[-1] == {"start": "2026-02-13", "searches": 50, "new_users": 50, "repeat_users": 0}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/topics/0123456789abcdef", 404),
        ("/api/topics/-1", 404),
        ("/topics/nonsense", 404),
        ("/api/topics?as_of=soon", 400),
        ("/?as_of=%3Cb%3E", 400),
        ("/api/topics?as_of=2026-01-07", 409),
        ("/api/topics?limit=0", 400),
        ("/static/..%2fserver.py", 404),
    ],
)
def test_a_mistake_gets_its_status(url, path, status):
    answer = requests.get(url + path)
    assert answer.status_code == status and "<b>" not in answer.text


def test_scores_equal_the_models_and_requests_are_limited(url, model):
    candidates = [{"doc_id": "007", "match": 0.9}, {"doc_id": 8, "match": None}, {"doc_id": "c", "match": 0}]
    scored = requests.post(f"{url}/api/score", json={"candidates": candidates}).json()
    expected = model.predict(pl.DataFrame({"query": "q", "doc": list("abc"), "match": [0.9, None, 0.0]}))
    assert [row["doc_id"] for row in scored] == ["007", "8", "c"]
    assert [row["probability"] for row in scored] == pytest.approx(expected["probability"].to_list())
    assert "match" in requests.post(f"{url}/api/score", json={"candidates": [{"other": 1}]}).json()["detail"]
    assert requests.post(f"{url}/api/score", json={"candidates": [{"match": 1}] * 1001}).status_code == 400
    assert requests.post(f"{url}/api/score", json={"candidates": [{"match": "x" * 2_200_000}]}).status_code == 413
    assert requests.delete(f"{url}/api/topics").status_code == 405


def test_health_and_metrics(url):
    assert requests.get(f"{url}/health").json() == {"status": "ok"}
    requests.get(url)
    families = text_string_to_metric_families(requests.get(f"{url}/metrics").text)
    samples = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert samples["upwell_significant_topics", "falling"] == 1
    assert samples["upwell_request_seconds_count", "/", "200"] >= 1


def test_another_sites_name_is_refused(url):
    for host, status in {
        "evil.example": 400,
        "localhost.evil.example": 400,
        "localhost:1": 200,
        "[::1]:1": 200,
    }.items():
        assert requests.get(f"{url}/api/topics", headers={"Host": host}).status_code == status


def test_with_a_token_every_page_needs_it(stocked, serving):
    with serving(stocked.dashboard(token=TOKEN)) as address:
        for path in ("/", "/api/topics", "/metrics", "/openapi.json"):
            assert requests.get(address + path, auth=("", "wrong")).status_code == 401
        assert requests.get(f"{address}/health").ok
        assert requests.get(f"{address}/openapi.json", auth=("anyone", TOKEN)).ok
        assert requests.get(address, headers={"Authorization": f"Bearer {TOKEN}", "Host": "shop.example"}).ok


def test_any_address_but_loopback_needs_a_token(command, tmp_path, monkeypatch):
    monkeypatch.delenv("UPWELL_TOKEN", raising=False)
    assert "UPWELL_TOKEN" in command("serve", "-w", tmp_path, "--host", "0.0.0.0").err
    assert "16 characters" in command("serve", "-w", tmp_path, "--host", "0.0.0.0", "--token", "short").err


def test_the_pages_work_in_a_browser_and_go_back_in_time(url, visit):
    seen = visit(url)
    page = seen.page
    assert seen.serious_findings() == []
    seen.follow(page.locator("#topics").get_by_role("link", name="kombucha"))
    assert seen.drawn_charts() == 2 and seen.serious_findings() == []
    seen.follow(page.get_by_role("link", name="All topics"))
    page.fill("[name=as_of]", "2026-02-05")
    seen.follow(page.get_by_role("button", name="Go"))
    assert "4 Feb 2026" in page.inner_text("header") and "pumpkin" not in page.inner_text("main")
    seen.follow(page.get_by_role("link", name="Back to now"))
    seen.follow(page.get_by_role("link", name="Can I trust this?"))
    assert seen.drawn_charts() == 2
    page.goto(f"{url}/docs")
    assert "/api/topics/{topic_id}/series" in page.inner_text("main") and seen.serious_findings() == []


def test_the_command_follows_a_workspace_that_is_written_to(tmp_path):
    log, workspace = pl.concat([grocery(20), demand("kombucha", [9, 9], 18)]), upwell.Workspace(tmp_path)
    workspace.ingest(log.filter(pl.col("time") < at(5)))
    serve = [sys.executable, "-m", "upwell", "serve", "-w", tmp_path, "--port", "0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(filter(None, (re.search(r"http://\S+", line) for line in server.stderr)))[0]
            assert "warm-up ends on" in requests.get(address).text
            workspace.ingest(log.filter(pl.col("time") >= at(5)))
            eventually(lambda: "kombucha" in requests.get(address).text)
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()

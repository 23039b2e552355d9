import secrets

import pytest
from format_logs import lines, nested, searches, stored, ubi, ubi_event
from polars.testing import assert_frame_equal
from small_logs import at, files_of, log_of

from upwell import UpwellError, Workspace
from upwell.engines import index
from upwell.engines.client import Client

pytestmark = pytest.mark.engine


@pytest.fixture
def engine(opensearch, monkeypatch):
    """Makes indexes whose names start alike, and deletes them afterwards."""
    monkeypatch.setattr(index, "PAGE_SIZE", 7)
    prefix, made = f"logs-{secrets.token_hex(4)}", set()

    def put(name, documents):
        if (full := f"{prefix}-{name}") not in made:
            settings = {"settings": {"number_of_shards": 3, "number_of_replicas": 0}}
            client.call("PUT", full, settings | {"mappings": {"dynamic": False}})
            made.add(full)
        if documents:
            body = lines(line for document in documents for line in ({"index": {}}, document))
            assert not client.call("POST", f"{full}/_bulk", body.encode(), {"refresh": "true"})["errors"]
        return f"{opensearch}/{full}"

    with Client(opensearch) as client:
        yield put
        for name in made:
            client.call("DELETE", name)


def test_an_index_is_read_in_pages_and_resumes_even_with_late_documents(engine, ingested):
    documents = [nested(time, None, query) for time, _, query in searches()]
    url = engine("log", documents[25:])
    workspace = ingested(url, warm_up="0")
    assert workspace.ingest(url)["rows"].to_list() == [0]
    engine("log", documents[:25])
    assert workspace.ingest(url)["rows"].to_list() == [25]
    assert_frame_equal(workspace.novel(), ingested(log_of(searches()).drop("user"), warm_up="0").novel())
    workspace.remove_source(2)
    assert workspace.ingest(url)["rows"].to_list() == [25]


def test_ubi_indexes_are_read_together_and_one_may_still_be_empty(engine, ingested):
    queries = engine("queries", [ubi(at(0), "ann", "tent", query_id="a", query_response_hit_ids=["t1", "t2"])])
    events = engine("events", [])
    workspace = ingested(queries, events)
    engine("events", [ubi_event(at(0, 5), "a", "click", "t2")])
    workspace.ingest(queries, events)
    for read in (workspace, ingested(queries.replace("queries", "*"))):
        assert stored(read, "shown").select("query", "shown", "clicks").rows() == [("tent", ["t1", "t2"], ["t2"])]


def test_a_write_that_shows_after_later_ones_is_not_missed(engine, opensearch, ingested):
    url = engine("log", [nested(time, None, query) | {"n": n} for n, (time, _, query) in enumerate(searches())])
    name = url.rpartition("/")[2]

    def show(lowest):
        with Client(url) as client:
            client.call("PUT", f"_alias/{name}-seen", {"filter": {"range": {"_seq_no": {"gte": lowest}}}})

    show(5)
    workspace = ingested(f"{url}-seen")
    assert workspace.status()["searches"][0] == 45
    show(0)
    workspace.ingest(f"{url}-seen")
    assert workspace.status()["searches"][0] == 60


def test_credentials_are_not_stored_and_a_missing_index_is_named(engine, ingested, monkeypatch, tmp_path):
    monkeypatch.setenv("UPWELL_ENGINE_USER", "reader")
    monkeypatch.setenv("UPWELL_ENGINE_PASSWORD", "hunter2")
    url = engine("log", [nested(*searches()[0])])
    ingested(url)
    assert not any(b"hunter2" in content for content in files_of(tmp_path).values())
    with pytest.raises(UpwellError, match="no such index"):
        ingested(f"{url}-other")


def test_watch_follows_an_index_as_one_source(engine, tmp_path):
    documents, workspace = [nested(time, None, query) for time, _, query in searches()], Workspace(tmp_path)
    for start in (0, 10, 20):
        workspace.watch(engine("log", documents[start : start + 10]), once=True)
    assert workspace.sources()["rows"].to_list() == [30]
    assert workspace.ingest(engine("log", []))["rows"].to_list() == [0]

import pytest
from format_logs import aside, lines, solr, stored
from small_logs import at


def test_only_the_first_page_of_a_persons_request_counts(ingested, write):
    log = [
        solr(at(0), None, "tent", "&distrib=false&start=0", "rid=h-7 hits=0 status=0 QTime=1"),
        solr(at(0), None, "tent", "&distrib=false&isShard=true"),
        solr(at(0), None, "tent", "&start=10"),
        solr(at(0), None, "tent", end="status=400 QTime=1"),
        solr(at(0), None, "te", path="/suggest"),
        solr(at(0), None, "*:*"),
        solr(at(0), None, "tent", "&event=firstSearcher"),
        solr(at(0), None, "tent", path="/admin/ping"),
        solr(at(0), None, "tent").replace("Request ", "SlowRequest slow: "),
        "java.lang.NullPointerException",
        "\tat org.apache.solr.Thing.run(Thing.java:1)",
    ]
    workspace = ingested(write(lines(log)))
    assert stored(workspace, "results", segment="collection=shop").select("query", "results").rows() == [("tent", 0)]
    assert aside(workspace) == {"shard": 1, "paging": 1, "failed": 1, "fragment": 1, "empty": 1, "not_search": 5}
    assert workspace.status(keep="shard")["searches"][0] == 2


@pytest.mark.parametrize(
    ("query", "params"),
    [
        ("{!edismax qf='a} b'}oat milk", ""),
        ("{!edismax v=$typed}", "&typed=oat+milk"),
        ("{!dismax v='oat milk' qf=title}", ""),
        ("title:(oat milk)", "&q=second"),
    ],
)
def test_what_was_typed_is_taken_out_of_its_wrapping(ingested, write, query, params):
    assert stored(ingested(write(solr(at(0), None, query, params))))["query"].to_list() == ["oat milk"]


def test_older_layouts_json_requests_and_other_parameters(ingested, write):
    start = "INFO  - 2026-01-05 11:04:22.077; org.apache.solr.core.SolrCore; [core1]  webapp=/solr path=/query "
    log = write(start + 'params={json={"query":"oat+milk"}&text=tent} hits=8 status=0 QTime=2 \n')
    found = stored(ingested(log, timezone="Europe/Berlin"))
    assert found.select("query", "time").row(0) == ("oat milk", at(0, 36_262).timestamp() * 10**6 + 77_000)
    assert stored(ingested(log, query_param="text"))["query"].to_list() == ["tent"]

import json

import polars as pl
import pytest
from small_logs import at, csv_text, demand, files_of, grocery, log_of

import upwell

BEFORE = "2026-02-09"


@pytest.fixture(scope="module")
def long_log():
    planted = [
        demand("oat milk", [2] * 80, first_day=20),
        demand("fidget cube", [4, 4], first_day=18),
        demand("kombucha", [3, 6, 12], first_day=97),
        demand("ice lolly", [12] * 95),
        log_of([(at(3), "bot", "www.example.com"), (at(3.5), "ann", "tea"), (at(3.5), "ann", "tea")]),
    ]
    return pl.concat([grocery(100, rate=2), *planted]).sample(fraction=1, shuffle=True, seed=0)


def test_compacting_changes_no_topic_count_or_first_sight(ingested, long_log, command, tmp_path):
    workspace, twin = ingested(long_log), ingested(long_log)
    for before in ("2026-01-20", BEFORE):
        done = command("compact", "-w", tmp_path / "workspace0", "--before", before, "--json")
        assert done.rows[0]["dropped"] and "This drops" in done.err
    assert workspace.topics(kind="all").equals(twin.topics(kind="all"))
    assert workspace.status().drop("detailed_from").equals(twin.status().drop("detailed_from"))
    assert workspace.novel().drop("users").equals(twin.novel().drop("users"))
    assert workspace.novel()["users"].to_list() == [None, None, 21]
    assert workspace.series(all=True)["query"].unique().to_list() == ["kombucha"]
    old, whole = (one.series("oat milk", step="1d") for one in (workspace, twin))
    assert old["start", "searches"].equals(whole.filter(pl.col("start") >= at(35))["start", "searches"])
    assert workspace.topic("oat milk")["query"].to_list() == ["oat milk"]
    assert "kombucha" in workspace.report().html and len(workspace.digest())

    later = pl.concat([demand("fidget cube", [30, 30], first_day=100), demand("milk", [3, 3], first_day=100)])
    for one in (workspace, twin):
        one.ingest(later)
    assert workspace.topics(method="jaccard").equals(twin.topics(method="jaccard"))
    assert "fidget cube" not in workspace.topics(kind="new")["label"]


def test_compacted_days_keep_no_user_or_single_search(ingested, long_log, tmp_path):
    ingested(long_log).compact(BEFORE)
    tables = [pl.read_parquet(path) for path in (tmp_path / "workspace0/searches").iterdir()]
    earliest = min(table["time"].min() for table in tables if "user" in table.columns)
    assert earliest >= at(35).timestamp() * 1e6


def test_what_a_compacted_workspace_cannot_answer_is_refused(ingested, long_log, command, tmp_path, notes):
    workspace, folder = ingested(long_log), tmp_path / "workspace0"
    workspace.compact(BEFORE)
    for arguments in (
        ["topics", "--as-of", "2026-02-20"],
        ["status", "--as-of", "2026-02-01"],
        ["topics", "--keep", "all"],
        ["topics", "--segment", "country=DE"],
        ["sources", "remove", "1"],
    ):
        done = command(*arguments, "-w", folder)
        assert done.status == 2 and "compact" in done.err
    searches = workspace.status()["searches"][0]
    workspace.ingest(long_log, demand("milk", [4, 3], first_day=34, seed=9))
    assert workspace.status().select("searches", "aside_too_late").row(0) == (searches + 3, 4)
    assert "4 rows" in notes.text


def test_compact_drops_nothing_recent_and_nothing_in_a_dry_run(ingested, long_log, command, tmp_path):
    ingested(long_log)
    folder = tmp_path / "workspace0"
    before = files_of(folder)
    refused = command("compact", "-w", folder, "--before", "2026-03-01")
    assert refused.status == 2 and "56 days" in refused.err
    [row] = command("compact", "-w", folder, "--before", BEFORE, "--dry-run", "--json").rows
    assert (row["rows"], row["dropped"]) == (len(long_log.filter(pl.col("time") < at(35))), False)
    assert files_of(folder) == before


def test_a_forgotten_user_leaves_no_trace_and_stays_out(ingested, command, tmp_path):
    others = pl.concat([grocery(20), demand("kombucha", [5, 5], first_day=18)])
    theirs = log_of([(at(15), "ann", "zyzzyva cream"), (at(19), "ann", "kombucha")])
    (log := tmp_path / "log.csv").write_text(csv_text(pl.concat([others, theirs])))
    workspace, twin, folder = ingested(log), ingested(others), tmp_path / "workspace0"
    workspace.topics(show_rare=True)
    done = command("forget", "ann", "-w", folder, "--json")
    assert done.rows == [{"users": 1, "rows": 2}] and "Out of reach" in done.err
    assert not any(b"zyzzyva" in content for content in files_of(folder).values())
    assert not (folder / "derived").exists() and '"ann"' not in (folder / "manifest.json").read_text()

    workspace.ingest(log, log_of([(at(19.5), "ann", "zyzzyva again")]))
    assert workspace.topics().equals(twin.topics()) and workspace.novel().equals(twin.novel())
    assert workspace.status().select("rows", "aside_forgotten").row(0) == (len(others) + 3, 3)


def test_forget_takes_the_events_of_a_users_searches_and_refuses_a_placeholder(ingested, tmp_path):
    search = {"user_query": "tea", "timestamp": "2026-03-01T09:00:00Z"}
    click = {
        "action_name": "click",
        "timestamp": "2026-03-01T09:00:05Z",
        "event_attributes": {"object": {"object_id": "d"}},
    }
    records = [search | {"query_id": user, "client_id": user} for user in ("ann", "bob")]
    records += [click | {"query_id": user} for user in ("ann", "bob")]
    (log := tmp_path / "ubi.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    workspace = ingested(log)
    assert workspace.forget(["ann", "cy"]).row(0) == (2, 2)
    with pytest.raises(upwell.UpwellError, match="placeholder"):
        workspace.forget("anonymous")

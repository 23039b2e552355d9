"""What holds for every format."""

import gzip
import json
import pickle
import random
from contextlib import suppress

import polars as pl
import pytest
from format_logs import WRITERS, aside, console, ga4, lines, nested, searches, stored, ubi, written
from polars.testing import assert_frame_equal
from small_logs import at, files_of, log_of

import upwell
from upwell import UpwellError
from upwell.api.intake import inspect
from upwell.files import jsonlines
from upwell.logs.formats.recognition import read_logs
from upwell.logs.options import LogOptions

FOUND = {"nested": "table", "json_access": "access"}


def clean_log(name):
    log = log_of(searches())
    return log.drop("user") if name == "solr" else log


def same_searches(first, second):
    assert_frame_equal(first.novel(), second.novel())
    assert_frame_equal(stored(first).select("time", "query"), stored(second).select("time", "query"))


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_recognised_and_gives_the_clean_logs_searches(ingested, write, notes, name):
    workspace = ingested(write(written(name)), warm_up="0")
    assert workspace.sources()["format"].to_list() == [FOUND.get(name, name)]
    assert "query = " in notes.text
    same_searches(workspace, ingested(clean_log(name), warm_up="0"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_log_that_grows_adds_only_the_remainder(ingested, write, name):
    text = written(name).encode()
    workspace = ingested(write(text[: len(text) // 3]), warm_up="0")
    for end in (len(text) // 2, len(text) - 9, len(text), len(text)):
        workspace.ingest(write(text[:end]))
    workspace.ingest(write(gzip.compress(text), "log.1.gz"))
    same_searches(workspace, ingested(clean_log(name), warm_up="0"))
    assert workspace.status()["rows"][0] == 60


@pytest.mark.parametrize("name", WRITERS)
def test_history_takes_the_queries_of_any_format(write, tmp_path, name):
    workspace = upwell.Workspace(tmp_path / "w")
    workspace.add_history(write(written(name)), capacity=1000)
    answer = workspace.check_history(pl.DataFrame({"query": ["salt & pepper", "stove"]}))
    assert answer["seen"].to_list() == [True, False]


@pytest.mark.parametrize("writer", [ubi, ga4, nested])
def test_json_reads_alike_in_any_container(ingested, write, tmp_path, writer):
    records = [writer(*row) for row in searches()]
    hits = [{"_index": "log", "_id": str(n), "_source": record} for n, record in enumerate(records)]
    pl.DataFrame(records).write_parquet(tmp_path / "nested.parquet")
    containers = [
        lines(line for record in records for line in ({"index": {"_index": "log"}}, record)),
        lines(hits),
        lines(["# exported on Monday", "", *records]),
        json.dumps(records),
        json.dumps({"took": 3, "hits": {"total": 60, "hits": hits}}),
        lines({"hits": {"hits": page}} for page in (hits[:20], hits[20:])),
        "".join(json.dumps(record, indent=2) for record in records).replace("\n", "\r\n"),
        (tmp_path / "nested.parquet").read_bytes(),
    ]
    expected = ingested(log_of(searches()), warm_up="0")
    for content in containers:
        same_searches(ingested(write(content), warm_up="0"), expected)


def test_json_fields_are_named_by_dotted_path_however_late_they_appear(ingested, write):
    others = [{"at": {"utc": at(0).isoformat()}, "level": "info"}] * 2500
    typed = {"at": {"utc": at(1, 5).isoformat()}, "a": {"b": {"typed": "tent"}}}
    workspace = ingested(write(lines([*others, typed])), query_column="a.b.typed", time_column="at.utc")
    assert stored(workspace)["query"].to_list() == ["tent"]
    assert aside(workspace) == {"not_search": 2500}


def test_json_past_the_limits_is_refused(ingested, write, monkeypatch):
    deep = '{"a":' * 5000 + "1" + "}" * 5000
    brackets_in_text = json.dumps(nested(at(0, 1), "[" * 5000, "tent"))
    (log,) = inspect(write(written("nested") + lines([deep, brackets_in_text]))).to_dicts()
    assert log["rejected"] == [{"reason": "nested over 200 deep", "rows": 1, "first_line": 61}]
    with pytest.raises(UpwellError, match="cut short"):
        ingested(write(json.dumps([nested(*row) for row in searches()])[:-30]))
    monkeypatch.setattr(jsonlines, "MOST_DOCUMENT_BYTES", 1000)
    with pytest.raises(UpwellError, match="write it as JSON Lines"):
        ingested(write(json.dumps([nested(*row) for row in searches()])))


def test_a_tables_user_agent_and_page_columns_mark_noise(ingested):
    log = log_of(searches(4)).with_columns(
        user_agent=pl.Series(["Googlebot/2.1", "Mozilla/5.0 (Linux; Android 9; CUBOT X19)", None, ""]),
        page=pl.Series([1, 1, 2, None]),
    )
    assert aside(ingested(log)) == {"crawler": 1, "paging": 1}


def test_an_applications_log_behind_a_load_balancer_tells_users_apart(ingested, write):
    def record(time, user, query):
        headers = {"x-forwarded-for": f"{user}, 10.0.0.2", "cookie": f"a=1; sid={len(query) % 2}x"}
        return {"ts": time.isoformat(), "q": query, "req": {"remote_addr": "10.0.0.1", "headers": headers}}

    log = write(lines(record(*row) for row in searches()))
    assert stored(ingested(log))["user"].n_unique() == 7
    assert stored(ingested(log, user_cookie="sid"))["user"].n_unique() == 2


@pytest.mark.parametrize("name", [*WRITERS, "undated"])
def test_reading_can_be_sent_to_another_process(write, name):
    log = write("Top queries,Impressions\ntent,3\n" if name == "undated" else written(name))
    ((_, reading),) = read_logs([log], LogOptions(date="2026-01-05"))
    sent, piece = pickle.loads(pickle.dumps((reading.log, next(reading.table.pieces(reading.log.columns)))))
    assert len(sent.parse(piece.read()).searches) == (1 if name == "undated" else 60)


@pytest.mark.parametrize("name", ["access", "solr"])
def test_queries_that_look_like_a_servers_lines_do_not_change_the_format(ingested, write, name):
    log = log_of([(at(0, n), f"u{n}", line) for n, line in enumerate(written(name).splitlines())])
    assert ingested(write(log.write_csv(separator="\t"))).sources()["format"].to_list() == ["table"]


def test_a_folder_may_hold_logs_of_several_formats_and_other_files(ingested, write, notes, tmp_path):
    write(written("access"), "logs/access.log")
    write(written("solr"), "logs/solr.log")
    write("Logs of the shop.\nAsk before deleting.\n", "logs/README")
    write(b"\x89PNG" + bytes(100), "logs/chart.png")
    assert ingested(tmp_path / "logs").status()["searches"][0] == 120
    assert "Left out 2 sources with no queries" in notes.text


def test_inspect_shows_what_ingest_would_do_and_stores_nothing(command, write, tmp_path):
    log = write(written("access") + written("access", [(at(9), "10.9.9.9", "")]) + "junk\n")
    before = files_of(tmp_path)
    (found,) = command("inspect", log, "--json").rows
    assert (found["format"], found["rows"], found["searches"], found["users"]) == ("access", 62, 60, 7)
    assert {some["reason"]: some["rows"] for some in found["set_aside"]} == {"empty": 1, "not-search": 1}
    assert [search["query"] for search in found["first_searches"]] == [row[2] for row in searches(10)]
    assert "query = parameter q" in command("inspect", log).out
    assert command("inspect", log, "-o", tmp_path / "found.csv").status == 0
    (tmp_path / "found.csv").unlink()
    assert files_of(tmp_path) == before


def damaged(text, rng):
    marks = [bytes([byte]) for byte in b'"\\%&=?{}[]:, \r\x00\xff\xc3'] + [b"null", b"%ED%A0%80", b"\\u", b"9" * 30]
    for _ in range(40):
        place = rng.randrange(len(text))
        text = text[:place] + rng.choice([b"", *marks]) + text[place + rng.choice([0, 0, 1, 7, 60]) :]
    return text


@pytest.mark.parametrize("name", [*WRITERS, "console"])
def test_damage_never_crashes_a_parser_or_loses_a_line(write, name):
    whole = console([("2026-01-05", "tent", 3)] * 60) if name == "console" else written(name)
    rng, read = random.Random(name), 0
    for _ in range(12):
        text = damaged(whole.encode(), rng)
        with suppress(UpwellError):
            (log,) = inspect(write(text)).to_dicts()
            read += 1
            assert name == "console" or log["rows"] == len(text.strip(b"\n").split(b"\n"))
    assert read > 6

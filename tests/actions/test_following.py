import gzip
import json
import os
import threading

import pytest

import upwell
from upwell.pipeline import ingest

HEADER = "time,query\n"


def lines(first, last):
    return "".join(f"2026-03-01 09:{n // 60:02}:{n % 60:02},query {n}\n" for n in range(first, last))


@pytest.fixture
def follow(tmp_path):
    """One pass over a source, giving the queries that the workspace then holds."""
    workspace = upwell.Workspace(tmp_path / "shop")

    def call(source):
        workspace.watch(source, once=True, warm_up="0")
        novel = workspace.novel()
        assert novel["searches"].max() == 1
        return novel["query"].to_list()

    return call


def queries(count):
    return [f"query {n}" for n in range(count)]


@pytest.mark.parametrize("half", ["2026-03-01 09:0", "2026-03-01 09:00:03,que"])
def test_a_half_written_line_waits(follow, tmp_path, half):
    log = tmp_path / "searches.log"
    log.write_text(HEADER + lines(0, 3) + half)
    assert follow(log) == follow(log) == queries(3)
    log.write_text(HEADER + lines(0, 5))
    assert follow(log) == queries(5)


def test_a_last_line_that_nobody_finishes_counts(follow, tmp_path):
    log = tmp_path / "searches.log"
    log.write_text(HEADER + lines(0, 3).rstrip())
    assert follow(log) == queries(2)
    os.utime(log, (0, 0))
    assert follow(log) == queries(3)


@pytest.mark.parametrize(
    "rotated",
    ["searches.log.1", "searches.log-20260301.gz", "searches-2026-03-01.log", "searches.1.log", "old/searches.log.1"],
)
def test_lines_written_just_before_a_rotation_are_not_lost(follow, tmp_path, rotated):
    log = tmp_path / "searches.log"
    log.write_text(HEADER + lines(0, 3))
    (tmp_path / "searches-other.log").write_text(HEADER + lines(50, 60))
    follow(log)
    old = (HEADER + lines(0, 5)).encode()
    (tmp_path / "old").mkdir()
    (tmp_path / rotated).write_bytes(gzip.compress(old) if rotated.endswith(".gz") else old)
    log.unlink()
    assert follow(log) == queries(5)
    log.touch()
    assert follow(log) == queries(5)
    log.write_text(HEADER + lines(5, 9))
    assert follow(log) == queries(9)


def test_a_folder_is_followed_past_a_bad_file(follow, tmp_path, notes):
    (folder := tmp_path / "logs").mkdir()
    (folder / "a.csv").write_text(HEADER + lines(0, 3))
    assert follow(folder) == queries(3)
    (folder / "b.csv").write_text(HEADER + "soon,milk\n")
    (folder / "c.csv").write_text(HEADER + lines(3, 6))
    assert follow(folder) == queries(6)
    assert "b.csv" in notes.text


def test_many_small_additions_leave_few_files(follow, tmp_path):
    log = tmp_path / "searches.log"
    for count in range(1, 17):
        log.write_text(HEADER + lines(0, count))
        upwell.Workspace(tmp_path / "shop").watch(log, once=True, warm_up="14d")
    assert upwell.Workspace(tmp_path / "shop").status()["searches"][0] == 16
    assert len(list((tmp_path / "shop/searches").iterdir())) <= 4


def test_one_bad_line_in_a_small_addition_is_weighed_against_the_whole_file(follow, tmp_path):
    log = tmp_path / "searches.log"
    log.write_text(HEADER + lines(0, 300))
    follow(log)
    for count in (1, 2):
        with log.open("a") as file:
            file.write("soon,milk\n" + lines(299 + count, 300 + count))
        assert follow(log) == queries(300 + count)
    [rejects] = (tmp_path / "shop/rejects").iterdir()
    assert [line.split(",")[1] for line in rejects.read_text().splitlines()] == ["line", "302", "304"]


@pytest.mark.parametrize(("start", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("", "cp1252")])
def test_a_running_watch_reads_only_new_bytes_and_the_whole_file_is_still_known(tmp_path, monkeypatch, start, encoding):
    log, workspace, stop = tmp_path / "searches.log", upwell.Workspace(tmp_path / "shop"), threading.Event()
    log.write_text(start + HEADER + lines(0, 300), encoding)
    additions, whole_reads = [lines(300, 302), "soon,milk\n", lines(302, 304).replace("query", "café")], []
    recognise = ingest.longest_prefix
    monkeypatch.setattr(ingest, "longest_prefix", lambda *given: whole_reads.append(1) or recognise(*given))

    def wait(_):
        with log.open("a", encoding=encoding) as file:
            return not (additions and file.write(additions.pop(0)))

    monkeypatch.setattr(stop, "wait", wait)
    workspace.watch(log, stop=stop, warm_up="14d")
    assert len(whole_reads) == (4 if start else 1 if encoding == "utf-8" else 2)
    assert workspace.ingest(log)["rows"][0] == 0
    assert workspace.status().select("searches", "rejected_rows").row(0) == (304, 1)
    assert ",304," in next((tmp_path / "shop/rejects").iterdir()).read_text()


def test_a_json_array_needs_no_line_end(follow, tmp_path):
    rows = [{"time": f"2026-03-01 09:00:0{n}", "query": query} for n, query in enumerate(queries(3))]
    (log := tmp_path / "searches.json").write_text(json.dumps(rows, indent=1))
    assert follow(log) == queries(3)

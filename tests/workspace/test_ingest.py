import gzip
import json
import subprocess
import sys
import time

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from small_logs import at, csv_text, files_of, grocery, log_of

import upwell
from upwell import UpwellError

HEADER = "time,query\n"
LINES = [f"2026-01-{day:02} 10:00:00,query {day}\n" for day in range(1, 29)]


def searches(workspace):
    return workspace.status()["searches"][0]


@pytest.fixture
def write(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def test_the_same_file_again_adds_nothing(ingested, write):
    text = HEADER + "".join(LINES)
    workspace = ingested(write("a.csv", text), write("copy.csv", text))
    report = workspace.ingest(write("a.csv", text), write("b.bin", gzip.compress(text.encode())))
    assert report["rows"].to_list() == [0, 0]
    assert searches(workspace) == 28


@pytest.mark.parametrize("cut", [0, 1, 4, 12, 28])
def test_a_grown_file_adds_its_new_rows_even_if_a_line_was_half_written(ingested, write, cut):
    text = HEADER + "".join(LINES)
    workspace = ingested(write("a.csv", text[: len(HEADER + "".join(LINES[:20])) - cut]))
    workspace.ingest(write("a.csv", text))
    whole = ingested(write("whole.csv", text))
    assert_frame_equal(workspace.novel(), whole.novel())
    assert_frame_equal(workspace.status().drop("sources"), whole.status().drop("sources"))


def test_an_earlier_copy_of_a_file_adds_nothing(ingested, write):
    workspace = ingested(write("later.csv", HEADER + "".join(LINES)))
    workspace.ingest(write("earlier.csv", HEADER + "".join(LINES[:10])))
    assert searches(workspace) == 28


def test_files_that_only_start_alike_add_up(ingested, write):
    first, second = HEADER + "".join(LINES), HEADER + LINES[0] + "2026-01-02 11:00:00,other\n"
    assert searches(ingested(write("a.csv", first), write("b.csv", second))) == 30


def test_a_grown_frame_adds_its_new_rows(ingested):
    log = grocery(3).drop("user")
    workspace = ingested(log[:100])
    workspace.ingest(log.to_pandas(), log.to_arrow())
    assert searches(workspace) == len(log)


def test_one_search_in_several_rows_and_files_counts_once(ingested, write):
    header = "user,time,query,sku\n"
    first = write("a.csv", header + "u,2026-01-01 10:00:00,mug,1\nu,2026-01-01 10:00:00,mug,2\n")
    second = write("b.csv", header + "u,2026-01-01T11:00:00+01:00,mug,3\n-,2026-01-01 10:00:00,mug,\n" * 2)
    dated = write("c.csv", header + "u,2026-01-01,mug,\nu,2026-01-01 10:00,mug,\n" * 2)
    status = ingested(first, second, dated).status().row(0, named=True)
    assert (status["searches"], status["duplicate_rows"], status["rows"]) == (7, 3, 10)


def test_rejected_rows_are_listed_by_line_without_their_content(ingested, write, tmp_path):
    good = LINES[0] * 150
    log = write("a.csv", HEADER + good + '\n2026-01-01 10:00:00,"two\nlines"\nsecret,mug\n' + good + "a,secret,c\n")
    status = ingested(log).status()
    assert status.select("searches", "rejected_rows", "rows").row(0) == (301, 2, 303)
    (rejects,) = tmp_path.glob("workspace0/rejects/*")
    assert pl.read_csv(rejects).rows() == [
        (str(log), 155, "the time cannot be read"),
        (str(log), 306, "3 fields where the header has 2"),
    ]


def test_a_failed_ingest_leaves_the_workspace_as_it_was(ingested, write, tmp_path):
    workspace = ingested(grocery(2))
    before = files_of(tmp_path / "workspace0")
    good = write("good.csv", HEADER + "".join(LINES))
    cut_short = write("cut.gz", gzip.compress((HEADER + "".join(LINES) * 50).encode())[:-20])
    for bad, cause in ((write("bad.csv", HEADER + "never,mug\n"), "line 2"), (cut_short, "cut short")):
        with pytest.raises(UpwellError, match=cause):
            workspace.ingest(good, bad)
        assert files_of(tmp_path / "workspace0") == before
    with pytest.raises(UpwellError):
        upwell.Workspace(tmp_path / "fresh").ingest(cut_short)
    assert not (tmp_path / "fresh").exists()


def test_a_killed_ingest_changes_nothing_and_can_be_run_again(ingested, write, tmp_path):
    workspace, folder = ingested(grocery(2)), tmp_path / "workspace0"
    before, parts = workspace.status(), len(list(folder.glob("searches/*")))
    logs = [write(f"{number}.csv", HEADER + f"2026-02-01 10:00:00,q{number}\n" * 50) for number in range(150)]
    with subprocess.Popen([sys.executable, "-m", "upwell", "ingest", *logs, "-w", folder]) as process:
        while len(list(folder.glob("searches/*"))) == parts and process.poll() is None:
            time.sleep(0.001)
        process.kill()
    assert_frame_equal(workspace.status(), before)
    workspace.ingest(logs)
    assert searches(workspace) == before["searches"][0] + 7500
    assert len(list(folder.glob("searches/*"))) == parts + 150


def test_removing_a_source_undoes_it(ingested, write, command, tmp_path):
    workspace = ingested(grocery(2))
    before = workspace.status()
    workspace.ingest(write("a.csv", HEADER + "".join(LINES[:9])))
    workspace.ingest(write("a.csv", HEADER + "".join(LINES)))
    assert workspace.sources()["extends"].to_list() == [None, None, 2]
    assert len(command("sources", "remove", "2", "-w", tmp_path / "workspace0", "--json").rows) == 1
    assert_frame_equal(workspace.status(), before)


def test_user_ids_are_stored_only_as_salted_hashes(ingested, tmp_path):
    log = log_of([(at(day, 1), "jo.doe@example.com", "mug") for day in range(3)])
    hashes = []
    for name in ("workspace0", "workspace1"):
        ingested(log)
        assert not any(b"jo.doe" in content for content in files_of(tmp_path / name).values())
        hashes.append(pl.read_parquet(tmp_path / name / "searches")["user"].unique().item())
    assert hashes[0] != hashes[1]


def test_sampling_keeps_whole_users_and_the_same_ones_everywhere(ingested):
    log = log_of([(at(day, user), f"u{user}", f"q{user}x") for user in range(2000) for day in (0, 1)])
    first, second = (ingested(log, sample="10%", warm_up="0") for _ in range(2))
    assert_frame_equal(first.novel(), second.novel())
    assert set(first.novel()["searches"]) == {2}
    assert 150 < len(first.novel()) < 250
    assert first.status().select("rows", "aside_not_sampled").row(0) == (4000, 4000 - searches(first))


@pytest.mark.parametrize("option", [{"language": "german"}, {"warm_up": "3d"}, {"sample": "50%"}])
def test_settings_fixed_at_creation_cannot_change(ingested, option):
    with pytest.raises(UpwellError, match="start a new workspace"):
        ingested(grocery(2)).ingest(grocery(3), **option)


@pytest.mark.parametrize(("step", "novel_from"), [("1d", at(14)), ("7d", at(21))])
def test_the_warm_up_suits_the_period_however_the_files_arrive(ingested, step, novel_from):
    dates = pl.date_range(at(0).date(), at(40).date(), step, eager=True)
    workspace = ingested(pl.DataFrame({"date": dates[:1], "query": "mug"}))
    workspace.ingest(pl.DataFrame({"date": dates[1:], "query": "mug"}))
    assert workspace.status()["novel_from"][0] == novel_from


def test_damage_and_newer_formats_are_named(ingested, write, tmp_path):
    workspace, folder = ingested(write("a.csv", csv_text(grocery(2)))), tmp_path / "workspace0"
    (part,) = folder.glob("searches/*")
    content = bytearray(part.read_bytes())
    content[len(content) // 2] ^= 1
    part.write_bytes(content)
    with pytest.raises(UpwellError, match=f"{part.name} is damaged"):
        workspace.status()
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(UpwellError, match="newer Upwell"):
        workspace.status()
    manifest.unlink()
    with pytest.raises(UpwellError, match="is missing"):
        workspace.ingest(grocery(1))
    assert part.exists()


def test_an_ingest_with_another_stemmer_says_so(tmp_path, notes):
    workspace, manifest = upwell.Workspace(tmp_path), tmp_path / "manifest.json"
    workspace.ingest(grocery(2))
    assert "PyStemmer" not in notes.text
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"stemmer_version": "2.2.0"}))
    workspace.ingest(grocery(3))
    assert "was made with PyStemmer 2.2.0" in notes.text


def test_overlapping_exports_without_users_are_pointed_out_and_can_be_replaced(ingested, notes):
    log = grocery(10).sort("time")
    early, late = log.filter(pl.col("time") < at(7)), log.filter(pl.col("time") >= at(4))
    ingested(early, late)
    ingested(log.drop("user").gather_every(2), log.drop("user").gather_every(2, 1))
    assert "repeat" not in notes.text
    workspace = ingested(early.drop("user"), late.drop("user"))
    assert "seems to repeat DataFrame from 2026-01-09" in notes.text
    workspace.ingest(late.drop("user"), replace=True)
    assert searches(workspace) == len(log)


def test_pandas_periods_intervals_and_columns_are_read(ingested):
    frame = grocery(3).to_pandas().assign(time=lambda log: log["time"].dt.tz_localize(None).dt.to_period("D"))
    frame["band"] = pd.cut(range(len(frame)), 3)
    status = ingested(frame).status()
    assert (status["searches"][0], status["first_time"][0]) == (len(frame), at(0))
    assert frame["time"].dtype == "period[D]"
    for queries in (frame["query"], frame["query"].to_numpy(), pa.array(frame["query"])):
        assert_frame_equal(upwell.cluster(queries), upwell.cluster(frame["query"].tolist()))

"""After any fault, nothing is lost or doubled, and a rerun gives the clean run's answer."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from limited import run_with_small_files
from receiver import receiving
from small_logs import at, csv_text, demand, files_of, grocery

import upwell
from upwell.cli.main import run

KILLS = int(os.environ.get("UPWELL_TEST_KILLS", "12"))
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        f"upwell.{name}"
        for name in ("cli.main", "api.workspace", "pipeline.ingest", "pipeline.watching", "pipeline.compaction")
    ]
)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A folder with a workspace of 66 days, and the log that has since grown by four."""
    folder = tmp_path_factory.mktemp("faults")
    log = pl.concat([grocery(70, rate=2), demand("kombucha", [5, 9, 14], first_day=67)]).sort("time", "user")
    (folder / "log.csv").write_text(csv_text(log.filter(pl.col("time") < at(66))))
    workspace = upwell.Workspace(folder / "shop")
    workspace.add_history(pl.DataFrame({"query": ["tea"]}), capacity=1000)
    workspace.ingest(folder / "log.csv")
    workspace.topics()
    (folder / "log.csv").write_text(csv_text(log))
    return folder


@pytest.fixture
def fresh(scene, tmp_path):
    def copy():
        shutil.rmtree(tmp_path / "shop", ignore_errors=True)
        return shutil.copytree(scene / "shop", tmp_path / "shop")

    return copy


def holdings(folder):
    workspace = upwell.Workspace(folder)
    return workspace.status().drop("sources").rows(), workspace.novel().rows()


def answers(folder):
    return holdings(folder), upwell.Workspace(folder).topics().rows()


def started(*arguments, target=run):
    process = PROCESSES.Process(target=target, args=[list(map(str, arguments))])
    process.start()
    return process


@pytest.mark.parametrize("name", ["ingest", "compact", "watch"])
def test_a_kill_at_any_moment_loses_and_doubles_nothing(name, scene, fresh, command, monkeypatch):
    monkeypatch.setenv("UPWELL_WEBHOOK_SECRET", "whsec_" + "QUJD" * 8)
    with receiving() as receiver:
        arguments = {
            "ingest": ["ingest", scene / "log.csv"],
            "compact": ["compact", "--before", "2026-01-12", "--yes"],
            "watch": ["watch", scene / "log.csv", "--once", "--notify", receiver.url("json")],
        }[name]
        before = holdings(folder := fresh())
        for _ in range(2):
            process = started(*arguments, "-w", fresh())
            begun = time.monotonic()
            process.join()
        seconds, clean = time.monotonic() - begun, answers(folder)
        sent, moments = {post.body for post in receiver.posts}, random.Random(0)
        assert process.exitcode == 0 and len(sent) == (name == "watch")
        for kill in range(-(-KILLS // 3)):
            receiver.posts.clear()
            process = started(*arguments, "-w", fresh())
            # Start-up writes nothing, so later moments are favoured.
            time.sleep(seconds * moments.random() ** 0.5)
            os.kill(process.pid, signal.SIGINT if kill % 4 == 3 else signal.SIGKILL) if process.is_alive() else None
            process.join()
            assert holdings(folder) in (before, clean[0])
            assert command(*arguments, "-w", folder).status == 0
            assert answers(folder) == clean
            assert {post.body for post in receiver.posts} == sent
            assert len(list(folder.glob("outbox/alert_*"))) == len(sent)


@pytest.mark.parametrize("name", ["ingest", "compact", "forget", "history", "topics"])
def test_a_full_disk_changes_nothing(name, scene, fresh, command):
    arguments = {
        "ingest": ["ingest", scene / "log.csv"],
        "compact": ["compact", "--before", "2026-01-12", "--yes"],
        "forget": ["forget", "milk/3/0"],
        "history": ["history", "add", scene / "log.csv"],
        "topics": ["topics", "--keep", "all"],
    }[name]
    command(*arguments, "-w", folder := fresh())
    clean, before = answers(folder), files_of(fresh())
    process = started(*arguments, "-w", folder, target=run_with_small_files)
    process.join()
    assert process.exitcode == 2 and files_of(folder) == before
    assert command(*arguments, "-w", folder).status == 0 and answers(folder) == clean


def test_writers_take_turns_and_readers_see_only_whole_writes(fresh, tmp_path):
    folder, logs = fresh(), [tmp_path / f"{number}.csv" for number in range(4)]
    for number, log in enumerate(logs):
        log.write_text(csv_text(demand(f"extra {number}", [50] * 10, first_day=50)))
    start, seen = holdings(folder)[0][0][0], set()
    writers = [started("ingest", log, "-w", folder) for log in [*logs, logs[0]]]
    while any(writer.is_alive() for writer in writers):
        seen.add(upwell.Workspace(folder).status()["searches"][0] - start)
    assert seen <= {0, 500, 1000, 1500, 2000}
    assert holdings(folder)[0][0][0] == start + 2000


def test_a_reader_survives_the_removal_of_the_files_that_it_reads(fresh):
    workspace = upwell.Workspace(fresh())
    with ThreadPoolExecutor(1) as pool:
        removing = pool.submit(lambda: [workspace.forget(f"milk/{day}/0") for day in range(6)])
        while not removing.done():
            assert workspace.topics(kind="all").is_empty()
        removing.result()


@pytest.mark.parametrize(
    "pattern",
    ["manifest.json", "searches/*", "history/*", "derived/*/days_*/totals.parquet", "derived/*/grouper_*/keys.npy"],
)
@pytest.mark.parametrize("harm", ["overwritten", "cut", "gone"])
def test_a_damaged_file_is_named(fresh, command, pattern, harm):
    folder = fresh()
    path = sorted(folder.glob(pattern))[-1]
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + (b"\xff" * 16 + content[middle + 16 :]) * (harm == "overwritten"))
    if harm == "gone":
        path.unlink()
    for answer in folder.glob("derived/answer_*"):
        answer.unlink()
    done = command("topics", "-w", folder)
    assert done.status == 2 and path.name in done.err


def test_a_damaged_answer_is_named_and_worked_out_again(fresh, command):
    clean = command("topics", "-w", folder := fresh(), "--kind", "all", "--json").out
    for answer in folder.glob("derived/answer_*"):
        answer.write_bytes(answer.read_bytes()[:-40])
    done = command("topics", "-w", folder, "--kind", "all", "--json")
    assert done.out == clean and "answer_" in done.err


def test_a_workspace_from_a_newer_version_is_left_alone(fresh, command, scene):
    manifest = fresh() / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99, "novelty": 1}))
    before = files_of(manifest.parent)
    for arguments in (["topics"], ["ingest", scene / "log.csv"], ["forget", "x"]):
        done = command(*arguments, "-w", manifest.parent)
        assert done.status == 2 and "newer" in done.err
    assert files_of(manifest.parent) == before

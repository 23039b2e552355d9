"""On a real Dask scheduler with two worker processes."""

import gzip
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import psutil
import pytest
from distributed import Client
from format_logs import written
from opensearch import free_port
from receiver import eventually

import upwell
from upwell.files.sources import open_table
from upwell.parallel import sharing_work

DASK = str(Path(sys.executable).with_name("dask"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Cluster:
    def __init__(self):
        port = str(free_port())
        self.address, self.workers = f"tcp://127.0.0.1:{port}", {}
        local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        self._local, self.scheduler = (local, subprocess.Popen([DASK, "scheduler", "--port", port, *local], **QUIET))
        self.client = Client(self.address, timeout=120, set_as_default=False)

    def staff(self):
        for name in {"a", "b"} - {name for name, worker in self.workers.items() if worker.poll() is None}:
            options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--name", name, *self._local]
            self.workers[name] = subprocess.Popen([DASK, "worker", self.address, *options], cwd="/", **QUIET)
        self.client.wait_for_workers(2, 120)

    def running(self):
        """The tasks in hand, by the name of their worker."""
        names = {address: info["name"] for address, info in self.client.scheduler_info()["workers"].items()}
        return {names[address]: tasks for address, tasks in self.client.processing().items() if address in names}


@pytest.fixture(scope="module")
def started():
    cluster = Cluster()
    yield cluster
    cluster.client.close()
    for process in (*cluster.workers.values(), cluster.scheduler):
        process.kill()
        process.wait()


@pytest.fixture
def cluster(started):
    started.staff()
    return started


@pytest.fixture(scope="module")
def large_log(tmp_path_factory):
    """Over several blocks long."""
    path = tmp_path_factory.mktemp("logs") / "large.csv"
    log = upwell.simulate(60_000, days=30, seed=2).log
    log.with_columns(pl.col("query").replace("sofa", 'Sofá, "large"\nand soft'), padding=pl.lit("x" * 400)).write_csv(
        path
    )
    return path


def test_every_distributed_command_gives_the_local_result(cluster, shop, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv.gz").write_bytes(gzip.compress(shop.log.write_csv().encode()))
    shop.log.head(500).select("query").write_csv("old.csv")
    upwell.relevance.simulate(40).write_csv("judged.csv")
    for line in (
        "history add old.csv --capacity 1000 -w {}",
        "ingest log.csv.gz -w {}",
        "topics -w {}",
        "backtest --horizon 1d --models last auto --dates 3 -w {}",
        "relevance compare judged.csv --models logistic --folds 3",
    ):
        there = command(*line.format("there").split(), "--json", "--scheduler", cluster.address)
        here = command(*line.format("here").split(), "--json")
        assert [row | {"source": 0} for row in there.rows] == [row | {"source": 0} for row in here.rows]
        assert len(there.err.splitlines()) == len(here.err.splitlines())
    refused = command("ingest", "old.csv", "-w", "there", "--scheduler", cluster.address)
    assert refused.status == 2 and "no time column" in refused.err


@pytest.mark.parametrize("name", ["access", "solr", "ubi", "ga4"])
def test_other_formats_are_read_on_a_cluster_as_they_are_here(cluster, ingested, tmp_path, name):
    (log := tmp_path / "searches.log").write_text(written(name), "utf-8")
    there, here = ingested(log, scheduler=cluster.address).status(), ingested(log).status()
    assert here["searches"][0] == 60
    assert there.select("searches", "first_time", "last_time").equals(
        here.select("searches", "first_time", "last_time")
    )


def test_bulk_data_stays_on_the_shared_file_system(cluster, large_log, tmp_path):
    def read_here():
        return psutil.Process().io_counters().read_chars

    upwell.Workspace(tmp_path / "warm").ingest(upwell.simulate(100).log, scheduler=cluster.address)
    before = read_here()
    upwell.Workspace(tmp_path / "there").ingest(large_log, scheduler=cluster.address)
    assert read_here() - before < large_log.stat().st_size / 20
    with sharing_work(ThreadPoolExecutor(1), 1):
        table = open_table(large_log)
        pieces = list(table.pieces(["query"]))
    assert len(pickle.dumps(pieces)) < 20_000
    assert sum(len(pickle.loads(pickle.dumps(piece)).read().table) for piece in pieces) == len(pl.read_csv(large_log))


@pytest.mark.parametrize("coordinating", [False, True])
def test_a_worker_killed_part_way_changes_nothing(cluster, large_log, ingested, tmp_path, coordinating):
    there = upwell.Workspace(tmp_path / "there")

    def victim():
        running = cluster.running()
        leaders = {name for name, tasks in running.items() if any("coordinate" in str(task) for task in tasks)}
        under_way = sum(map(len, running.values())) > 1
        return under_way and leaders and (leaders if coordinating else set(running) - leaders).pop()

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(there.ingest, large_log, scheduler=cluster.address)
        cluster.workers[name := eventually(victim)].kill()
        cluster.workers[name].wait()
        job.result()
    here = ingested(large_log)
    assert there.status().equals(here.status()) and there.novel().equals(here.novel())


def test_a_scheduler_that_is_not_there_is_named(command, tmp_path, monkeypatch):
    monkeypatch.setattr("upwell.distribution._CONNECT_SECONDS", 0.2)
    done = command("ingest", "log.csv", "-w", tmp_path, "--scheduler", f"127.0.0.1:{free_port()}")
    assert done.status == 2 and "No Dask scheduler" in done.err

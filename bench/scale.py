"""How cost grows: python bench/scale.py SHARED SCRATCH [large] [daily] [history] [cluster]"""

import argparse
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import polars as pl
from harness import UPWELL, Cost, compare, run
from pipeline import made

import upwell

DAILY_ROWS = 100_000


def large(options: argparse.Namespace) -> None:
    for rows in options.rows:
        log, folder = made("plain", options, rows), options.scratch / f"workspace-{rows}"
        shutil.rmtree(folder, ignore_errors=True)
        steps = {
            "ingest": [UPWELL, "ingest", log, "-w", folder, "--memory", "4GB"],
            "topics": [UPWELL, "topics", "-w", folder, "-o", options.scratch / "topics.parquet"],
        }
        for name, command in steps.items():
            cost = run(command)
            print(f"{name}, {rows:,} searches: {cost}, {rows / cost.seconds:,.0f} a second")


def daily(options: argparse.Namespace) -> None:
    """The generator's 56 days are stretched to 91, all alike."""
    log = pl.read_csv(made("plain", options, 91 * DAILY_ROWS), try_parse_dates=True)
    log = log.with_columns(time=pl.col("time").min() + (pl.col("time") - pl.col("time").min()) * (91 / 56))
    log = log.with_columns(day=(pl.col("time") - pl.col("time").min()).dt.total_days() + 1)
    folder, done, contestants = options.scratch / "daily", 0, {}
    shutil.rmtree(folder, ignore_errors=True)

    def add(first: int, last: int, workspace: Path) -> Cost:
        file = options.scratch / f"days-{first}-{last}.csv"
        log.filter(pl.col("day").is_between(first, last)).drop("day").write_csv(file)
        topics = [UPWELL, "topics", "-w", workspace, "-o", options.scratch / "topics.parquet"]
        return run([UPWELL, "ingest", file, "-w", workspace], topics)

    def again(day: int) -> Cost:
        shutil.rmtree(trial := options.scratch / "trial", ignore_errors=True)
        return add(day, day, shutil.copytree(options.scratch / f"before-{day}", trial))

    for day in (36, 91):
        add(done + 1, done := day - 1, folder)
        shutil.rmtree(kept := options.scratch / f"before-{day}", ignore_errors=True)
        shutil.copytree(folder, kept)
        contestants[day] = partial(again, day)
    costs = compare(contestants, 3)
    early, late = costs[36].seconds, costs[91].seconds
    print(f"ingest + topics, {DAILY_ROWS:,} a day: day 36 {early:.1f} s, day 91 {late:.1f} s, {late / early:.2f}x")


def history(options: argparse.Namespace) -> None:
    def numbered(start: int) -> pl.Series:
        return "query " + pl.int_range(start, start + 10_000_000, eager=True).cast(pl.String)

    keys, seconds = 1_000_000_000, 0.0
    seen = upwell.History(keys)
    for start in range(0, keys, 10_000_000):
        strings, started = numbered(start), time.perf_counter()
        seen.add(strings)
        seconds += time.perf_counter() - started
    unseen, started = ([numbered(keys + start) for start in range(0, 50_000_000, 10_000_000)], time.perf_counter())
    wrong = sum(seen.contains(strings).sum() for strings in unseen) / 50_000_000
    checking = 50 / (time.perf_counter() - started)
    assert all(seen.contains(numbered(start)).all() for start in range(0, keys, 250_000_000))
    print(f"history of {keys:,} keys: {seen.nbytes / 1e9:.2f} GB, {wrong:.4%} false positives")
    print(f"add {keys / seconds / 1e6:.1f} M/s, contains {checking:.1f} M/s")


def cluster(options: argparse.Namespace) -> None:
    """Each worker has one thread and one core, as a small machine of its own would."""
    dask, address, folder = (Path(sys.executable).with_name("dask"), "tcp://127.0.0.1:8799", options.scratch / "shared")
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    start = partial(subprocess.Popen, stderr=subprocess.DEVNULL)
    large_log, small_log = made("plain", options, 20_000_000), made("plain", options, 500_000)
    best_buy = options.shared / "data" / "logs" / "bestbuy"
    judged = options.shared / "data" / "relevance" / "stats202" / "training.csv"
    jobs = {
        "ingest of 20 million": (None, ["ingest", large_log, "-w", folder]),
        "history add of 20 million": (None, ["history", "add", large_log, "--capacity", "20000000", "-w", folder]),
        "topics of 500,000": (small_log, ["topics", "-w", folder, "--json"]),
        "backtest of Best Buy": (best_buy, ["backtest", "-w", folder, "--models", "auto", "last"]),
        "relevance compare": (None, ["relevance", "compare", judged, "--models", "portable", "--folds", "4"]),
    }

    def afresh(log: Path | None, arguments: list[object]) -> Cost:
        shutil.rmtree(folder, ignore_errors=True)
        if log is not None:
            run([UPWELL, "ingest", log, "-w", folder])
        return run([UPWELL, *arguments, "--scheduler", address])

    processes = [start([dask, "scheduler", "--port", "8799", *local])]
    try:
        for core in (0, 1):
            worker = [dask, "worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0", *local]
            processes.append(start(["taskset", "--cpu-list", str(core), *worker]))
            time.sleep(5)
            for name, cost in compare({name: partial(afresh, *job) for name, job in jobs.items()}, 1).items():
                print(f"{core + 1} workers, {name}: {cost}")
    finally:
        for process in processes:
            process.kill()


CASES = {"large": large, "daily": daily, "history": history, "cluster": cluster}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder with 35 GB free")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000_000, 200_000_000])
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for case in given.cases:
        CASES[case](given)

"""Times the main job beside its peers: python bench/pipeline.py SHARED SCRATCH [CASE...]"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import logs
import polars as pl
from harness import UPWELL, Cost, compare, run

import upwell

ROWS = 20_000_000


def made(kind: str, options: argparse.Namespace, rows: int) -> Path:
    return getattr(logs, f"{kind}_log")(options.shared, options.scratch, rows)


def ingest_and_series(kind: str, rows: int, options: argparse.Namespace) -> None:
    log, workspace = made(kind, options, rows), options.scratch / "workspace"

    def ours() -> Cost:
        shutil.rmtree(workspace, ignore_errors=True)
        return run(
            [UPWELL, "ingest", "--warm-up", "28d", log, "-w", workspace],
            [UPWELL, "series", "--all", "-w", workspace, "-o", options.scratch / "series.parquet"],
        )

    peer = partial(run, [sys.executable, options.shared / "bench" / "peers.py", "ingest", log])
    costs = compare({"upwell": ours, "peer": peer}, options.rounds)
    speed_up = costs["peer"].seconds / costs["upwell"].seconds
    print(f"ingest + series, {kind}, {rows:,} rows: upwell {costs['upwell']}, DuckDB {costs['peer']}, {speed_up:.2f}x")


def history(options: argparse.Namespace) -> None:
    log = made("plain", options, ROWS)
    column = pl.read_csv(log, columns=["query"])["query"].unique()
    rates: dict[str, list[list[float]]] = {"abloom": [], "upwell, column": [], "upwell, list": []}
    for _ in range(options.rounds + 1):
        printed = subprocess.check_output([sys.executable, options.shared / "bench" / "peers.py", "bloom", log])
        rates["abloom"].append([float(rate) for rate in re.findall(rb"([\d.]+) M", printed)])
        for name, strings in (("upwell, column", column), ("upwell, list", column.to_list())):
            seen = upwell.History(200_000_000, 1e-4)
            rates[name].append([len(column) / _seconds(step, strings) / 1e6 for step in (seen.add, seen.contains)])
    for name, measured in rates.items():
        add, check = (statistics.median(step) for step in zip(*measured[1:], strict=True))
        print(f"history, {name}: add {add:.1f} M/s, contains {check:.1f} M/s")

    full = upwell.History(len(column) // 8, 1e-4)
    unseen = column + " unseen"
    for times in (1, 8):
        full.add(column[: times * full.capacity])
        bits = 8 * full.nbytes / sum(layer.capacity for layer in full.layers)
        print(
            f"history at {times}x capacity: {full.contains(unseen).mean():.4%} false positives, {bits:.1f} bits a key"
        )


def _seconds(step, strings) -> float:
    started = time.perf_counter()
    step(strings)
    return time.perf_counter() - started


def commands(options: argparse.Namespace) -> None:
    parts = sorted((options.shared / "data" / "logs" / "bestbuy").glob("*.csv"))
    scan = partial(run, [UPWELL, "scan", *parts, "--as-of", "2011-10-01"])
    for name, cost in compare({"scan": scan, "--help": partial(run, [UPWELL, "--help"])}, options.rounds).items():
        print(f"{name}: {cost}")


CASES = {
    "commands": commands,
    "small": partial(ingest_and_series, "plain", ROWS // 10),
    "plain": partial(ingest_and_series, "plain", ROWS),
    "shuffled": partial(ingest_and_series, "shuffled", ROWS),
    "wordy": partial(ingest_and_series, "wordy", ROWS),
    "history": history,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with bench/ and data/")
    parser.add_argument("scratch", type=Path, help="a folder with 5 GB free")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    for case in options.cases:
        CASES[case](options)

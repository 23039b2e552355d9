"""Times alerts and the dashboard on a large workspace: python bench/live.py SHARED SCRATCH [watch] [serve]"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import requests
from harness import UPWELL, run
from logs import plain_log

import upwell
from upwell.simulation.catalogue import made_up_names

RATE, PLANTED_USERS, PLANTED_EVERY, CLIENTS = 2000, 40, 20, 20


def grouped_workspace(options: argparse.Namespace) -> Path:
    folder = options.scratch / f"workspace-{options.rows}"
    if not folder.exists():
        run([UPWELL, "ingest", plain_log(options.shared, options.scratch, options.rows), "-w", folder])
    run([UPWELL, "topics", "-w", folder, "-o", options.scratch / "topics.parquet"])
    return folder


def watch(options: argparse.Namespace) -> None:
    """Each planted topic's users come within one second, and the clock starts when that second is written."""
    folder, growing = options.scratch / "watched", options.scratch / "growing.csv"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(grouped_workspace(options), folder, copy_function=os.link)
    source = pl.scan_csv(plain_log(options.shared, options.scratch, options.rows), try_parse_dates=True)
    start = source.select(pl.col("time").max()).collect().item() + timedelta(seconds=1)
    stream = _like_the_log(options, RATE * (options.seconds + 1))
    names, written, heard = made_up_names(200, np.random.default_rng(0)), {}, {}

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alert = json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]
            heard.setdefault(alert["label"], time.monotonic())
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    def write(second: int) -> None:
        rows = stream[second * RATE : (second + 1) * RATE]
        if planted := second % PLANTED_EVERY == PLANTED_EVERY // 4 and f"{names.pop()} {names.pop()}":
            users = [f"p{second}-{number}" for number in range(PLANTED_USERS)]
            rows = pl.concat([rows[PLANTED_USERS:], pl.DataFrame({"user": users, "query": planted})])
        with growing.open("ab" if second else "wb") as file:
            timed = rows.select(pl.lit(start + timedelta(seconds=second)).alias("time"), "user", "query")
            timed.write_csv(file, include_header=not second, datetime_format="%Y-%m-%d %H:%M:%S")
        if planted:
            written[planted] = time.monotonic()

    write(0)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = [UPWELL, "watch", growing, "-w", folder, "--webhook", f"http://127.0.0.1:{server.server_port}/"]
    secret = {"UPWELL_WEBHOOK_SECRET": "whsec_" + "QUJD" * 8}
    launched = time.monotonic()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | secret
    ) as watcher:
        next(line for line in watcher.stderr if line.startswith(b"Watching"))
        began = time.monotonic()
        for second in range(1, options.seconds + 1):
            time.sleep(max(0, began + second - time.monotonic()))
            write(second)
        time.sleep(10)
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{watcher.pid}/status").read_text())[1]
        watcher.kill()
    delays = [heard.get(label, np.inf) - moment for label, moment in written.items()]
    others = len(set(heard) - set(written))
    print(f"watch: ready in {began - launched:.0f} s, {int(peak) / 1e6:.1f} GB, {others} other alerts")
    print(f"{len(delays)} planted topics: median {np.median(delays):.1f} s, slowest {max(delays):.1f} s")
    print(" ".join(f"{delay:.1f}" for delay in delays))


def _like_the_log(options: argparse.Namespace, rows: int) -> pl.DataFrame:
    """The log's own popular queries at their own rates, and in place of its one-offs, new ones."""
    queries = pl.read_csv(plain_log(options.shared, options.scratch, options.rows), columns=["user", "query"])
    drawn = queries.with_columns(once=pl.len().over("query") == 1).sample(rows, with_replacement=True, seed=0)
    first_word = pl.col("query").str.extract(r"^(\S+)")
    other = pl.concat_str(first_word.shuffle(1), first_word.shuffle(2), first_word.shuffle(3), separator=" ")
    return drawn.select("user", query=pl.when("once").then(other).otherwise("query"))


def serve(options: argparse.Namespace) -> None:
    judged = upwell.relevance.simulate(300)
    model = upwell.relevance.train(judged, output=options.scratch / "model.json")
    command = [
        UPWELL,
        "serve",
        "-w",
        grouped_workspace(options),
        "--port",
        "0",
        "--relevance",
        options.scratch / "model.json",
    ]
    launched = time.monotonic()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        url = next(filter(None, (re.search(r"(http://\S+)/", line) for line in server.stderr)))[1]
        ids = [row["topic_id"] for row in requests.get(f"{url}/api/topics?limit=10000").json()]
        print(f"serve: first answer after {time.monotonic() - launched:.0f} s")

        def browse(seed: int) -> list[float]:
            with requests.Session() as session:
                return [_timed(session.get, f"{url}/topics/{id}") for id in random.Random(seed).choices(ids, k=100)]

        with ThreadPoolExecutor(CLIENTS) as pool:
            _tell(f"topic pages, {CLIENTS} clients", [one for some in pool.map(browse, range(CLIENTS)) for one in some])
        body = {"candidates": judged.select(model.signals).head(100).to_dicts()}
        with requests.Session() as session:
            _tell("scoring 100 candidates", [_timed(session.post, f"{url}/api/score", json=body) for _ in range(200)])
            _tell("the first page", [_timed(session.get, url) for _ in range(20)])
        server.kill()


def _timed(call, *arguments, **keywords) -> float:
    started = time.perf_counter()
    call(*arguments, **keywords).raise_for_status()
    return time.perf_counter() - started


def _tell(name: str, seconds: list[float]) -> None:
    median, slow = 1000 * np.percentile(seconds, [50, 95])
    print(f"{name}: median {median:.1f} ms, 95th percentile {slow:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("cases", nargs="*", default=["watch", "serve"])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--seconds", type=int, default=600)
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for case in given.cases:
        {"watch": watch, "serve": serve}[case](given)

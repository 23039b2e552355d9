"""Times every command and library call on small, large and awkward inputs: python bench/everything.py SCRATCH

The inputs are simulated with seeds that nothing was tuned on. A row much slower than `plain` is the gap to fix first.
"""

import argparse
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import UPWELL, run

import upwell

QUERY = pl.col("query")
_HANZI = {letter: chr(0x4E00 + 37 * place) for place, letter in enumerate("abcdefghijklmnopqrstuvwxyz")}

SHAPES: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
    "plain": lambda log: log,
    "one hot query": lambda log: log.with_columns(
        query=pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("gift card")).otherwise(QUERY)
    ),
    "a word in all": lambda log: log.with_columns("acme " + QUERY),
    "long queries": lambda log: log.with_columns(
        pl.concat_str(QUERY, *(QUERY.shuffle(seed) for seed in range(9)), separator=" ")
    ),
    "Chinese": lambda log: log.with_columns(QUERY.str.to_lowercase().str.replace_many(_HANZI | {" ": ""})),
    "no users": lambda log: log.drop("user"),
}

LOG_COMMANDS = (
    "ingest {log} -w {w}",
    "topics -w {w} --json",
    "topics -w {w} --json --kind all",
    "gaps -w {w}",
    "series --all -w {w} -o {out}.parquet",
    "cluster {log} -o {out}.parquet",
    "report -w {w} -o {out}.html",
)
"""These run on every shape, and the rest on the plain one."""
OTHER_COMMANDS = (
    "scan {log}",
    "inspect {log}",
    "status -w {w}",
    "sources -w {w}",
    "novel -w {w} -o {out}.parquet",
    "repeats -w {w}",
    "topic sofa -w {w}",
    "transitions -w {w}",
    "backtest -w {w} --models auto last --dates 4",
    "digest -w {w}",
    "watch {log} -w {w} --once",
    "export ads -w {w} -o {out}.csv",
    "export synonyms -w {w}",
    "forget u7 -w {w}",
    "compact -w {w} --before 2026-01-15 --yes",
    "history add {log} -w {w}",
    "history check {log} -w {w} -o {out}.parquet",
    "simulate --searches {rows} -o {out}.parquet",
    "bids {ads} --json",
    "ingest {clicks} -w {w}-clicks",
    "relevance judge -w {w}-clicks -o {out}.csv",
    "relevance describe {judged}",
    "relevance compare {judged} --models logistic,tree",
    "relevance train {judged} --portable -o {out}.json",
    "relevance predict {out}.json {judged} --run {out}.run -o {out}.parquet",
    "relevance evaluate {judged} {out}.run",
    "relevance export {out}.json --to solr -o {out}-solr.json",
)


def time_commands(files: dict[str, object], lines: tuple[str, ...], label: str) -> None:
    for line in lines:
        name = " ".join(word for word in line.split() if word.isalpha() or word == "--all")
        print(f"{label:26} upwell {name:28} {run([UPWELL, *line.format(**files).split()])}")


def time_library(log: pl.DataFrame, files: dict[str, object], label: str) -> None:
    judged = pl.read_csv(files["judged"])
    forms = {
        "path": (files["log"], files["judged"]),
        "pandas": (pd.read_csv(files["log"]), judged.to_pandas()),
        "Polars": (log, judged),
    }
    for form, (searches, pairs) in forms.items():
        shutil.rmtree(folder := Path(f"{files['w']}-library"), ignore_errors=True)
        workspace, seconds = upwell.Workspace(folder), {}
        calls = {
            "ingest": (workspace.ingest, searches),
            "add_history": (workspace.add_history, searches),
            "scan": (upwell.scan, searches),
            "cluster": (upwell.cluster, searches),
            "predict": (upwell.relevance.load(f"{files['out']}.json").predict, pairs),
        }
        for name, (call, given) in calls.items():
            started = time.perf_counter()
            call(given)
            seconds[name] = time.perf_counter() - started
        print(f"{label:26} library, {form:7}", ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items()))


def other_inputs(log: pl.DataFrame, scratch: Path) -> dict[str, object]:
    from upwell.simulation.shop import simulate_shop

    terms, random = (log["query"].value_counts(name="Impr.").rename({"query": "Search term"}), np.random.default_rng(7))
    clicks = random.binomial(terms["Impr."].to_numpy(), 0.2)
    added = (
        pl.when(pl.Series(random.random(len(terms)) < 0.05 + clicks / 50))
        .then(pl.lit("Added"))
        .otherwise(pl.lit("None"))
    )
    report = terms.with_columns(
        added.alias("Added/Excluded"), Clicks=clicks, Cost=clicks * 0.4, Conversions=random.binomial(clicks, 0.1)
    )
    report.write_csv(ads := scratch / "ads.csv")
    simulate_shop(len(log) // 5, seed=7).log.write_parquet(shown := scratch / "clicks.parquet")
    upwell.relevance.simulate(len(log) // 200, seed=7).write_csv(judged := scratch / "judged.csv")
    return {"ads": ads, "clicks": shown, "judged": judged}


def main(scratch: Path, sizes: list[int], shapes: list[str]) -> None:
    for rows in sizes:
        plain = upwell.simulate(rows, days=70, seed=7).log
        for shape in shapes:
            shutil.rmtree(folder := scratch / "everything", ignore_errors=True)
            folder.mkdir(parents=True)
            files = {"log": folder / "log.csv", "w": folder / "workspace", "out": folder / "out", "rows": rows}
            SHAPES[shape](plain).write_csv(files["log"])
            time_commands(files, LOG_COMMANDS, label := f"{rows:,}, {shape}")
            if shape == "plain":
                time_commands(files := files | other_inputs(plain, folder), OTHER_COMMANDS, label)
                time_library(plain, files, label)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 1_000_000])
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    main(given.scratch, given.rows, given.shapes)

"""How well significant topics tell news from chance: python bench/detection.py SHARED [false-alarms|planted]"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import upwell
from upwell.files.tables import read_table
from upwell.text.keys import key_texts

REAL_LOGS = {
    "bestbuy/*.csv": ("query_time", {}, ["2011-09-10", "2011-09-20", "2011-10-01", "2011-10-12", "2011-10-25"]),
    "bing-by-state*": ("Date", {"user_column": "State"}, ["2020-01-22", "2020-01-26", "2020-01-30"]),
    "bing-by-country*": ("Date", {}, ["2020-01-22", "2020-01-26", "2020-01-30"]),
    "hn-titles*": ("time", {}, ["2016-06-14", "2016-11-10", "2017-05-14"]),
    "weibo*": ("time", {}, ["2024-06-15", "2024-07-01", "2024-07-25"]),
    "berlin*": ("time", {}, ["2020-04-01", "2020-11-01", "2021-06-01"]),
    "itwiki*": ("time", {}, ["2016-02-15", "2016-11-14"]),
}
SEEDS = (0, 1, 2)
STEP = timedelta(hours=12)

Flagged = dict[datetime, list[set[str]]]
"""At each time, the keys of each flagged topic."""


@contextmanager
def workspace_of(log: pl.DataFrame, **options) -> Iterator[upwell.Workspace]:
    with tempfile.TemporaryDirectory() as folder:
        workspace = upwell.Workspace(folder)
        workspace.ingest(log, **options)
        yield workspace


def significant(workspace: upwell.Workspace, as_of) -> pl.DataFrame:
    return workspace.topics(as_of=as_of, model="last", show_rare=True).filter("significant")


def false_alarms(shared: Path, only: str) -> None:
    """With its times shuffled a log has no news, so every significant topic is a false alarm."""
    for pattern, (time, options, dates) in REAL_LOGS.items():
        if not pattern.startswith(only):
            continue
        log = pl.concat(map(read_table, sorted((shared / "data" / "logs").glob(pattern))))
        counts = []
        for version in (log, *(log.with_columns(pl.col(time).shuffle(seed)) for seed in SEEDS)):
            with workspace_of(version, **options) as workspace:
                counts.append(sum(len(significant(workspace, date)) for date in dates))
        real, shuffled = counts[0], np.mean(counts[1:])
        print(f"{pattern}: {real} significant, {shuffled:.1f} when shuffled ({shuffled / max(real, 1):.1%})")


def window_counts(log: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Each key's users in the last 3 days, and in all the log before T."""
    recent = pl.col("time") >= now - timedelta(days=3)
    counts = log.filter(pl.col("time") < now).group_by("key")
    return counts.agg(front=pl.col("user").filter(recent).n_unique(), every=pl.col("user").n_unique())


def window_ratio(counts: pl.DataFrame) -> pl.Expr:
    before = pl.col("every") - pl.col("front")
    return (pl.col("front") + 1) / (before * pl.col("front").sum() / before.sum() + 1)


def significant_terms(counts: pl.DataFrame) -> pl.Expr:
    """Elastic's default JLH score, with its default of at least 3 documents."""
    front, every = (pl.col(name) / pl.col(name).sum() for name in ("front", "every"))
    return pl.when(pl.col("front") >= 3).then((front - every) * front / every).otherwise(0)


def judge(flagged: Flagged, grid: list[datetime], planted: list[dict]) -> np.ndarray:
    """Right and all flagged topics over the grid; planted topics flagged in time, and all; and hours of delay."""
    real = set().union(*(topic["keys"] for topic in planted))
    flags = [keys for time in grid for keys in flagged[time]]
    large = [topic for topic in planted if topic["users"] >= 20]
    first_flags = [
        min((time for time, found in flagged.items() if any(keys & topic["keys"] for keys in found)), default=None)
        for topic in large
    ]
    in_time = sum(time is not None and time <= topic["tenth"] for time, topic in zip(first_flags, large, strict=True))
    delays = [
        (time - topic["first_seen"]) / timedelta(hours=1) if time else np.inf
        for time, topic in zip(first_flags, large, strict=True)
    ]
    return np.array([sum(bool(keys & real) for keys in flags), len(flags), in_time, len(large), np.median(delays)])


def planted_topics(log: pl.DataFrame, truth: pl.DataFrame) -> list[dict]:
    topics = truth.to_dicts()
    for topic in topics:
        topic["keys"] = set(key_texts(pl.Series(topic["queries"]), "english"))
        visits = log.filter(pl.col("query").is_in(topic["queries"])).unique("user", keep="first", maintain_order=True)
        topic["tenth"] = visits["time"][min(9, len(visits) - 1)] + timedelta(seconds=1)
    return topics


def planted(seeds=(11, 12, 13)) -> None:
    scores: dict[tuple[str, float], list[np.ndarray]] = {}
    peers: dict[str, tuple[Callable, np.ndarray]] = {
        "window ratio": (window_ratio, np.arange(2, 10, 0.25)),
        "significant terms": (significant_terms, np.geomspace(0.001, 0.1, 40)),
    }
    for seed in seeds:
        log, truth = upwell.simulate(seed=seed)
        topics = planted_topics(log, truth)
        start = log["time"][0].replace(hour=0, minute=0, second=0)
        grid = [start + STEP * step for step in range(2 * 15, 2 * 56)]
        times = sorted({*grid, *(topic["tenth"] for topic in topics if topic["users"] >= 20)})
        with workspace_of(log) as workspace:
            ours = {
                time: [set(key_texts(q, "english")) for q in significant(workspace, time)["queries"]] for time in times
            }
        scores.setdefault(("upwell", 0), []).append(judge(ours, grid, topics))
        keyed = log.with_columns(key_texts(log["query"], "english"))
        counts = {time: window_counts(keyed, time) for time in times}
        for name, (score, thresholds) in peers.items():
            scored = {
                time: table.select("key", score=score(table)).filter(pl.col("score") >= thresholds[0])
                for time, table in counts.items()
            }
            for threshold in thresholds:
                flagged = {
                    time: [{key} for key, value in table.rows() if value >= threshold] for time, table in scored.items()
                }
                scores.setdefault((name, threshold), []).append(judge(flagged, grid, topics))
    report(scores)


def report(scores: dict[tuple[str, float], list[np.ndarray]]) -> None:
    """Each peer is shown at the threshold that gives it the best F1, found with the truth in hand."""
    best: dict[str, tuple[float, str]] = {}
    for (name, _), runs in scores.items():
        right, flags, in_time, large, _ = np.sum(runs, axis=0)
        precision, recall, delay = (right / max(flags, 1), in_time / large, np.median([run[-1] for run in runs]))
        line = f"{name}: precision {precision:.1%}, by the 10th user {recall:.1%} of {large:.0f}, delay {delay:.0f} h"
        best[name] = max(best.get(name, (-1, "")), (2 * precision * recall / max(precision + recall, 1e-9), line))
    print("\n".join(line for _, line in best.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with data/")
    parser.add_argument("parts", nargs="*", default=["false-alarms", "planted"])
    parser.add_argument("--log", default="", help="only the real log whose name starts so")
    options = parser.parse_args()
    if "false-alarms" in options.parts:
        false_alarms(options.shared, options.log)
    if "planted" in options.parts:
        planted()

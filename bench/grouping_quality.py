"""Scores grouping: python bench/grouping_quality.py SHARED [pairs] [lists] [scale] [--semantic] [--method M]

pairs  model-labelled pairs of queries that are one need, or two, against the topics of four real logs
lists  B-cubed F1 of `cluster` on three labelled lists, as the mean of five shuffles
scale  the same lists hidden among 100,000 unrelated queries, scored on their own rows
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import upwell

PAIRS = Path(__file__).with_name("grouping_pairs.csv")
LISTS = ("trec-query-variants", "bestbuy-by-product", "news-headlines")
LOGS = {
    "bestbuy": (["bestbuy/part1.csv", "bestbuy/part2.csv"], {}),
    "bing": (["bing-by-state-2020-01.tsv"], {"user_column": "State", "count_column": "none"}),
    "berlin": (["berlin-monthly.csv.gz"], {"language": "german"}),
    "itwiki": (["itwiki-weekly-2015-2018.csv.gz"], {"language": "italian"}),
}
UNRELATED = 100_000


def b_cubed(truth: pl.Series, found: pl.Series) -> float:
    rows = pl.DataFrame({"truth": truth, "found": found})
    both = pl.len().over("truth", "found")
    precision, recall = rows.select(
        precision=(both / pl.len().over("found")).mean(), recall=(both / pl.len().over("truth")).mean()
    ).row(0)
    return 2 * precision * recall / (precision + recall)


def score_list(shared: Path, name: str, grouping: dict, unrelated: pl.Series | None, shuffles: int) -> float:
    rows = pl.read_csv(shared / "data" / "clusters" / f"{name}.csv", infer_schema=False)
    if unrelated is not None:
        rows = pl.concat([rows, unrelated.to_frame("query")], how="diagonal")
    scores = []
    for seed in range(shuffles):
        shuffled = rows.sample(fraction=1, shuffle=True, seed=seed)
        found, known = upwell.cluster(shuffled.select("query"), **grouping), shuffled["label"].is_not_null()
        scores.append(b_cubed(shuffled["label"].filter(known), found["topic_id"].filter(known)))
    return float(np.mean(scores))


def lists(options: argparse.Namespace, grouping: dict) -> None:
    for name in LISTS:
        print(f"{name:22} {score_list(options.shared, name, grouping, None, options.shuffles):.3f}")


def scale(options: argparse.Namespace, grouping: dict) -> None:
    logs = options.shared / "data" / "logs"
    titles = [logs / "hn-titles-2016-2017.csv.gz", logs / "itwiki-weekly-2015-2018.csv.gz"]
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / "log.csv"
        subprocess.run([sys.executable, options.shared / "bench" / "make_log.py", "300000", made], check=True)
        for kind, files in (("simulated", [made]), ("real titles", titles)):
            queries = pl.concat(pl.read_csv(file, infer_schema=False)["query"] for file in files)
            unrelated = queries.unique().sort().sample(UNRELATED, seed=0)
            for name in LISTS:
                score = score_list(options.shared, name, grouping, unrelated, options.shuffles)
                print(f"{name:22} among {kind:12} {score:.3f}")


def judged_pairs(shared: Path, log: str, grouping: dict) -> pl.DataFrame:
    """The log's pairs, and whether the topics at its end have each `wrong`."""
    files, reading = LOGS[log]
    listed = pl.read_csv(PAIRS, infer_schema=False).filter(log=log)
    with tempfile.TemporaryDirectory() as folder:
        workspace = upwell.Workspace(folder)
        workspace.ingest(*(shared / "data" / "logs" / file for file in files), **reading)
        workspace.topics(**grouping)
        topics = {
            query: workspace.topic(query, show_rare=True, **grouping)["topic_id"][0]
            for query in {*listed["one"], *listed["other"]}
        }
    together = pl.col("one").replace_strict(topics) == pl.col("other").replace_strict(topics)
    return listed.with_columns(wrong=together != (pl.col("label") == "same"))


def pairs(options: argparse.Namespace, grouping: dict) -> None:
    judged = pl.concat(judged_pairs(options.shared, log, grouping) for log in LOGS)
    with pl.Config(tbl_rows=-1, fmt_str_lengths=60):
        for by in (["half", "label", "log"], ["half", "label"]):
            totals = judged.group_by(by).agg(pl.col("wrong").sum(), pairs=pl.len()).sort(by)
            print(totals.with_columns(share=(pl.col("wrong") / pl.col("pairs")).round(3)))
        # The held-out mistakes are not shown, so that nobody tunes on them.
        print(judged.filter("wrong", half="tuning").drop("wrong", "half"))


def main() -> None:
    cases = {"pairs": pairs, "lists": lists, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and bench/")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--method", default="default")
    parser.add_argument("--semantic", action="store_true")
    parser.add_argument("--shuffles", type=int, default=5)
    options = parser.parse_args()
    for name in options.cases or cases:
        cases[name](options, {"method": options.method, "semantic": options.semantic})


if __name__ == "__main__":
    main()

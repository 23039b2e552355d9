"""Measures the default relevance model beside its peers.

    python bench/relevance.py SHARED quality   five folds of STATS 202 and of MQ2008
    python bench/relevance.py SHARED race      `train` beside a minute of FLAML, on one fold of STATS 202
    python bench/relevance.py SHARED growth    time and memory at one and ten times the size of STATS 202
    python bench/relevance.py SHARED trec      `evaluate` against trec_eval's expected output

SHARED holds stats202, mq2008 and trec_eval in data/relevance. Peers that are not installed are left out:
pip install flaml xgboost catboost
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from harness import UPWELL, run

from upwell import relevance
from upwell.relevance.inputs.reading import Reading, read_pairs
from upwell.relevance.metrics import GAINS, Truth, auc, calibration_error

IDS, LABEL = ["query_id", "doc_id"], "label"
Learner = Callable[[pl.DataFrame, pl.DataFrame], np.ndarray]


def stats202(shared: Path) -> pl.DataFrame:
    rows = pl.read_csv(shared / "data/relevance/stats202/training.csv", infer_schema_length=None)
    return rows.rename({"url_id": "doc_id", "relevance": LABEL}).with_columns(fold=pl.col("query_id") % 5)


def mq2008(shared: Path) -> pl.DataFrame:
    parts = [read_pairs(shared / f"data/relevance/mq2008/S{fold}.txt", Reading()) for fold in range(1, 6)]
    return pl.concat(
        part.ids.hstack(part.cells).with_columns(label=part.labels, fold=fold) for fold, part in enumerate(parts)
    )


def signals(rows: pl.DataFrame) -> np.ndarray:
    return rows.drop(*IDS, LABEL).to_numpy()


def upwell(**options: object) -> Learner:
    def learn(training: pl.DataFrame, test: pl.DataFrame) -> np.ndarray:
        return relevance.train(training, **options).predict(test.drop(LABEL))["probability"].to_numpy()

    return learn


def classifier(module: str, name: str, **settings: object) -> Learner:
    def learn(training: pl.DataFrame, test: pl.DataFrame) -> np.ndarray:
        model = getattr(__import__(module), name)(**settings)
        model.fit(signals(training), training[LABEL].to_numpy())
        return model.predict_proba(signals(test))[:, 1]

    return learn


def lightgbm_ranker(training: pl.DataFrame, test: pl.DataFrame) -> np.ndarray:
    from lightgbm import LGBMRanker

    sizes = training["query_id"].rle().struct.field("len").to_numpy()
    model = LGBMRanker(verbose=-1, n_jobs=1).fit(signals(training), training[LABEL].to_numpy(), group=sizes)
    return model.predict(signals(test))


def held_out_scores(rows: pl.DataFrame, learn: Learner) -> np.ndarray:
    scores = np.empty(len(rows))
    for fold in rows["fold"].unique():
        held = rows["fold"] == fold
        scores[held.to_numpy()] = learn(rows.filter(~held).drop("fold"), rows.filter(held).drop("fold"))
    return scores


def classification(rows: pl.DataFrame, probabilities: np.ndarray) -> str:
    relevant = rows[LABEL].to_numpy() > 0
    return (
        f"error {np.mean((probabilities >= 0.5) != relevant):.2%}  AUC {auc(probabilities, relevant):.4f}  "
        f"calibration error {calibration_error(probabilities, relevant):.4f}"
    )


def ranking(rows: pl.DataFrame, scores: np.ndarray) -> str:
    queries = rows["query_id"].rank("dense").to_numpy().astype(int) - 1
    ranked = Truth(queries, rows[LABEL].to_numpy(), 1, GAINS["exponential"]).ranked_by(scores)
    return f"MAP {ranked.measure('map').mean():.4f}  NDCG@10 {ranked.measure('ndcg@10').mean():.4f}"


def quality(shared: Path, only: list[str]) -> None:
    ours = {"upwell": upwell(), "portable": upwell(model="portable")}
    classifiers = {
        "lightgbm": classifier("lightgbm", "LGBMClassifier", verbose=-1, n_jobs=1),
        "xgboost": classifier("xgboost", "XGBClassifier", n_jobs=1),
        "catboost": classifier("catboost", "CatBoostClassifier", verbose=0, allow_writing_files=False),
    }
    for name, rows, peers, measure in (
        ("STATS 202", stats202(shared), classifiers, classification),
        ("MQ2008", mq2008(shared), {"lightgbm": lightgbm_ranker}, ranking),
    ):
        for learner, learn in (ours | {peer: learn for peer, learn in peers.items() if find_spec(peer)}).items():
            if not only or learner in only:
                print(f"{name:10} {learner:9} {measure(rows, held_out_scores(rows, learn))}", flush=True)


def cost_of(*arguments: object) -> str:
    before = sum(os.times()[2:4])
    cost = run([UPWELL, "relevance", *arguments])
    return f"{cost} {sum(os.times()[2:4]) - before:.1f} CPU s"


def race(shared: Path, only: list[str]) -> None:
    rows = stats202(shared)
    training, test = (rows.filter((pl.col("fold") == 0) == held).drop("fold") for held in (False, True))
    with tempfile.TemporaryDirectory() as scratch:
        file, model = Path(scratch, "training.csv"), Path(scratch, "model.json")
        training.write_csv(file)
        cost = cost_of("train", file, "-o", model)
        print(f"upwell {cost}  {classification(test, relevance.predict(model, test)['probability'].to_numpy())}")
    if find_spec("flaml") and only != ["upwell"]:
        started = time.perf_counter()
        probabilities = classifier("flaml", "AutoML", time_budget=60, metric="accuracy", verbose=0)(training, test)
        print(f"flaml  {time.perf_counter() - started:6.2f} s          {classification(test, probabilities)}")


def enlarged(rows: pl.DataFrame, times: int) -> pl.DataFrame:
    """Copies under new query ids, with the signals jittered so that no row repeats."""
    copies = pl.concat(rows.with_columns(pl.col("query_id") * times + copy) for copy in range(times))
    random = np.random.default_rng(0)
    return copies.with_columns(
        (pl.col(name) * random.normal(1, 0.02, len(copies))).round(3) for name in rows.columns if "sig" in name
    )


def growth(shared: Path, only: list[str]) -> None:
    rows = stats202(shared).drop("fold")
    with tempfile.TemporaryDirectory() as scratch:
        file, model, scores = (Path(scratch, name) for name in ("rows.csv", "model.json", "scores.parquet"))
        for times in (1, 10):
            (enlarged(rows, times) if times > 1 else rows).write_csv(file)
            trained = cost_of("train", file, "-o", model)
            scored = cost_of("predict", model, file, "-o", scores)
            print(f"{times * len(rows):9,} rows: train {trained}, predict {scored}", flush=True)


def trec(shared: Path, only: list[str]) -> None:
    folder, names = shared / "data/relevance/trec_eval", {"map": "map", "recip_rank": "mrr", "ndcg": "ndcg"}
    for theirs, ours in {"P": "precision", "recall": "recall", "ndcg_cut": "ndcg", "map_cut": "map"}.items():
        names |= {f"{theirs}_{depth}": f"{ours}@{depth}" for depth in (5, 10, 15, 20, 30, 100, 200, 500, 1000)}
    for output, results, complete in (("aq", "results.test", False), ("aqc", "results.trunc", True)):
        lines = map(str.split, (folder / f"out.test.{output}").read_text().splitlines())
        expected = {(names[name], query): value for name, query, value in lines if name in names}
        files, options = (
            (folder / "qrels.test", folder / results),
            {"metrics": list(names.values()), "complete": complete},
        )
        means = relevance.evaluate(*files, **options).with_columns(query_id=pl.lit("all"))
        rows = [*means.to_dicts(), *relevance.evaluate(*files, per_query=True, **options).to_dicts()]
        found = {(row["metric"], row["query_id"]): f"{row['value']:.4f}" for row in rows}
        print(f"{results}: {len(expected.items() & found.items())} of {len(expected)} values equal")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, race, growth, trec)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--only", nargs="+", default=[], help="learners, such as upwell or lightgbm")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.shared, arguments.only)

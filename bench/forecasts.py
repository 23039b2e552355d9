"""Backtests every forecast model, and LightGBM on lags: python bench/forecasts.py SHARED [accuracy|speed]"""

import argparse
import shutil
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from harness import UPWELL, compare, run

import upwell
from upwell.forecast.models import MODELS

LOGS = {
    "bestbuy": ("bestbuy/*.csv", {}),
    "bing-by-state": ("bing-by-state*", {"user_column": "State"}),
    "berlin": ("berlin*", {}),
    "weibo": ("weibo*", {}),
    "itwiki": ("itwiki*", {}),
    "bing-by-country": ("bing-by-country*", {}),
    "hn-titles": ("hn-titles*", {}),
}
PAPER = ("linear", "logistic", "svr", "markov")


class LightGbmOnLags:
    """LightGBM as it comes, on the last 28 periods. It gets the same lessons as Upwell's models."""

    def learn(self, lessons, horizon, nearer):
        known = lessons.at(horizon)
        data = lightgbm.Dataset(known.cases.searches, np.log1p(known.outcomes[horizon]), weight=known.weights)
        return {"trees": np.array(lightgbm.train({"verbose": -1, "num_threads": 1}, data).model_to_string())}

    def forecast(self, learned, cases, horizon):
        trees = lightgbm.Booster(model_str=learned["trees"].item())
        return np.expm1(trees.predict(cases.searches, num_threads=1).clip(0))


def files_of(shared: Path, name: str) -> list[Path]:
    return sorted((shared / "data" / "logs").glob(LOGS[name][0]))


def accuracy(shared: Path, scratch: Path, names: list[str]) -> None:
    MODELS["lightgbm"] = LightGbmOnLags()
    print("| log | horizon | forecasts | `auto` | best other | best paper | `last` | LightGBM | coverage | 5 or more |")
    for name in names:
        workspace = upwell.Workspace(scratch / name)
        workspace.ingest(*files_of(shared, name), **LOGS[name][1])
        for (horizon,), scores in workspace.backtest().group_by("horizon", maintain_order=True):
            auto = scores.filter(model="auto").row(0, named=True)
            others = pl.col("model") != "auto", pl.col("model").is_in(PAPER)
            named = ["{rmsle:.3f} {model}".format(**scores.filter(some).row(0, named=True)) for some in others]
            errors = [f"{scores.filter(model=model)['rmsle'].item():.3f}" for model in ("last", "lightgbm")]
            covered = ["" if auto[key] is None else f"{auto[key]:.0%}" for key in ("coverage", "coverage_5_up")]
            cells = name, horizon, f"{auto['forecasts']:,}", f"{auto['rmsle']:.3f}", *named, *errors, *covered
            print("|", " | ".join(cells), "|", flush=True)


def speed(shared: Path, scratch: Path) -> None:
    logs, folder = files_of(shared, "bestbuy"), scratch / "timed"
    run([UPWELL, "ingest", *logs, "-w", folder])

    def afresh(command: str):
        shutil.rmtree(folder / "derived", ignore_errors=True)
        return run([UPWELL, command, "-w", folder])

    contestants = {
        "scan": lambda: run([UPWELL, "scan", *logs]),
        "first topics": lambda: afresh("topics"),
        "topics again": lambda: run([UPWELL, "topics", "-w", folder]),
    }
    for name, cost in (compare(contestants, rounds=3) | {"backtest": afresh("backtest")}).items():
        print(f"{name:14}{cost}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("part", nargs="?", choices=["accuracy", "speed"], default="accuracy")
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS), help="For accuracy.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.part == "speed":
            speed(given.shared, Path(folder))
        else:
            accuracy(given.shared, Path(folder), given.logs)

"""Repeats the experiments of the relevance paper on its own data: python bench/relevance_paper.py SHARED"""

import sys
from pathlib import Path

import polars as pl

from upwell import relevance

TABLE_2 = {
    "Slow1": {"protocol": "paper-slow", "scaling": "none", "with_ids": True},
    "Slow2": {"protocol": "paper-slow", "scaling": "none"},
    "Slow3": {"protocol": "paper-slow", "scaling": "log,zero-indicator,max", "with_ids": True},
    "Slow4": {"protocol": "paper-slow"},
    "Fast": {"protocol": "paper-fast"},
}


def show(title: str, table: pl.DataFrame) -> None:
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=4, tbl_formatting="MARKDOWN"):
        print(title, table, sep="\n", flush=True)


if __name__ == "__main__":
    training = Path(sys.argv[1], "data/relevance/stats202/training.csv")
    for column, options in TABLE_2.items():
        show(column, relevance.compare(training, **options).select("model", "error", "error_correlation"))
    sweeps = relevance.compare(training, protocol="paper-fast", sweep=True)
    show("Sweeps", sweeps.select("model", "value", "training_error", "error"))

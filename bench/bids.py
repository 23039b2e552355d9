"""Measures biddedness on a real search-terms report, and times `upwell bids` on it.

python bench/bids.py SHARED
"""

import argparse
from pathlib import Path

import polars as pl
from harness import UPWELL, compare, run

from upwell import bids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    report = parser.parse_args().shared / "data" / "formats" / "google-ads-search-terms.csv"
    with pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True):
        print(bids(report, show="models"))
    commands = {
        "every table": lambda: run([UPWELL, "bids", report]),
        "negatives": lambda: run([UPWELL, "bids", report, "--show", "negatives"]),
    }
    for name, cost in compare(commands, rounds=3).items():
        print(f"{name:12} {cost}")


if __name__ == "__main__":
    main()

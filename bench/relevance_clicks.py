"""Sets `relevance judge` beside raw click rate on simulated clicks: python bench/relevance_clicks.py"""

import tempfile
import time

import polars as pl

import upwell
from upwell import relevance
from upwell.simulation.shop import APPEAL, simulate_shop

CASES = [(3_000, 1.0, 0.15), (20_000, 1.0, 0.15), (20_000, 1.0, 0.0), (20_000, 0.5, 0.15), (500_000, 1.0, 0.15)]


def measure(searches: int, bias: float, churn: float) -> str:
    shop = simulate_shop(searches, bias=bias, churn=churn, seed=7)
    with tempfile.TemporaryDirectory() as folder:
        upwell.Workspace(folder).ingest(shop.log)
        started = time.perf_counter()
        judged = relevance.judge(folder)
        seconds = time.perf_counter() - started
    table = judged.join(shop.truth.rename({"doc_id": "docid"}), ["query", "docid"]).with_columns(
        raw=pl.col("clicks") / pl.col("views"), truth=pl.col("grade").replace_strict(dict(enumerate(APPEAL)))
    )
    line = f"{searches:7,} searches, bias {bias}, churn {churn:4}, {seconds:4.1f} s:"
    for name in ("appeal", "raw"):
        run = table.select("query", "docid", score=name)
        ndcg = relevance.evaluate(table.select("query", "docid", "grade"), run, metrics=["ndcg@10"])["value"][0]
        line += f"  {name} NDCG@10 {ndcg:.3f} correlation {table.select(pl.corr(name, 'truth')).item():.3f}"
    return f"{line}  exact ratings {(table['rating'] == table['grade']).mean():.0%}"


if __name__ == "__main__":
    for case in CASES:
        print(measure(*case), flush=True)

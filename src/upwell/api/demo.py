"""The whole story on a simulated shop: what is rising, where it fails, and a ranking learned from clicks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import polars as pl

from upwell import relevance
from upwell.api.scan import prepare_report, temporary_workspace
from upwell.api.workspace import Workspace
from upwell.feedback import note
from upwell.simulation.shop import Shop
from upwell.simulation.story import simulate_story


class Tour(NamedTuple):
    topics: pl.DataFrame
    gaps: pl.DataFrame
    judged_pairs: int
    ndcg_before: float
    ndcg_after: float
    """Of held-out queries, by the simulation's true grades."""


def demo(report: str | os.PathLike[str] | None = None) -> pl.DataFrame:
    """The topics of a simulated shop's log."""
    with _simulated_shop(report) as (workspace, catalog, _):
        return workspace.topics(catalog=catalog)


def tour(report: str | os.PathLike[str]) -> Tour:
    """The demo's topics, its gaps, and what a ranking learned from its clicks gains."""
    with _simulated_shop(report) as (workspace, catalog, shop):
        topics, gaps = workspace.topics(catalog=catalog), workspace.gaps(catalog=catalog)
        return Tour(topics, gaps, *_learn_to_rank(relevance.judge(workspace), shop))


@contextmanager
def _simulated_shop(report: str | os.PathLike[str] | None) -> Iterator[tuple[Workspace, pl.DataFrame, Shop]]:
    if report is not None:
        prepare_report(report, [])
    log, catalog, shop = simulate_story()
    note(f"This log is simulated: {len(log):,} searches of a shop that does not exist.")
    with temporary_workspace() as (workspace, _):
        workspace.ingest(log)
        yield workspace, catalog, shop
        if report is not None:
            workspace.report(report, title="A simulated shop", catalog=catalog)


def _learn_to_rank(judged: pl.DataFrame, shop: Shop) -> tuple[int, float, float]:
    held_out = pl.col("query").is_in(shop.truth["query"].unique().sort().gather_every(4).implode())
    model = relevance.train(judged.filter(~held_out), signals=shop.signals, portable=True)
    candidates = shop.signals.filter(held_out)
    runs = candidates.select("query", "doc_id", score="title_match"), model.predict(candidates)
    before, after = (
        relevance.evaluate(shop.truth.filter(held_out), run).filter(metric="ndcg@10")["value"][0] for run in runs
    )
    return len(judged), before, after

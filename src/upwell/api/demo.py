"""The whole story on a simulated shop: what is rising, where it fails, and a ranking learned from clicks."""

import os
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from upwell import relevance
from upwell.api.scan import prepare_report, temporary_workspace
from upwell.feedback import note
from upwell.simulation.shop import Shop
from upwell.simulation.story import simulate_story


class Sequel(NamedTuple):
    """What the demo finds besides topics."""

    gaps: pl.DataFrame
    judged_pairs: int
    ndcg_before: float
    ndcg_after: float
    """Of held-out queries, by the simulation's true grades."""


def demo(
    report: str | os.PathLike[str] | None = None, *, on_sequel: Callable[[Sequel], object] | None = None
) -> pl.DataFrame:
    """The topics of a simulated shop's log. `on_sequel` is told of its gaps, and of a ranking learned from it."""
    if report is not None:
        prepare_report(report, [])
    log, catalog, shop = simulate_story()
    note(f"This log is simulated: {len(log):,} searches of a shop that does not exist.")
    with temporary_workspace() as (workspace, _):
        workspace.ingest(log)
        topics = workspace.topics(catalog=catalog)
        if on_sequel is not None:
            on_sequel(Sequel(workspace.gaps(catalog=catalog), *_learn_to_rank(relevance.judge(workspace), shop)))
        if report is not None:
            workspace.report(report, title="A simulated shop", catalog=catalog)
    return topics


def _learn_to_rank(judged: pl.DataFrame, shop: Shop) -> tuple[int, float, float]:
    held_out = pl.col("query").is_in(shop.truth["query"].unique().sort().gather_every(4).implode())
    model = relevance.train(judged.filter(~held_out), signals=shop.signals, portable=True)
    candidates = shop.signals.filter(held_out)
    runs = candidates.select("query", "doc_id", score="title_match"), model.predict(candidates)
    before, after = (
        relevance.evaluate(shop.truth.filter(held_out), run).filter(metric="ndcg@10")["value"][0] for run in runs
    )
    return len(judged), before, after

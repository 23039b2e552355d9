"""Ranks topics by the searches expected to go unanswered, and says why."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from upwell.actions.catalog import FLAGS

_SOURCES = ("log", "engine", "model")
_EVIDENCE: dict[str, Any] = {
    "zero_results": pl.Float64,
    "no_click": pl.Float64,
    "reworded": pl.Float64,
    "engine_hits": pl.Int64,
    "top_titles": pl.List(pl.String),
    "none_relevant": pl.Float64,
    "products": pl.List(pl.String),
    "catalog": pl.String,
}
_WORTH_SAYING = 0.05


def rank(topics: pl.DataFrame, horizon: str) -> pl.DataFrame:
    """`topics` has a `SOURCE_rate` and `SOURCE_usual` from each source that there is.

    The sources see the same failures, so their rates are not added: the one furthest above its usual rate counts.
    """
    forecast = f"forecast_{horizon}"
    rates = {f"{source}_{part}": pl.Float64 for source in _SOURCES for part in ("rate", "usual")}
    topics = pl.concat(
        [topics, pl.DataFrame(schema=_EVIDENCE | rates | {"log_is_clear": pl.Boolean})], how="diagonal_relaxed"
    )
    excess = {source: pl.col(f"{source}_rate") - pl.col(f"{source}_usual") for source in _SOURCES}
    greatest = pl.max_horizontal(excess.values())

    def of_greatest(part: str) -> pl.Expr:
        return pl.coalesce(pl.when(excess[source] == greatest).then(f"{source}_{part}") for source in _SOURCES)

    table = topics.with_columns(
        unanswered=(pl.col(forecast) * greatest.clip(0)).round(1),
        failure_rate=of_greatest("rate"),
        usual_rate=of_greatest("usual"),
        none_relevant="model_rate",
        clear=(
            (greatest >= _WORTH_SAYING) & ((excess["log"] != greatest) | pl.col("log_is_clear")).fill_null(True)
        ).fill_null(False),
    )
    table = table.with_columns(evidence=pl.Series(map(_evidence, table.iter_rows(named=True)), dtype=pl.String))
    order = [-pl.col("unanswered").fill_null(0), ~pl.col("catalog").is_in(FLAGS).fill_null(False)]
    return table.sort(order, maintain_order=True).select(
        "topic_id", "label", "kind", "unanswered", forecast, "failure_rate", "usual_rate", "clear", "evidence",
        *_EVIDENCE, "significant", "queries",
    ).with_columns(pl.col(pl.Float64).round(4))  # fmt: skip


def worth_showing(gaps: pl.DataFrame) -> pl.DataFrame:
    """The rows that a person should look at."""
    clear = pl.col("clear") & (pl.col("unanswered") >= 0.5)
    return gaps.filter(clear | (pl.col("catalog").is_in(FLAGS) & pl.col("significant")))


def _evidence(row: Mapping[str, Any]) -> str:
    shares = {
        "zero_results": "found nothing",
        "no_click": "got no click",
        "reworded": "were soon reworded",
        "engine_rate": "find nothing in the engine now",
    }
    facts = [f"{row[name]:.0%} {words}" for name, words in shares.items() if (row[name] or 0) >= _WORTH_SAYING]
    if row["none_relevant"] is not None:
        facts.append(f"{row['none_relevant']:.0%} chance that no top result is relevant")
    return "; ".join(facts + [row["catalog"]] * (row["catalog"] in FLAGS))

"""Finds row orders and ids that predict the label, as when a file was sorted by an earlier ranking."""

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.relevance.inputs.pairs import Pairs

_SURE = 4.0
"""In standard errors, so that chance raises a false alarm in about one file in five thousand."""
_WORTH_TELLING = 0.02
"""The least gap between the shares of relevant rows in the earlier and the later half."""


def find_leaks(pairs: Pairs, relevant: Array, has_document_ids: bool) -> list[str]:
    """A sentence for each leak."""
    keys = pairs.keys()
    rows = pl.DataFrame({"query": keys["query_id"], "relevant": relevant.astype(float)}).with_row_index("row")
    rows = rows.with_columns(query_order=_sortable(keys["query_id"]), document_order=_sortable(keys["doc_id"]))
    orders = {
        "Row order within a query": pl.col("row").rank().over("query") - (pl.len().over("query") + 1) / 2,
        "Row order in the file": _centred(pl.col("row").min().over("query")),
        "The order of query ids": _centred(pl.col("query_order")),
    }
    if has_document_ids:
        ranks = pl.col("document_order").rank().over("query")
        orders["The order of document ids within a query"] = ranks - ranks.mean().over("query")
    found = ((what, _halves(rows.with_columns(place=place))) for what, place in orders.items())
    return [
        f"{what} predicts the label: {halves[0]:.0%} of the earlier half are relevant "
        f"and {halves[1]:.0%} of the later. Upwell's models use neither order nor ids, "
        "but a tool that breaks ties by them will be misled."
        for what, halves in found
        if halves
    ]


def _sortable(ids: pl.Series) -> pl.Series:
    numbers = ids.cast(pl.Float64, strict=False)
    return ids if numbers.null_count() else numbers


def _centred(order: pl.Expr) -> pl.Expr:
    return order.rank() - (pl.len() + 1) / 2


def _halves(rows: pl.DataFrame) -> tuple[float, float] | None:
    """The share of relevant rows before and after the middle, if it differs beyond doubt."""
    place, relevant = pl.col("place"), pl.col("relevant")
    # Rows of one query are alike, so queries are the units of evidence.
    evidence = rows.with_columns(relevant - relevant.mean()).group_by("query").agg((place * relevant).sum())
    terms = evidence["place"].to_numpy()
    early, late = rows.select(early=relevant.filter(place < 0).mean(), late=relevant.filter(place > 0).mean()).row(0)
    if early is None or late is None or abs(early - late) < _WORTH_TELLING:
        return None
    return (early, late) if abs(terms.sum()) > _SURE * np.sqrt(terms @ terms) else None

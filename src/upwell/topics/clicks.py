"""The documents that a topic's searches led to."""

import polars as pl

from upwell.text.personal import mask
from upwell.topics.labels import first_tally, is_shared

_MOST = 6


def most_clicked(searches: pl.DataFrame, show_rare: bool) -> pl.DataFrame:
    """`row, document, shown_as, clicks`, most clicked first. Like a query, a document is shown only if shared."""
    if "clicks" not in searches.columns:
        searches = searches.clear().with_columns(clicks=pl.lit(None, pl.List(pl.String)))
    clicks = searches.select("row", "user", "count", document="clicks").explode("document").drop_nulls()
    tallied = clicks.group_by("row", "document").agg(*first_tally()).filter(is_shared() | show_rare)
    ranked = tallied.sort("row", "searches", "document", descending=[False, True, False])
    top = ranked.filter(pl.int_range(pl.len()).over("row") < _MOST)
    # Product numbers look like phone numbers, so only addresses of pages are masked.
    shown_as = mask(top["document"]).zip_with(top["document"].str.contains("[/@]"), top["document"])
    return top.select("row", "document", shown_as=shown_as, clicks="searches")

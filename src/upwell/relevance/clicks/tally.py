"""Counts views and clicks for each query, document and position in a workspace."""

from dataclasses import dataclass

import polars as pl

from upwell.clock import DAY
from upwell.errors import UpwellError
from upwell.feedback import progress
from upwell.logs.searches import UNKNOWN_USER
from upwell.parallel import in_order
from upwell.pipeline.view import View

DEEPEST = 100
_CHOICES = ("clicks", "carts", "purchases")
_CELL = ("key", "docid", "position")
_TYPED = ("key", "query", "user")


@dataclass(frozen=True)
class Tally:
    cells: pl.DataFrame
    """`key, docid, position, shown, clicks`, in that order."""
    typed: pl.DataFrame
    """`key, query, user, count`, with just enough users to tell whether a query may be shared."""
    searches: int
    strays: int
    """Clicks on documents that their search did not list."""


def tally(view: View) -> Tally:
    view.require_searches()
    spans, parts = view.spans(), []
    with progress("Counting clicks", len(spans)) as advance:
        for part in in_order(lambda span: _count(view.read(span, ["shown", *_CHOICES]).searches), spans):
            parts += [part] if part else []
            advance(1)
    if not parts:
        raise UpwellError(
            "No search lists the documents that it showed, so clicks cannot be corrected for position; "
            "ingest UBI records, or a log with a `shown` column."
        )
    cells = pl.concat(part.cells for part in parts).group_by(_CELL).sum().sort(_CELL)
    if not cells["clicks"].sum():
        raise UpwellError("No shown document was clicked; ingest the clicks too, under the same document ids.")
    return Tally(
        # Rounding hides the order in which the sums were taken.
        cells.with_columns(pl.col("shown", "clicks").round(6)),
        pl.concat(part.typed for part in parts),
        sum(part.searches for part in parts),
        sum(part.strays for part in parts),
    )


def _count(searches: pl.DataFrame) -> Tally | None:
    if "shown" not in searches.columns:
        return None
    listed = searches.filter(pl.col("shown").list.len() > 0, pl.col("count") > 0)
    if listed.is_empty():
        return None
    listed = listed.with_row_index("search").with_columns(weight=_weight())
    views = (
        listed.select("search", "key", "weight", docid=pl.col("shown").list.head(DEEPEST))
        .with_columns(position=pl.int_ranges(pl.col("docid").list.len(), dtype=pl.UInt8))
        .explode("docid", "position")
    )
    chosen = _chosen(listed)
    hits = views.join(chosen, ["search", "docid"], how="semi", maintain_order="left")
    hits = hits.unique(["search", "docid"], keep="first")
    shown, clicks = (
        rows.group_by(_CELL).agg(pl.col("weight").sum().alias(name))
        for name, rows in (("shown", views), ("clicks", hits))
    )
    cells = shown.join(clicks, _CELL, how="left").with_columns(pl.col("clicks").fill_null(0))
    return Tally(cells.drop_nulls("docid"), _typed(listed), int(listed["count"].sum()), len(chosen) - len(hits))


def _weight() -> pl.Expr:
    """One person has one vote on a query each day, however often they search and click."""
    repeats = pl.len().over("user", "key", pl.col("time") // DAY)
    return pl.when(pl.col("user") == UNKNOWN_USER).then(pl.col("count")).otherwise(1 / repeats)


def _chosen(listed: pl.DataFrame) -> pl.DataFrame:
    """`search, docid` of whatever was clicked, put in a cart or bought."""
    kinds = [listed.select("search", docid=name).explode("docid") for name in _CHOICES if name in listed]
    nothing = pl.DataFrame(schema={"search": listed.schema["search"], "docid": pl.String})
    return pl.concat([nothing, *kinds]).drop_nulls().unique()


def _typed(listed: pl.DataFrame) -> pl.DataFrame:
    user, known = pl.col("user"), pl.col("user").filter(pl.col("user") != UNKNOWN_USER)
    is_kept = (user == UNKNOWN_USER) | (user == known.min().over("query"))
    one_of_two = pl.when(is_kept).then(user).otherwise(user.max().over("query"))
    return listed.with_columns(user=one_of_two).group_by(_TYPED).agg(pl.col("count").sum())

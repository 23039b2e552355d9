"""Graded judgements from a workspace's clicks."""

import os
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from upwell.api.workspace import Workspace
from upwell.errors import UpwellError
from upwell.feedback import counted, note
from upwell.files.output import check_output, replacing
from upwell.pipeline.view import View
from upwell.relevance.clicks.appeal import appraise
from upwell.relevance.clicks.positions import Views, attention
from upwell.relevance.clicks.tally import Tally, tally
from upwell.relevance.inputs.columns import CLICK_EVIDENCE
from upwell.settings import Viewing
from upwell.text.personal import mask
from upwell.topics.labels import phrasings

_QUEPID = ("query", "docid", "rating")


def judge(
    workspace: Workspace | str | os.PathLike[str],
    *,
    min_confidence: float = 0.1,
    show_rare: bool = False,
    positions: bool = False,
    **viewing: Unpack[Viewing],
) -> pl.DataFrame:
    """`query`, `docid` and a `rating` from 0 to 3 for each shown pair, with `confidence` and the evidence.

    The most searched queries come first. `positions` gives the attention that each position gets instead.
    """
    if not 0 <= min_confidence < 1:
        raise UpwellError(f"--min-confidence should be at least 0 and below 1, not {min_confidence:g}.")

    def answer(view: View) -> pl.DataFrame:
        counts = tally(view)
        views = _views(counts.cells)
        if positions:
            return _positions(views)
        return _named(_confident(_judged(counts, views), min_confidence), counts.typed, show_rare)

    return (workspace if isinstance(workspace, Workspace) else Workspace(workspace))._view(answer, viewing)


def write_quepid(judgements: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Quepid imports exactly three columns, and itself puts a space before what a spreadsheet would run."""
    check_output(Path(path))
    texts = pl.col("query", "docid").cast(pl.String).str.replace(r"^([=+\-@\t\r])", " $1")
    with replacing(Path(path)) as draft:
        judgements.select(_QUEPID).with_columns(texts).write_csv(draft)


def _views(cells: pl.DataFrame) -> Views:
    pairs = cells.select(pl.struct("key", "docid").rle_id()).to_series().cast(pl.Int64)
    return Views(*(column.to_numpy() for column in (pairs, *cells.select("position", "shown", "clicks"))))


def _positions(views: Views) -> pl.DataFrame:
    shown, clicks = (np.bincount(views.positions, values) for values in (views.shown, views.clicks))
    table = {"views": shown.round(2), "click_rate": clicks / np.maximum(shown, 1e-9), "attention": attention(views)}
    return pl.DataFrame({"position": np.arange(len(shown)) + 1, **table})


def _judged(counts: Tally, views: Views) -> pl.DataFrame:
    shown = views.by_pair(views.shown)
    evidence = {
        "views": shown,
        "clicks": views.by_pair(views.clicks),
        "mean_position": 1 + views.by_pair(views.shown * views.positions) / shown,
    }
    pairs = counts.cells.select("key", "docid")[np.flatnonzero(np.diff(views.pairs, prepend=-1))]
    note(f"Read {counted(counts.searches, 'search', 'searches')} with shown documents.")
    if counts.strays:
        note(f"Set aside {counted(counts.strays, 'click')} on documents that the search did not list.")
    return pairs.hstack(appraise(views, attention(views))).with_columns(
        pl.Series(name, values.round(2)) for name, values in evidence.items()
    )


def _confident(judged: pl.DataFrame, least: float) -> pl.DataFrame:
    kept = judged.filter(pl.col("confidence") >= least)
    if doubtful := len(judged) - len(kept):
        note(f"Left out {counted(doubtful, 'pair')} seen too little to judge; see --min-confidence.")
    return kept


def _named(judged: pl.DataFrame, typed: pl.DataFrame, show_rare: bool) -> pl.DataFrame:
    """Each key under its most typed spelling that may be shared."""
    typed = typed.join(judged, "key", how="semi")
    # A masked query would find other documents than the one that was typed.
    typed = typed.filter(mask(typed["query"]) == typed["query"])
    phrased = phrasings(typed.rename({"key": "row"}).with_columns(recent="count"), show_rare)
    names = phrased.group_by(key="row").agg(pl.col("query").filter("shared").first(), pl.col("searches").sum())
    named = judged.join(names.drop_nulls().with_columns(pl.col("query").str.strip_chars()), "key")
    if hidden := judged["key"].n_unique() - named["key"].n_unique():
        what = "personal details" if show_rare else "personal details or too few users; see --show-rare"
        note(f"Hid {counted(hidden, 'query', 'queries')} with {what}.")
    ordered = named.sort("searches", "query", "appeal", "docid", descending=[True, False, True, False])
    return ordered.select(*_QUEPID, *CLICK_EVIDENCE)

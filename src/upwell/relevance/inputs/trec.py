"""TREC qrels and runs, read as trec_eval reads them."""

from pathlib import Path

import polars as pl

from upwell.errors import UpwellError
from upwell.files.opening import File
from upwell.files.output import replacing
from upwell.relevance.inputs.cells import as_text
from upwell.relevance.inputs.lines import numbered_lines, refuse_lines
from upwell.relevance.inputs.pairs import PAIR, Pairs

_WORDS = pl.col("text").str.extract_all(r"\S+")


def read_qrels(file: File, encoding: str | None) -> Pairs:
    rows = _read(file, encoding, number_at=3)
    wrong = (_WORDS.list.len() != 4) | ~pl.col("number").is_finite().fill_null(False)
    refuse_lines(rows, wrong, file, "QUERY 0 DOCUMENT GRADE")
    # trec_eval reads 2.7 as 2, and a negative grade as no judgement.
    grades = rows.select(pl.when(pl.col("number") >= 0).then(pl.col("number").floor())).to_series()
    return Pairs(str(file), rows.select(PAIR), pl.DataFrame(), grades.alias("label"))


def read_run(file: File, encoding: str | None) -> Pairs:
    rows = _read(file, encoding, number_at=4)
    wrong = (_WORDS.list.len() < 6) | pl.col("number").fill_nan(None).is_null()
    refuse_lines(rows, wrong, file, "QUERY Q0 DOCUMENT RANK SCORE NAME")
    return Pairs(str(file), rows.select(PAIR), rows.select(score="number"))


def _read(file: File, encoding: str | None, number_at: int) -> pl.DataFrame:
    return numbered_lines(file, encoding).with_columns(
        query_id=_WORDS.list.first(),
        doc_id=_WORDS.list.get(2, null_on_oob=True),
        number=_WORDS.list.get(number_at, null_on_oob=True).cast(pl.Float64, strict=False),
    )


def in_run_order(run: pl.DataFrame) -> pl.DataFrame:
    """trec_eval's order: by score, then by document id, both descending."""
    return run.sort("query_id", "score", "doc_id", descending=[False, True, True])


def write_run(predictions: pl.DataFrame, path: Path) -> None:
    """Write `query_id`, `doc_id` and `score` as a TREC run."""
    run = predictions.with_columns(as_text(predictions[name]) for name in PAIR)
    for name in PAIR:
        for spaced in run[name].filter(run[name].str.contains(r"\s")).head(1):
            raise UpwellError(
                f"A TREC run cannot hold the {name} {spaced!r}, which has a space. "
                "Write a table with -o instead; evaluate reads that too."
            )
    rank = pl.int_range(1, pl.len() + 1).over("query_id")
    lines = in_run_order(run).select(pl.format("{} Q0 {} {} {} upwell", "query_id", "doc_id", rank, "score"))
    with replacing(path) as draft:
        lines.write_csv(draft, include_header=False, quote_style="never")

"""LETOR, SVMlight and RankLib files: `2 qid:7 1:0.25 2:13 # d9`. Feature 1 becomes the signal `f1`."""

from pathlib import Path

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.files.numbers import MISSING
from upwell.files.opening import File
from upwell.relevance.inputs.cells import as_labels
from upwell.relevance.inputs.lines import numbered_lines, refuse_lines
from upwell.relevance.inputs.pairs import Pairs, row_numbers

_LINES_AT_ONCE = 5_000
_MOST_FEATURES = 10_000


def read_letor(file: File, encoding: str | None, prefix: str = "") -> Pairs:
    """`prefix` goes before the ids that are made up here, to keep those of several files apart."""
    body, comment = pl.col("text").str.extract("^([^#]*)"), pl.col("text").str.extract(r"^[^#]*#\s*(.*)")
    rows = numbered_lines(file, encoding).with_columns(
        label=pl.col("text").str.extract(r"^([^\s#]+)").cast(pl.Float64, strict=False),
        query_id=pl.col("text").str.extract(r"^\S+\s+qid:([^\s#]+)"),
        comment=comment,
    )
    refuse_lines(rows, ~pl.col("label").is_finite().fill_null(False), file, "a grade first")
    if rows["query_id"].count():
        refuse_lines(rows, pl.col("query_id").is_null(), file, "qid: after the grade")
    else:
        rows = rows.with_columns(query_id=prefix + _queries_from_side_file(file, len(rows)))
    features = rows.select("line", text=body.str.replace(r"^\S+(?:\s+qid:\S+)?", ""))
    cells, sparse = _signals(features, file)
    documents = _documents(rows)
    ids = rows.select("query_id", doc_id=documents.fill_null(prefix + row_numbers(len(rows))))
    names = {name: name for name in ids.columns[: 2 if documents.count() else 1]}
    return Pairs(str(file), ids, cells, as_labels(rows["label"], str(file)), sparse, names)


def side_files(path: Path) -> list[Path]:
    """Where LightGBM and XGBoost keep the sizes of a file's queries."""
    return [path.parent / f"{name}.{end}" for name in (path.name, path.stem) for end in ("query", "group")]


def _queries_from_side_file(file: File, rows: int) -> pl.Series:
    sides = side_files(Path(file.name))
    side = next((File.local(side) for side in sides if side.is_file()), None)
    if side is None:
        raise UpwellError(f"{file} has no qid: on its lines, and no {sides[0].name} beside it; add either.")
    lines = numbered_lines(side, None).with_columns(size=pl.col("text").cast(pl.UInt32, strict=False))
    refuse_lines(lines, pl.col("size").is_null(), side, "the number of rows of one query")
    sizes = lines["size"].cast(pl.Int64)
    if sizes.sum() != rows:
        raise UpwellError(f"{side} counts {sizes.sum():,} rows, but {file} has {rows:,}.")
    return pl.Series(np.repeat(np.arange(1, len(sizes) + 1), sizes.to_numpy())).cast(pl.String)


def _documents(rows: pl.DataFrame) -> pl.Series:
    """LETOR comments say `docid = X`; RankLib's start with the id; others are remarks."""
    named = rows["comment"].str.extract(r"(?i)\bdoc_?id\s*[=:]\s*(\S+)")
    first_words = rows["comment"].str.extract(r"^(\S+)")
    # A first word that most rows of a query share is a remark, such as the query's text.
    distinct = rows.select("query_id", first_words).n_unique()
    return first_words if not named.count() and 2 * distinct > len(rows) else named


def _signals(features: pl.DataFrame, file: File) -> tuple[pl.DataFrame, bool]:
    """Every feature up to the highest as a column, and whether any line left one out."""
    blocks = [_block(lines, file) for lines in features.iter_slices(_LINES_AT_ONCE)]
    width = max(block.shape[1] for block, _, _ in blocks)
    first = min(1, *(lowest for _, lowest, _ in blocks))
    if width <= first:
        return pl.DataFrame(), False
    matrix = np.vstack([np.pad(block, ((0, 0), (0, width - block.shape[1]))) for block, _, _ in blocks])
    signals = pl.from_numpy(matrix[:, first:], [f"f{index}" for index in range(first, width)], orient="row")
    return signals, sum(given for _, _, given in blocks) < len(signals) * signals.width


def _block(lines: pl.DataFrame, file: File) -> tuple[Array, int, int]:
    """Some lines as a matrix, their lowest feature number, and how many values they gave."""
    words = lines.with_row_index("row").with_columns(pl.col("text").str.extract_all(r"\S+"))
    halves = pl.col("text").str.splitn(":", 2).struct
    entries = (
        words.explode("text")
        .drop_nulls("text")
        .with_columns(index=halves[0].cast(pl.UInt32, strict=False), written=halves[1])
        .with_columns(value=pl.col("written").cast(pl.Float32, strict=False))
    )
    unread = entries.filter(~pl.col("value").is_finite().fill_null(False) | pl.col("index").is_null())
    missing = pl.col("written").str.to_lowercase().is_in(MISSING[1:]).fill_null(False)
    refuse_lines(unread, pl.col("index").is_null() | ~missing, file, "INDEX:NUMBER")
    refuse_lines(entries, pl.col("index") > _MOST_FEATURES, file, f"a feature number up to {_MOST_FEATURES:,}")
    rows, indexes = entries["row"].to_numpy(), entries["index"].to_numpy().astype(np.int64)
    if ((rows[1:] == rows[:-1]) & (indexes[1:] <= indexes[:-1])).any():
        refuse_lines(entries, ~pl.struct("row", "index").is_first_distinct(), file, "each feature once")
    block = np.zeros((len(lines), indexes.max(initial=-1) + 1), np.float32)
    block[rows, indexes] = entries["value"].to_numpy()
    return block, int(indexes.min(initial=1)), len(entries)

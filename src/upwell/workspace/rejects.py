"""Files that say which rows were rejected and why. They keep none of a row's content."""

from collections.abc import Sequence

import polars as pl

from upwell.files.output import write_table
from upwell.workspace.store import REJECTS, Store


def merge_rejects(store: Store, files: Sequence[str]) -> str | None:
    if len(files) < 2:
        return files[0] if files else None
    merged = store.new_file(REJECTS, ".csv")
    pl.concat(pl.read_csv(store.root / file, infer_schema=False) for file in files).write_csv(store.root / merged)
    return merged


def write_rejects(store: Store, source: str, rejects: Sequence[tuple[int, str]]) -> str | None:
    if not rejects:
        return None
    file = store.new_file(REJECTS, ".csv")
    table = pl.DataFrame(rejects, {"line": pl.Int64, "reason": pl.String}, orient="row")
    write_table(table.select(pl.lit(source).alias("source"), "line", "reason"), store.root / file)
    return file

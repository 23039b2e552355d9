"""Files that say which rows were rejected and why. They keep none of a row's content."""

from collections.abc import Sequence

import polars as pl

from upwell.files.output import write_table
from upwell.workspace.store import REJECTS, Store


def write_rejects(store: Store, source: str, rejects: Sequence[tuple[int, str]]) -> str | None:
    if not rejects:
        return None
    file = store.new_file(REJECTS, ".csv")
    table = pl.DataFrame(rejects, {"line": pl.Int64, "reason": pl.String}, orient="row")
    write_table(table.select(pl.lit(source).alias("source"), "line", "reason"), store.root / file)
    return file

"""The command that groups a bare list of queries."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import upwell
from upwell.cli.options import Destination, Language, QueryFile
from upwell.cli.output import print_table
from upwell.feedback import counted, note

if TYPE_CHECKING:
    import polars as pl

_EXAMPLES = 4


def cluster(
    file: Annotated[Path, typer.Argument(help="A table with a query column, or one query a line.", show_default=False)],
    reading: QueryFile,
    to: Destination,
    method: Annotated[str, typer.Option(help="'default', or 'jaccard' for the volume paper's.")] = "default",
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Compare meanings too, with a sentence-embedding model.")
    ] = False,
    semantic_model: Annotated[
        str | None, typer.Option(help="The ONNX model's hub name or folder. Implies --semantic.", metavar="MODEL")
    ] = None,
    language: Language = None,
) -> None:
    """Group any list of queries into topics."""
    output = to.open(file)
    table = upwell.cluster(
        file, method=method, semantic=semantic_model or semantic, language=language, **reading.keywords()
    )
    output.emit(table, _show_topics)


def _show_topics(table: pl.DataFrame) -> None:
    import polars as pl

    topics = table.group_by("topic_id", maintain_order=True).agg(
        pl.col("label").first(), rows=pl.len(), queries=pl.col("query").unique(maintain_order=True).head(_EXAMPLES)
    )
    print_table(topics.sort("rows", descending=True, maintain_order=True))
    note(f"{counted(len(table), 'row')} in {counted(len(topics), 'topic')}; --json or -o gives every row.")

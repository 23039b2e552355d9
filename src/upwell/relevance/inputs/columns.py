"""The names that columns of judgements go by."""

import polars as pl

from upwell.errors import UpwellError
from upwell.files.columns import QUERY_NAMES

QUERY_ALIASES = ("query id", "qid", "search id", "topic id", *QUERY_NAMES, "topic", "group id")
DOCUMENT_ALIASES = (
    "doc id", "document id", "docno", "url id", "product id", "item id", "object id", "result id", "doc",
    "document", "url", "sku", "product", "item", "id",
)  # fmt: skip
LABEL_ALIASES = (
    "label", "relevance", "relevance label", "relevance grade", "grade", "judgement", "judgment", "relevant",
    "is relevant", "rel", "target", "rating", "y",
)  # fmt: skip
CLICK_EVIDENCE = ("confidence", "appeal", "low", "high", "views", "clicks", "mean_position")
"""What `judge` writes beside a rating. It is what the rating was made from, and so is no signal."""


def literal_name(name: str) -> str:
    """Polars takes `*` and `^a$` for patterns, even as the name of a lone Series, so they become `(*)` and `(^a$)`."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return f"({name})" if is_pattern else name


def with_literal_names(table: pl.DataFrame, source: str) -> pl.DataFrame:
    renamed = {name: literal for name in table.columns if (literal := literal_name(name)) != name}
    for name, literal in renamed.items():
        if literal in table.columns:
            raise UpwellError(f"{source} has columns named both {name!r} and {literal!r}; rename one.")
    return table.rename(renamed) if renamed else table

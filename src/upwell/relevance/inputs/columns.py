"""The names that columns of judgements go by."""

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

"""Writes variants as synonym rules, in the Solr format that OpenSearch and Elasticsearch read too."""

import json
from collections.abc import Callable

import polars as pl

from upwell.feedback import counted

# Masked and hidden queries have brackets.
_PLAIN = r"^[^\[\]()]*$"
_WORD = r"[\pL\pN](?:[\pL\pM\pN'.&/-]*[\pL\pM\pN])?(?:\+\+|#)?"


def synonym_rules(variants: pl.DataFrame) -> pl.DataFrame:
    """`variant, stands_for, rule` and the evidence, from topics of the kind `variant` with their `reason`."""

    def term(column: str) -> pl.Expr:
        words = pl.col(column).str.to_lowercase().str.extract_all(_WORD)
        return words.list.join(" ")

    table = variants.filter((pl.col("label") + pl.col("stands_for")).str.contains(_PLAIN))
    table = table.with_columns(variant=term("label"), stands_for=term("stands_for"))
    table = table.filter(pl.col("variant") != "", pl.col("stands_for") != "", pl.col("variant") != pl.col("stands_for"))
    # The variant stays on the right, so that documents that spell it so are still found.
    rule = pl.format("{} => {}, {}", "variant", "variant", "stands_for")
    return table.unique("variant", keep="first", maintain_order=True).select(
        "variant", "stands_for", rule.alias("rule"), "reason", "searches", "users", "topic_id"
    )


def _as_file(rules: pl.DataFrame) -> str:
    lines = ["# Other ways in which people typed known queries in the last 28 days. Read them before use.\n"]
    for row in rules.iter_rows(named=True):
        users = f" by {counted(row['users'], 'user')}" if row["users"] else ""
        lines.append(f"# {row['reason']}: {counted(row['searches'], 'search', 'searches')}{users}\n{row['rule']}\n")
    return "\n".join(lines)


def _as_settings(rules: pl.DataFrame) -> str:
    synonyms = {"type": "synonym_graph", "lenient": True, "synonyms": rules["rule"].to_list()}
    return json.dumps({"analysis": {"filter": {"upwell_synonyms": synonyms}}}, indent=2, ensure_ascii=False) + "\n"


WRITERS: dict[str, Callable[[pl.DataFrame], str]] = {
    "solr": _as_file,
    "opensearch": _as_file,
    "elasticsearch": _as_file,
    "settings": _as_settings,
}

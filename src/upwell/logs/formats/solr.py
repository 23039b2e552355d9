"""Solr's request log. It knows each search's hits, and nothing of who searched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from upwell.files.blocks import Rows
from upwell.files.lines import LINE
from upwell.files.sources import Table
from upwell.logs.formats.reading import Reading, finish, flag, whole_number
from upwell.logs.options import LogOptions
from upwell.logs.searches import SEGMENT, Flag, Parsed

_SIGN = re.compile(rb"(?m)^[^,\n]{0,40}(?:,\d{3} )?\b(?:INFO|WARN)\b[^\n]{0,400}?(?:path=/\S* params=\{| o\.a\.s\.)")
_FIELDS = (("head", " path="), ("path", " params={"), ("params", "} "), ("tail", ""))
_TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_OTHER_HANDLERS = r"^/(?:admin|update|replication|get|schema|config|export|stream|analysis|terms|mlt)\b"
_LOCAL_PARAMETERS = r"""^\s*\{!(?:[^}'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")*\}"""
_MOST_REFERENCES = 20


def fits(sample: bytes) -> bool:
    return _SIGN.search(sample) is not None


def read(table: Table, options: LogOptions) -> Reading:
    name = options.query_param or "q"
    roles = {"query": f"parameter {name}", "time": "the line's", "results": "hits"}
    return Reading(table, SolrLog(name, options), "solr", roles)


@dataclass(frozen=True)
class SolrLog:
    query_param: str
    options: LogOptions
    columns: Sequence[str] = (LINE,)

    def parse(self, rows: Rows) -> Parsed:
        from upwell.logs.formats.scanning import split_fields

        head, path, params, tail = (pl.col(name) for name, _ in _FIELDS)
        # Slow requests are logged twice, and a new searcher warms itself up with queries of its own.
        others = path.str.contains(_OTHER_HANDLERS) | head.str.contains("slow: ", literal=True)
        others |= params.str.contains(r"(?:^|&)event=(?:first|new)Searcher")
        requests = (
            split_fields(rows.table[LINE], _FIELDS, dict(_FIELDS))
            .with_row_index("row")
            .filter(params != "", path.str.starts_with(self.options.search_path or "/"), ~others)
        )
        found = (
            requests.with_columns(query=self._queries(requests["params"]))
            .drop_nulls("query")
            .select(
                "row",
                "query",
                head.str.extract(r"\[c:([^ \]]+)").alias(SEGMENT + "collection"),
                time=head.str.extract(_TIME, 0).str.replace(",", ".", literal=True),
                results=whole_number(tail.str.extract(r"hits=\d+", 0).str.strip_prefix("hits=")),
                flags=flag(Flag.SHARD, params.str.contains("(?:^|&)isShard=true"))
                | flag(
                    Flag.PAGING,
                    params.str.contains(r"(?:^|&)(?:start=0*[1-9]|cursorMark=[^*&])|[{,]\+*\"offset\":\+*[1-9]"),
                )
                | flag(Flag.FAILED, tail.str.contains("status=[^0]"))
                | flag(Flag.SUGGESTION, path.str.contains("(?i)suggest|complete|typeahead|spell")),
            )
        )
        return finish(found, rows, self.options)

    def _queries(self, params: pl.Series) -> pl.Series:
        """What the person typed, out of whatever the application wrapped it in."""
        queries = _parameter(params, self.query_param)
        if queries.null_count() and self.query_param == "q":
            queries = queries.fill_null(_parameter(params, "json").str.json_path_match("$.query"))
        if queries.str.contains("{!", literal=True).any():
            queries = _unwrapped(queries, params)
        if queries.str.contains_any([":(", "\\"]).any():
            queries = queries.str.replace(r"^\w+:\(([^()]*)\)$", "$1").str.replace_all(r"\\(\W)", "$1")
        return queries


def _parameter(params: pl.Series, name: str) -> pl.Series:
    from upwell.logs.formats.scanning import parameter

    return parameter(params, name, escaped=False, bare=True)


def _unwrapped(queries: pl.Series, params: pl.Series) -> pl.Series:
    """In `{!edismax ...}text`, the text may also be given as `v='text'`, or as `v=$name` of a parameter."""
    local = queries.str.extract(_LOCAL_PARAMETERS, 0)
    given = local.str.extract(r"""\bv=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s}]+)""")
    texts = given.str.replace(r"""^['"](.*)['"]$""", "$1").fill_null(queries.str.replace(_LOCAL_PARAMETERS, ""))
    references = given.filter(given.str.starts_with("$")).alias("name").value_counts().sort("count", "name")
    for name in references["name"].tail(_MOST_REFERENCES):
        texts = _parameter(params, name[1:]).zip_with(given.eq_missing(name), texts)
    return texts

"""Runs the user's own search against OpenSearch, Elasticsearch or Solr, slowly and only to read."""

import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from upwell.engines.client import Client, EngineError
from upwell.engines.definitions import PLACEHOLDER, filled
from upwell.errors import UpwellError
from upwell.feedback import counted, progress, warn
from upwell.files.columns import match_column
from upwell.files.opening import read_text

Template = str | os.PathLike[str] | Mapping[str, Any]

TITLE_NAMES = ("title", "name", "product name", "product title", "item name", "headline", "label")
TOP_RESULTS = 10

_BLAME_TEMPLATE_AFTER = 5
"""Refusals in a row, from the first query on."""
_SOLR = re.compile(r"(?P<collection>.*/solr/[^/]+)(?:/(?P<handler>[^/]+))?")
_SCHEMA: dict[str, Any] = {"hits": pl.Int64, "documents": pl.List(pl.String), "titles": pl.List(pl.String)}


class Searcher:
    def __init__(self, url: str, template: Template | None, rate: float, title_field: str | None = None) -> None:
        if not rate > 0:
            raise UpwellError(f"--rate takes searches a second, above 0, not {rate}.")
        self._template, self._pause, self._title_field = _read(template), 1 / rate, title_field
        solr = _SOLR.fullmatch(url.rstrip("/"))
        self.is_solr = solr is not None
        if solr and solr["handler"] not in (None, "select", "query"):
            raise UpwellError("For Solr, give the collection's URL, like http://host:8983/solr/products.")
        self.client = Client(solr["collection"] if solr else url.rstrip("/").removesuffix("/_search"))
        self._handler = (solr["handler"] or "select") if solr else "_search"
        if not solr and not re.fullmatch(r"(?:/[^_/][^/]*)+", self.client.path):
            raise UpwellError(f"Give the URL of an index, like {self.client.origin}/products.")

    def search(self, queries: Sequence[str], id_field: str = "_id") -> pl.DataFrame:
        """`hits`, and the top results' `documents` and `titles`, for each query; null if the engine refuses it."""
        rows: list[tuple[Any, ...]] = []
        refusals, due = [], time.monotonic()
        with progress("Asking the engine", len(queries)) as advance:
            for query in queries:
                time.sleep(max(0, due - time.monotonic()))
                due = time.monotonic() + self._pause
                try:
                    hits, documents = self._ask(filled(self._template, query))
                    ids = [_first(document.get(id_field)) for document in documents]
                    rows.append((hits, ids, [self._title(document) for document in documents]))
                except EngineError as error:
                    refusals.append(error)
                    rows.append((None, None, None))
                    if error.status != 400 or len(refusals) == len(rows) == min(len(queries), _BLAME_TEMPLATE_AFTER):
                        raise
                advance(1)
        if refusals:
            warn(f"Left out {counted(len(refusals), 'query', 'queries')} that the engine refused. {refusals[0]}")
        found = pl.DataFrame(rows, _SCHEMA, orient="row")
        if self._title_field and found["hits"].sum() and not found["titles"].list.drop_nulls().list.len().sum():
            warn(f"No result has a field {self._title_field!r}; check --title-field, and what the template returns.")
        return found

    def _ask(self, body: dict[str, Any]) -> tuple[int, list[dict[str, Any]]]:
        # Solr would otherwise expand ${...} in a query as a macro.
        params = {"expandMacros": "false", "wt": "json"} if self.is_solr else None
        answer = self.client.call("POST", self._handler, body, params)
        try:
            if self.is_solr:
                return int(answer["response"]["numFound"]), answer["response"]["docs"][:TOP_RESULTS]
            if answer.get("timed_out") or answer.get("_shards", {}).get("failed"):
                raise EngineError(f"{self.client.url} searched only part of the index; check its health.")
            found, total = answer["hits"]["hits"], answer["hits"].get("total")
            documents = [hit.get("fields", {}) | hit.get("_source", {}) | {"_id": hit.get("_id")} for hit in found]
            return int(total["value"] if isinstance(total, dict) else total or len(found)), documents[:TOP_RESULTS]
        except (LookupError, TypeError, AttributeError) as error:
            raise EngineError(f"{self.client.url} does not answer like a search engine.") from error

    def _title(self, document: dict[str, Any]) -> str | None:
        field = self._title_field or match_column(list(document), (*TITLE_NAMES, "title_t", "name_t", "id", "_id"))
        return _first(document.get(field or ""))


def _first(value: Any) -> str | None:
    value = next(iter(value), None) if isinstance(value, list) else value
    return None if value is None else str(value)


def _read(template: Template | None) -> dict[str, Any]:
    advice = f'like {{"query": {{"match": {{"title": "{PLACEHOLDER}"}}}}}}'
    if template is None:
        raise UpwellError(f"--engine needs --template, a file with the body of your site's search, {advice}.")
    text = json.dumps(dict(template)) if isinstance(template, Mapping) else read_text(Path(template))
    try:
        body = json.loads(re.sub(r"\{\{ *query *\}\}|#\$query##", PLACEHOLDER, text))
    except (ValueError, RecursionError) as error:
        raise UpwellError(f"The template is not JSON ({error}); write it {advice}.") from error
    if not isinstance(body, dict) or filled(body, "") == body:
        raise UpwellError(f"The template has no string with {PLACEHOLDER} in it; write it {advice}.")
    return body

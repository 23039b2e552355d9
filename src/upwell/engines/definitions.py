"""The small file that says which signals an OpenSearch or Elasticsearch index gives."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upwell.errors import UpwellError, choose
from upwell.files.opening import read_text

PLACEHOLDER = "{{query}}"

Query = dict[str, Any]
DefinitionSource = str | os.PathLike[str] | Mapping[str, Any]

_SHAPES = {
    "text": (list, 'a list of fields, like ["title"]'),
    "phrases": (list, 'a list of fields, like ["title"]'),
    "fields": (list, 'a list of fields, like ["price"]'),
    "queries": (dict, "a table of names and queries"),
    "retrieve": (dict | str, "a query"),
    "id": (str, "the name of a field"),
}


@dataclass(frozen=True)
class Definitions:
    source: str
    queries: dict[str, Query]
    """Signals that are a query's score, or 0 where it does not match."""
    fields: tuple[str, ...]
    """Signals that are a field's value, named after it."""
    retrieve: Query
    """Finds the documents that a model then orders."""
    id_field: str = "_id"

    @property
    def names(self) -> list[str]:
        return [*self.queries, *self.fields]


def read_definitions(source: DefinitionSource) -> Definitions:
    """From TOML, JSON or a mapping with the same keys."""
    name = "The definitions" if isinstance(source, Mapping) else str(source)
    given = source if isinstance(source, Mapping) else _parsed(Path(source))
    for key, value in given.items():
        kind, shape = choose(_SHAPES, key, f"setting in {name} called")
        if not isinstance(value, kind) or (kind is list and not all(isinstance(v, str) and v for v in value)):
            raise UpwellError(f"{name}: {key} should be {shape}.")
    queries = [
        *((f"{field}_match", {"match": {field: PLACEHOLDER}}) for field in given.get("text", ())),
        *((f"{field}_phrase", {"match_phrase": {field: PLACEHOLDER}}) for field in given.get("phrases", ())),
        *((signal, _query(query, f"{name}: {signal}")) for signal, query in given.get("queries", {}).items()),
    ]
    fields = tuple(given.get("fields", ()))
    counts = Counter([*(signal for signal, _ in queries), *fields])
    if not counts:
        raise UpwellError(f'{name} names no signals; add some, as in text = ["title"] and fields = ["price"].')
    if twice := [signal for signal, count in counts.items() if count > 1]:
        raise UpwellError(f"{name} defines {twice[0]!r} more than once.")
    any_text = {"bool": {"should": [query for _, query in queries]}}
    retrieve = _query(given["retrieve"], f"{name}: retrieve") if "retrieve" in given else any_text
    return Definitions(name, dict(queries), fields, retrieve, given.get("id", "_id"))


def filled(template: Any, text: str) -> Any:
    """The text goes into strings of the parsed query, so it can never change the query's structure."""
    if isinstance(template, dict):
        return {key: filled(value, text) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(value, text) for value in template]
    return template.replace(PLACEHOLDER, text) if isinstance(template, str) else template


def text_fields(query: Query) -> list[str]:
    """The field of a plain match or phrase query."""
    return [field for kind in ("match", "match_phrase") for field in query.get(kind, ())]


def _parsed(path: Path) -> Mapping[str, Any]:
    text = read_text(path, None)
    try:
        return json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UpwellError(f"{path} is neither TOML nor JSON: {error}.") from error


def _query(given: Any, where: str) -> Query:
    try:
        query = json.loads(given if isinstance(given, str) else json.dumps(given))
    except (ValueError, TypeError) as error:
        raise UpwellError(f"{where} is not a query in JSON: {error}.") from error
    if not isinstance(query, dict) or len(query) != 1 or not isinstance(next(iter(query.values())), dict):
        raise UpwellError(f'{where} should be one query, like {{"match": {{"title": "{PLACEHOLDER}"}}}}.')
    return query

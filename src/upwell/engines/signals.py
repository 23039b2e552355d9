"""Fetches the signals of query and document pairs from OpenSearch or Elasticsearch. It only reads."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from upwell.engines.client import Client, EngineError
from upwell.engines.definitions import Definitions, Query, filled, text_fields
from upwell.errors import UpwellError
from upwell.feedback import progress

_IDS_AT_ONCE, _SEARCHES_AT_ONCE = 1_000, 100
_WHOLE, _FRACTIONAL = ("long", "integer", "short", "byte"), ("float", "double", "half_float", "scaled_float")
_DATES = ("date",)
_TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys([*_WHOLE, *_DATES], pl.Int64),
    **dict.fromkeys(_FRACTIONAL, pl.Float32),
    "boolean": pl.Boolean,
    "keyword": pl.String,
}
_READ = ("error", "timed_out", "_shards.failed", "hits.hits._id", "hits.hits._score", "hits.hits.fields")

Hit = dict[str, Any]


def fetch_signals(client: Client, definitions: Definitions, pairs: pl.DataFrame) -> pl.DataFrame:
    """`pairs` (`query` and `doc_id`, as text) with a column for each signal, in order.

    Pairs whose document is not in the index are left out.
    """
    if not client.path:
        raise UpwellError(f"Name the index in the engine's URL, as in {client.origin}/products.")
    try:
        index = _Index(client, definitions)
        documents = index.documents(pairs["doc_id"].unique().sort().to_list())
        found = pairs.join(documents, "doc_id", maintain_order="left")
        return found.with_columns(index.scores(found)).select(*pairs.columns, *definitions.names)
    except (LookupError, TypeError, AttributeError) as error:
        raise EngineError(f"{client.url} does not answer like OpenSearch or Elasticsearch.") from error


class _Index:
    def __init__(self, client: Client, definitions: Definitions) -> None:
        self._client, self._definitions, self._id = client, definitions, definitions.id_field
        stored = [*definitions.fields, *({self._id} - {"_id"})]
        searched = [field for query in definitions.queries.values() for field in text_fields(query)]
        known = client.call("GET", "_field_caps", params={"fields": ",".join(["_id", *stored, *searched])})
        # A misspelt field is no error to the engine: it would just score 0 everywhere.
        for field in (*stored, *searched):
            if field not in known["fields"]:
                raise UpwellError(f"{client.url} has no field {field!r}, which {definitions.source} names.")
        self._types = {field: _type_of(field, known["fields"][field]) for field in stored}

    def documents(self, ids: Sequence[str]) -> pl.DataFrame:
        """`doc_id` and the fields, each by its first value, as a script reads it."""
        wanted = [
            {"field": field, "format": "epoch_millis"} if kind in _DATES else field
            for field, kind in self._types.items()
        ]
        # Room for one hit more than there are ids shows up an id that two documents share.
        searches = [
            self._search({"match_all": {}}, some) | {"docvalue_fields": wanted, "size": len(some) + 1}
            for some in _slices(ids, _IDS_AT_ONCE)
        ]
        hits = [hit for found in self._each(searches, "Fetching fields") for hit in found]
        table = pl.DataFrame([pl.Series("doc_id", map(self._id_of, hits), pl.String)])
        for repeated in table.filter(table.is_duplicated())["doc_id"].head(1):
            raise UpwellError(f"{self._client.url} has several documents whose {self._id} is {repeated!r}.")
        return table.with_columns(self._column(field, hits) for field in self._definitions.fields)

    def scores(self, pairs: pl.DataFrame) -> list[pl.Series]:
        documents = pairs.group_by("query", maintain_order=True).agg(pl.col("doc_id").unique())
        asked = [
            (signal, text, some)
            for text, ids in documents.iter_rows()
            for some in _slices(ids, _IDS_AT_ONCE)
            for signal in self._definitions.queries
        ]
        searches = [self._search(filled(self._definitions.queries[s], text), ids) for s, text, ids in asked]
        scores: dict[str, dict[tuple[str, str], float]] = {signal: {} for signal in self._definitions.queries}
        for (signal, text, _), hits in zip(asked, self._each(searches, "Fetching scores"), strict=True):
            scores[signal].update({(text, self._id_of(hit)): hit["_score"] for hit in hits})
        keys = pairs.select("query", "doc_id").rows()
        return [
            pl.Series(signal, [float(found.get(key, 0)) for key in keys], pl.Float32)
            for signal, found in scores.items()
        ]

    def _search(self, query: Query, ids: Sequence[str]) -> dict[str, Any]:
        return {
            "query": {"bool": {"must": query, "filter": {"terms": {self._id: ids}}}},
            "size": len(ids),
            "_source": False,
            "track_total_hits": False,
            "docvalue_fields": [] if self._id == "_id" else [self._id],
        }

    def _each(self, searches: Sequence[dict[str, Any]], description: str) -> Iterator[list[Hit]]:
        """The hits of each search. Two at a time leave the engine free for its visitors."""
        options = {"filter_path": ",".join(f"responses.{part}" for part in _READ), "max_concurrent_searches": 2}
        with progress(description, len(searches)) as advance:
            for some in _slices(searches, _SEARCHES_AT_ONCE):
                body = "".join(f"{{}}\n{json.dumps(search)}\n" for search in some).encode()
                yield from map(self._hits, self._client.call("POST", "_msearch", body, options)["responses"])
                advance(len(some))

    def _hits(self, answer: dict[str, Any]) -> list[Hit]:
        if error := answer.get("error"):
            reason = (error.get("root_cause") or [error])[0].get("reason")
            raise EngineError(f"{self._client.url} refused a search: {str(reason)[:300].rstrip('.')}.")
        if answer["timed_out"] or answer["_shards"]["failed"]:
            raise EngineError(f"{self._client.url} searched only part of the index; check its health.")
        return list(answer.get("hits", {}).get("hits", ()))

    def _id_of(self, hit: Hit) -> str:
        return str(hit["_id"] if self._id == "_id" else hit["fields"][self._id][0])

    def _column(self, field: str, hits: Sequence[Hit]) -> pl.Series:
        values = [hit.get("fields", {}).get(field, [None])[0] for hit in hits]
        return pl.Series(field, values, strict=False).cast(_TYPES[self._types[field]])


def _type_of(field: str, kinds: dict[str, Any]) -> str:
    kind, *others = kinds
    if others:
        raise UpwellError(f"The field {field!r} has different types in different indexes; name one index.")
    if kind not in _TYPES:
        advice = f"list it under text, or use {field}.keyword" if kind == "text" else "leave it out"
        raise UpwellError(f"The field {field!r} is of type {kind}, which has no value to read; {advice}.")
    return kind


def _slices(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))

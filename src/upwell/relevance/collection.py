"""Fetches the signals of judged pairs from a search engine, so that ratings alone are enough to train from."""

from dataclasses import replace
from typing import Any

import polars as pl

from upwell.engines.client import Client
from upwell.engines.definitions import Definitions, DefinitionSource, read_definitions
from upwell.engines.signals import fetch_signals
from upwell.errors import UpwellError
from upwell.feedback import counted, note, warn
from upwell.files.columns import QUERY_NAMES, listing, match_column
from upwell.files.sources import Source
from upwell.relevance.inputs.cells import as_text
from upwell.relevance.inputs.columns import DOCUMENT_ALIASES, QUERY_ALIASES, literal_name
from upwell.relevance.inputs.pairs import Pairs
from upwell.relevance.inputs.reading import Reading, has_labels, read_pairs, rereadable


def collect(judgements: Source, *, engine: str, definitions: DefinitionSource, **reading: Any) -> pl.DataFrame:
    """`query`, `doc_id`, the `label` if there is one, and each signal, for every pair in order.

    `engine` is the URL of an OpenSearch or Elasticsearch index.
    """
    defined, options = read_definitions(definitions), Reading(**reading)
    _require_free_names(defined)
    with Client(engine) as client:
        pairs = _read(judgements, options)
        wanted = pl.DataFrame({"query": _query_texts(pairs, options), "doc_id": pairs.keys()["doc_id"]})
        wanted = wanted if pairs.labels is None else wanted.with_columns(label=pairs.labels)
        table = fetch_signals(client, defined, wanted)
    for document in wanted.join(table, "doc_id", how="anti", maintain_order="left")["doc_id"].head(1):
        share = f"{len(wanted) - len(table):,} of the {len(wanted):,} pairs"
        absent = f"{client.url} lacks the documents of {share}, such as {document!r}"
        if table.is_empty():
            raise UpwellError(f'{absent}; if a field holds the ids, name it in {defined.source}, as in id = "sku".')
        warn(f"{absent}; they were set aside.")
    if silent := [signal for signal in defined.queries if not table[signal].max()]:
        warn(f"No document scored on {listing(silent)}; check {defined.source}.")
    note(f"Fetched {counted(len(defined.names), 'signal')} for {counted(len(table), 'pair')}.")
    return table


def _require_free_names(definitions: Definitions) -> None:
    if taken := match_column(definitions.names, ("label", *QUERY_ALIASES, *DOCUMENT_ALIASES)):
        raise UpwellError(
            f"{definitions.source}: a signal called {taken!r} would be taken for an id or the label; "
            "rename it or leave it out."
        )
    if patterns := [name for name in definitions.names if literal_name(name) != name]:
        raise UpwellError(f"{definitions.source}: a signal cannot be named like a pattern; rename {listing(patterns)}.")


def _read(source: Source, reading: Reading) -> Pairs:
    source, reading = rereadable(source), replace(reading, judges=True)
    labelled = reading.label_column is not None or has_labels(source, reading)
    pairs = read_pairs(source, reading, labelled=labelled)
    if "doc_id" not in pairs.names:
        raise UpwellError(f"{pairs.source} has no column of document ids; name it with --doc-column.")
    pairs = pairs.with_both_ids()
    if not len(pairs):
        raise UpwellError(f"{pairs.source} has no pairs of query and document.")
    return pairs.without_repeats()


def _query_texts(pairs: Pairs, reading: Reading) -> pl.Series:
    """The words to search for, which may stand beside a column of query ids."""
    queries = pairs.keys()["query_id"]
    if reading.query_column or match_column([pairs.names["query_id"]], QUERY_NAMES):
        return queries
    if column := match_column(pairs.cells.columns, QUERY_NAMES):
        texts = as_text(pairs.cells[column])
        for query in queries.filter(texts.is_null()).head(1):
            raise UpwellError(f"{pairs.source}: column {column!r} is empty for query {query!r}.")
        return texts
    raise UpwellError(
        f"{pairs.source} has the ids of queries but not their words; "
        "give a table with a query column, or name it with --query-column."
    )

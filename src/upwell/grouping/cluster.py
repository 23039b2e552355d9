"""Groups a bare list of queries, which has no times, users or clicks."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array
from upwell.errors import UpwellError, choose
from upwell.feedback import note
from upwell.files.blocks import NOT_DATA
from upwell.files.columns import QUERY_NAMES, find_column, match_column
from upwell.files.sources import Source, open_table
from upwell.grouping import jaccard, meaning
from upwell.grouping.centroids import centres, overlaps, renumbered
from upwell.grouping.corpus import Corpus
from upwell.grouping.encoder import chosen_model, load_encoder
from upwell.grouping.forest import earliest, roots
from upwell.grouping.gathering import gather
from upwell.grouping.sparse import best_of_each, descending
from upwell.grouping.vocabulary import Vocabulary, read
from upwell.logs.tabular import HEADER_NAMES, as_text
from upwell.numbering import Numbering
from upwell.parallel import in_order
from upwell.text.hashing import hash_strings
from upwell.text.keys import fingerprints, topic_ids
from upwell.text.words import check_language

_MOST_EMBEDDED = 30_000
_BREVITY = 0.2


def cluster(
    source: Source | Sequence[str],
    *,
    method: str = "default",
    semantic: str | bool | None = None,
    language: str | None = None,
    query_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Group queries that express one need: `query`, `topic_id` and `label` for each input row, in order.

    `source` is a file, a frame, or a list or column of strings. `method` is "default" or "jaccard", the volume paper's.
    `semantic` adds a sentence-embedding model: True for the default one, or a hub name or a folder.
    The order of the rows changes nothing.
    """
    group = choose(_METHODS, method, "grouping method")
    model, language = chosen_model(semantic, method), check_language(language or "english")
    queries = _read_queries(source, query_column, format, encoding).alias("query")
    if queries.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(("query", "topic_id", "label"), pl.String))
    keys = _distinct_keys(queries, language)
    groups = group(keys.corpus, keys.counts, None if model is None else _embed(model, keys.spellings))
    labels, rows = _most_typical(keys.corpus, groups, keys.counts), groups[keys.of_row]
    ids = earliest(groups, np.zeros(len(groups), np.int64), keys.prints)[labels]
    return pl.DataFrame(
        [queries, topic_ids(pl.Series(ids)).gather(rows), keys.spellings.gather(labels[rows]).alias("label")]
    )


def _by_jaccard(corpus: Corpus, counts: Array, embeddings: Array | None) -> Array:
    rows = np.arange(corpus.words.rows)
    return renumbered(roots(jaccard.agglomerate(corpus.words, corpus.vocabulary, rows, rows)))


_METHODS: dict[str, Callable[[Corpus, Array, Array | None], Array]] = {"default": gather, "jaccard": _by_jaccard}


def _read_queries(source: Source, chosen: str | None, format: str | None, encoding: str | None) -> pl.Series:
    if isinstance(source, list | tuple | pl.Series | pa.Array | pa.ChunkedArray) or getattr(source, "ndim", 0) == 1:
        return pl.Series(values=cast(Any, source), strict=False).cast(pl.String)
    table = open_table(source, [*HEADER_NAMES, chosen or "query"], format, encoding)
    if len(table.columns) == 1 and chosen is None and not match_column(table.columns, QUERY_NAMES):
        table = table.without_header()
        column = table.columns[0]
    else:
        column = find_column(table.columns, QUERY_NAMES, chosen, role="query", source=table.name)
    parts = [pl.Series(dtype=pl.String)]
    for rows in in_order(lambda piece: piece.read(), table.pieces([column])):
        for line, reason in rows.left_out:
            if reason != NOT_DATA:
                raise UpwellError(f"{table.name}, line {line}: {reason}.")
        parts.append(pl.Series(as_text(rows.table[column])))
    return pl.concat(parts, rechunk=True)


class _Keys(NamedTuple):
    """The distinct keys, from the most repeated down, and which of them each row is."""

    prints: Array
    spellings: pl.Series
    counts: Array
    corpus: Corpus
    of_row: Array


def _distinct_keys(queries: pl.Series, language: str) -> _Keys:
    spellings, spelling_of_row = _distinct_spellings(queries)
    prints, typed = fingerprints(spellings, language).to_numpy(), np.bincount(spelling_of_row)
    words, vocabulary = read(spellings, Vocabulary.empty(), language)
    key = Numbering().add(prints)[0]
    counts = np.bincount(key, typed)
    # Of spellings typed equally often, take the one with the most usual words and the least punctuation.
    usualness = np.bincount(words.owners(), np.log(np.bincount(words.items) + 1)[words.items], words.rows)
    plainness = usualness - 0.01 * spellings.str.len_bytes().to_numpy()
    ranking = descending(counts)
    chosen = best_of_each(key, typed + plainness / 1e6)[ranking]
    rank = np.empty(len(counts), np.int32)
    rank[ranking], counts = np.arange(len(counts)), counts[ranking]
    corpus = Corpus(words.take(chosen), vocabulary, counts)
    return _Keys(prints[chosen], spellings.gather(chosen), counts, corpus, rank[key][spelling_of_row])


def _distinct_spellings(queries: pl.Series) -> tuple[pl.Series, Array]:
    """They come in the order of their hashes, so that the order of the rows breaks no tie."""
    numbering = Numbering()
    numbers, first_rows = numbering.add(hash_strings(queries.to_arrow()))
    order, place = np.argsort(numbering.hashes), np.empty(len(first_rows), np.int32)
    place[order] = np.arange(len(order))
    return queries.gather(first_rows[order]).fill_null(""), place[numbers]


def _embed(model: str, spellings: pl.Series) -> Array:
    if len(spellings) > _MOST_EMBEDDED:
        note(f"Embedding the {_MOST_EMBEDDED:,} most repeated of {len(spellings):,} queries.")
    return meaning.embed(load_encoder(model), spellings.head(_MOST_EMBEDDED).to_list())


def _most_typical(corpus: Corpus, groups: Array, counts: Array) -> Array:
    """Each group's member nearest its centre, favouring the short, well spelt and often typed."""
    rows = np.arange(len(groups))
    middle = centres(corpus.vectors, groups, corpus.terms, least=0.1).vectors
    nearness = overlaps(corpus.vectors, rows, middle, groups, corpus.terms).total
    misspelt = np.bincount(
        corpus.words.owners(), corpus.spellings.meant[corpus.words.items] != corpus.words.items, len(rows)
    )
    return best_of_each(
        groups, (nearness + 0.01) * np.sqrt(counts) / (1 + misspelt) / (corpus.words.sizes() + 1) ** _BREVITY
    )

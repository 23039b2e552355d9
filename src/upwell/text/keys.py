"""Keys, and the 64-bit fingerprints that stand for them.

For a key of words w1 .. wn, start from s = 0 and take s = s * BASE + XXH64(w) modulo 2^64 for each word. The
fingerprint is XXH64's avalanche of s. Because that sum is linear, a token's whole effect is one multiplication
and one addition, which a table remembers: text is folded and stemmed only for tokens not met before.
"""

import threading
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, string_buffers, strings_from_buffers
from upwell.compiled import kernel
from upwell.numbering import Numbering
from upwell.text import token_table
from upwell.text.hashing import U64, avalanche, hash_strings
from upwell.text.marks import WORDY, is_ordinary, mark_tokens
from upwell.text.token_table import TokenTable
from upwell.text.words import fold, plain_words, split_words, stem

KEY_VERSION = 1
EMPTY_KEY = 0
"""The fingerprint of a query without words."""

_BASE = U64(0x9E3779B97F4A7C15)
_ROWS_AT_ONCE = 1 << 17


class Keyed(NamedTuple):
    fingerprints: Array
    marks: Array


def key_texts(queries: pl.Series, language: str) -> pl.Series:
    """The key of each query, as text."""
    words = plain_words(queries.fill_null(""))
    distinct = words.explode().drop_nulls().unique()
    stems = pl.element().replace_strict(distinct, stem(distinct, language), default=None)
    return words.list.eval(stems).cast(pl.List(pl.String)).list.join(" ").alias("key")


def fingerprints(queries: pl.Series, language: str) -> pl.Series:
    """The fingerprint of each query's key."""
    return pl.Series("key", key_queries(queries.to_arrow(), language).fingerprints)


def key_queries(queries: pa.Array | pa.ChunkedArray, language: str) -> Keyed:
    """The fingerprint of each query's key, and the united marks of its tokens."""
    data, offsets = string_buffers(queries)
    rows = len(offsets) - 1
    keyed = Keyed(np.empty(rows, U64), np.empty(rows, np.uint8))
    for start in range(0, rows, _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        tokens = token_table.split(data, offsets[start : end + 1])
        effects = _vocabulary(language).effects(tokens)
        _combine(effects, tokens.row_ends, keyed.fingerprints[start:end], keyed.marks[start:end])
    return keyed


def topic_ids(fingerprint: pl.Series) -> pl.Series:
    """Fingerprints as 16 hexadecimal digits."""
    digits = np.frombuffer(fingerprint.to_numpy().astype(">u8").tobytes().hex().encode(), np.uint8)
    return pl.Series("topic_id", strings_from_buffers(digits, np.arange(len(fingerprint) + 1) * 16))


class _Vocabulary:
    """The effects of the tokens met so far, shared by all threads."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._table = TokenTable()
        self._lock = threading.Lock()

    def effects(self, tokens: token_table.Tokens) -> Array:
        """For each token: its sum of word hashes, and its number of words times 256 plus its marks."""
        with self._lock:
            effects, unknown = self._table.look_up(tokens.hashes)
        if len(unknown):
            which, first = Numbering().add(tokens.hashes[unknown])
            learned = self._learn(pl.Series(tokens.texts(unknown[first])))
            effects[unknown] = learned[which]
            with self._lock:
                self._table.insert(tokens.hashes[unknown[first]], learned)
        return effects

    def _learn(self, tokens: pl.Series) -> Array:
        folded = fold(tokens)
        ordinary = is_ordinary(folded)
        effects = np.empty((len(tokens), 2), U64)
        mask = ordinary.to_numpy()
        effects[mask, 0] = self._stem_hashes(folded.filter(ordinary))
        effects[mask, 1] = 256 + WORDY
        if not mask.all():
            effects[~mask] = self._learn_irregular(tokens.filter(~ordinary), folded.filter(~ordinary))
        return effects

    def _learn_irregular(self, tokens: pl.Series, folded: pl.Series) -> Array:
        words = split_words(folded)
        lengths = words.list.len().to_numpy().astype(np.int64)
        owner = np.repeat(np.arange(len(words)), lengths)
        words_after = np.cumsum(lengths)[owner] - 1 - np.arange(len(owner))
        hashes = self._stem_hashes(words.explode().drop_nulls())
        sums = np.zeros(len(words), U64)
        np.add.at(sums, owner, hashes * _BASE ** words_after.astype(U64))
        return np.column_stack([sums, lengths.astype(U64) * U64(256) + mark_tokens(tokens, folded)])

    def _stem_hashes(self, words: pl.Series) -> Array:
        return hash_strings(stem(words, self._language).to_arrow())


@cache
def _vocabulary(language: str) -> _Vocabulary:
    return _Vocabulary(language)


@kernel
def _combine(effects: Array, row_ends: Array, prints: Array, marks: Array) -> None:
    token = 0
    for row in range(len(prints)):
        total, united = U64(0), U64(0)
        while token < row_ends[row]:
            shape = effects[token, 1]
            words = shape >> U64(8)
            while words:
                total *= _BASE
                words -= U64(1)
            total += effects[token, 0]
            united |= shape
            token += 1
        prints[row] = avalanche(total)
        marks[row] = united & U64(255)

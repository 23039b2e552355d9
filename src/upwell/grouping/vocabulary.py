"""Reads queries as rows of numbered words.

These words are finer than a key's: `fifa12` is two, and text without spaces is its characters and pairs.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_intdigest

from upwell.arrays import Array, to_arrow, to_numpy, whole
from upwell.grouping import lexicon
from upwell.grouping.sparse import Ragged, starts_of
from upwell.numbering import Numbering
from upwell.text.hashing import hash_strings
from upwell.text.words import plain_words, stem

MOST_WORDS = 48
"""Words past this many in a query, and letters past `MOST_LETTERS` in a word, are not compared."""
MOST_LETTERS = 40

# The kinds of word. A mark is a lone letter or a spelt-out number: like digits, it tells models apart.
WORD, FILLER, MARK, DIGITS, GLYPHS = range(5)

BASE = np.uint64(0x9E3779B97F4A7C15)
POWERS = BASE ** np.arange(MOST_LETTERS + 1, dtype=np.uint64)

SPELLING = np.dtype(
    [("hash", "u8"), ("stem", "u8"), ("sum", "u8"), ("alphabet", "u8"), ("kind", "i4"), ("asking", "?")]
)
"""`sum` adds letter i times BASE^i, so that it composes; `alphabet` has one bit for each letter used."""

# Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_PIECE = re.compile(rf"[0-9]+(?:\.[0-9]+)*|[{_UNSPACED}]+|[^0-9{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_FULL_SIZE_KANA = str.maketrans("ァィゥェォ", "アイウエオ")
_ROWS_AT_ONCE = 1 << 19


class Vocabulary(NamedTuple):
    spellings: Array
    letters: Ragged

    @staticmethod
    def empty() -> "Vocabulary":
        return Vocabulary(np.zeros(0, SPELLING), Ragged(np.zeros(1, np.int64), np.zeros(0, np.uint32)))

    def take(self, words: Array) -> "Vocabulary":
        return Vocabulary(self.spellings[words], self.letters.take(words))


def read(queries: pl.Series, known: Vocabulary, language: str) -> tuple[Ragged, Vocabulary]:
    """The words of each query, and the vocabulary with the new ones added."""
    tokens, first_met, texts = _tokenize(queries, known)
    pieces = _cut(texts)
    numbering = Numbering(len(known.spellings) + len(pieces.items))
    numbering.add(known.spellings["hash"])
    hashes = _hashes(pieces.items.tolist())
    numbers, new = numbering.add(hashes)
    added = _describe(pieces.items[new].tolist(), hashes[new], language)
    vocabulary = Vocabulary(
        np.concatenate([known.spellings, added.spellings]), Ragged.stack([known.letters, added.letters])
    )
    as_they_are = Ragged(np.arange(len(first_met) + 1), first_met.astype(np.int32))
    meanings = Ragged.stack([as_they_are, Ragged(pieces.starts, numbers.astype(np.int32))])
    return Ragged.stack([_words_of(part, meanings) for part in tokens]), vocabulary


def _tokenize(queries: pl.Series, known: Vocabulary) -> tuple[list[Ragged], Array, list[str]]:
    """Number the tokens: first those that spell a known word (given too), then the rest (with their text)."""
    whole_words = np.flatnonzero(known.spellings["kind"] != GLYPHS)
    numbering = Numbering(len(whole_words) + 8 * min(len(queries), 1024))
    numbering.add(known.spellings["hash"][whole_words])
    parts, texts = [], []
    for start in range(0, max(len(queries), 1), _ROWS_AT_ONCE):
        column = whole(queries.slice(start, _ROWS_AT_ONCE).to_arrow()).cast(pa.large_string())
        lists = pc.ascii_split_whitespace(pc.ascii_lower(column), max_splits=2 * MOST_WORDS)
        numbers, new = numbering.add(hash_strings(lists.values))
        texts += lists.values.take(to_arrow(new)).to_pylist()
        parts.append(Ragged(to_numpy(lists.offsets, np.int32).astype(np.int64), numbers.astype(np.int32)))
    return parts, whole_words, texts


def _words_of(tokens: Ragged, meanings: Ragged) -> Ragged:
    by_token = meanings.take(tokens.items)
    words = Ragged(by_token.starts[tokens.starts], by_token.items)
    return words.take(np.arange(words.rows), MOST_WORDS) if words.sizes().max(initial=0) > MOST_WORDS else words


def _cut(tokens: list[str]) -> Ragged:
    """The words of each token, as strings."""
    irregular = [token for token in tokens if not (token.isascii() and token.isalnum())]
    folded = iter(plain_words(pl.Series(irregular, dtype=pl.String)).to_list() if irregular else ())
    sizes, words = [], []
    for token in tokens:
        if token.isascii() and token.isalpha():
            found = [token]
        else:
            plain = [token] if token.isascii() and token.isalnum() else next(folded)
            found = [piece for word in plain[:MOST_WORDS] for piece in _pieces(word)]
        sizes.append(len(found))
        words += found
    return Ragged(starts_of(np.array(sizes, np.int64)), np.array(words, object))


def _pieces(word: str) -> list[str]:
    pieces = []
    for piece in _PIECE.findall(word)[:MOST_WORDS]:
        if _IS_UNSPACED(piece):
            run = piece[:MOST_WORDS].translate(_FULL_SIZE_KANA)
            pieces += [run[at // 2 : at // 2 + 1 + at % 2] for at in range(2 * len(run) - 1)]
        else:
            pieces.append(piece)
    return pieces


def _hashes(words: list[str]) -> Array:
    return np.array([xxh64_intdigest(word.encode()) for word in words], np.uint64)


def _describe(words: list[str], hashes: Array, language: str) -> Vocabulary:
    if not words:
        return Vocabulary.empty()
    fillers, numerals = lexicon.fillers(language), lexicon.numerals(language)
    kinds = [_kind(word, fillers, numerals) for word in words]
    stems = stem(pl.Series(words, dtype=pl.String), language).to_list()
    for at, (word, kind) in enumerate(zip(words, kinds, strict=True)):
        if kind != WORD:
            stems[at] = lexicon.short_year(word) if kind == DIGITS else numerals.get(word, word)
    cut = [word[:MOST_LETTERS] for word in words]
    letters = Ragged(
        starts_of(np.array([len(word) for word in cut])), np.frombuffer("".join(cut).encode("utf-32-le"), "<u4")
    )
    asking = lexicon.question_words(language)
    codes, first = letters.items.astype(np.uint64), letters.starts[:-1]
    spellings = np.zeros(len(words), SPELLING)
    spellings["hash"], spellings["stem"], spellings["kind"] = hashes, _hashes(stems), kinds
    spellings["asking"] = [word in asking for word in words]
    spellings["sum"] = np.add.reduceat(codes * POWERS[np.arange(len(codes)) - first[letters.owners()]], first)
    spellings["alphabet"] = np.bitwise_or.reduceat(np.uint64(1) << (codes & np.uint64(63)), first)
    return Vocabulary(spellings, letters)


def _kind(word: str, fillers: frozenset[str], numerals: dict[str, str]) -> int:
    if word in fillers:
        return FILLER
    if "0" <= word[0] <= "9":
        return DIGITS
    if _IS_UNSPACED(word):
        return GLYPHS
    return MARK if word in numerals or (len(word) == 1 and word.isascii()) else WORD

"""What grouping remembers from one day to the next. Each step makes a new `Memory` and leaves the old."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.grouping import tally
from upwell.grouping.batch import Batch
from upwell.grouping.meaning import Encoder, Meanings, embed
from upwell.grouping.sparse import Ragged, descending
from upwell.grouping.vocabulary import Vocabulary, read
from upwell.numbering import Numbering

KEY = np.dtype(
    [
        ("key", "u8"), ("first_seen", "i8"), ("topic", "u8"), ("via_key", "u8"), ("via", "i4"),
        ("people", "f4"), ("strength", "f4"), ("last_day", "i4"), ("reason", "u1"), ("variant", "?"),
        ("novel", "?"), ("reported", "?"),
    ]
)  # fmt: skip
"""A key and its membership. `via` is the row that it matched, or its own; `people` is a fading count of users
(of searches, without user ids) as it stood on `last_day`."""

_FEWEST_KEYS = 2_000
"""So many keys stay in the index however idle."""
_IDLE_ROOM = (60_000, 1_000_000)
"""Beside a batch's own keys the index has room for as many others, within these bounds."""
_LEAST_PEOPLE = 0.7
"""What one search is worth after half a half-life."""
_RETIRED_PER_PLACE = 3
_EMBEDDED_A_DAY, _MOST_EMBEDDED = 2_000, 20_000


@dataclass(frozen=True)
class Memory:
    """The indexed keys, from the most searched down, so that a lower row number means a more popular key."""

    keys: Array
    words: Ragged
    vocabulary: Vocabulary
    clicks: Array
    rewordings: Array
    retired: Array
    """Keys that left the index while their topic stayed. Each follows the indexed row in its `via`."""
    embedded: Array
    """The rows that have a sentence embedding."""
    embeddings: Array

    @staticmethod
    def empty() -> "Memory":
        no_keys, no_counts = np.zeros(0, KEY), np.zeros(0, tally.COUNT)
        words = Ragged(np.zeros(1, np.int64), np.zeros(0, np.int32))
        nothing = np.zeros(0, np.int64), np.zeros((0, 0), np.int8)
        return Memory(no_keys, words, Vocabulary.empty(), no_counts, no_counts, no_keys, *nothing)

    def absorb(self, batch: Batch, language: str, half_life: int) -> tuple["Memory", Array]:
        """Add a day's searches, and let idle keys go. Also gives the row of each of the batch's keys."""
        prints = batch.keys["key"].to_numpy()
        numbering = Numbering(len(prints))
        numbering.add(prints)
        rows, new = _rows_of(numbering, self.keys["key"])
        keys = np.concatenate([self.keys, _newcomers(batch, new, len(self.keys))])
        fading = fade(keys, batch.day, half_life)
        users, searches = batch.keys["users"].to_numpy(), batch.keys["searches"].to_numpy()
        keys["people"][rows] = keys["people"][rows] * fading[rows] + np.where(users > 0, users, searches)
        keys["last_day"][rows] = batch.day
        words, vocabulary = read(batch.keys["query"].gather(new), self.vocabulary, language)

        def with_todays(old: Array, table: pl.DataFrame, item: str, times: str) -> Array:
            if table.is_empty():
                return old
            owners = np.append(rows, -1)[numbering.find(table["key"].to_numpy())]
            today = tally.counts(owners, table[item].to_numpy(), table[times].to_numpy(), batch.day)
            return tally.add(old, today, fading)

        grown = replace(
            self,
            keys=keys,
            words=Ragged.stack([self.words, words]),
            vocabulary=vocabulary,
            clicks=with_todays(self.clicks, batch.clicks, "document", "clicks"),
            rewordings=with_todays(self.rewordings, batch.rewordings, "next_key", "users"),
            retired=self.retired.compress(numbering.find(self.retired["key"]) < 0),
        )
        room = int(np.clip(len(rows), *_IDLE_ROOM))
        kept = _staying(keys["via"], keys["people"] * fading, rows, room)
        order = np.flatnonzero(kept)[descending(keys["people"][kept])]
        grown = replace(grown, retired=grown._retire(kept, _RETIRED_PER_PLACE * room))
        return grown._arranged(order)._without_unused_words(), _new_rows(order, len(keys))[rows]

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings.of(self.embedded, self.embeddings, len(self.keys))

    def with_meanings(self, encoder: Encoder, rows: Array, queries: pl.Series) -> "Memory":
        """Embed the most popular of the day's keys (in `rows`, typed as `queries`) that need it."""
        wanted = np.flatnonzero(~np.isin(rows, self.embedded) & (rows < _MOST_EMBEDDED))
        wanted = wanted[np.argsort(rows[wanted])[:_EMBEDDED_A_DAY]]
        if not len(wanted):
            return self
        added = embed(encoder, queries.gather(wanted).to_list())
        embedded = np.concatenate([self.embedded, rows[wanted]])
        embeddings = np.concatenate([self.embeddings.reshape(-1, added.shape[1]), added])
        kept = embedded < _MOST_EMBEDDED
        return replace(self, embedded=embedded[kept], embeddings=embeddings[kept])

    def _retire(self, kept: Array, room: int) -> Array:
        holder = np.where(kept, np.arange(len(kept)), self.keys["via"])
        while ((higher := holder[holder]) != holder).any():
            holder = higher
        retired = np.concatenate([self.retired, self.keys.compress(~kept & kept[holder])])
        retired["via"] = holder[retired["via"]]
        staying = kept[retired["via"]]
        surplus = np.cumsum(staying[::-1])[::-1] > room
        # The key that gives a topic its id always stays, so that the id keeps resolving.
        return retired.compress(staying & (~surplus | (retired["key"] == retired["topic"])))

    def _arranged(self, order: Array) -> "Memory":
        """Only the rows in `order`, in that order."""
        new_row = _new_rows(order, len(self.keys))
        keys, retired = self.keys.take(order), self.retired.copy()
        keys["via"], retired["via"] = new_row[keys["via"]], new_row[retired["via"]]
        embedded = new_row[self.embedded]
        return Memory(
            keys,
            self.words.take(order),
            self.vocabulary,
            tally.renumber(self.clicks, new_row),
            tally.renumber(self.rewordings, new_row),
            retired,
            embedded[embedded >= 0],
            self.embeddings[embedded >= 0],
        )

    def _without_unused_words(self) -> "Memory":
        size = len(self.vocabulary.spellings)
        used = np.flatnonzero(np.bincount(self.words.items, minlength=size))
        words = Ragged(self.words.starts, _new_rows(used, size).astype(np.int32)[self.words.items])
        return replace(self, words=words, vocabulary=self.vocabulary.take(used))

    def save(self, folder: Path) -> None:
        spellings, letters = self.vocabulary
        arrays = (
            self.keys, *self.words, spellings, *letters, self.clicks, self.rewordings, self.retired,
            self.embedded, self.embeddings,
        )  # fmt: skip
        for name, array in zip(_FILES, arrays, strict=True):
            np.save(folder / f"{name}.npy", array, allow_pickle=False)

    @staticmethod
    def load(folder: Path) -> "Memory":
        keys, word_starts, words, spellings, letter_starts, letters, *rest = (
            _load(folder / f"{name}.npy") for name in _FILES
        )
        return Memory(keys, Ragged(word_starts, words), Vocabulary(spellings, Ragged(letter_starts, letters)), *rest)


_FILES = (
    "keys", "word_starts", "words", "spellings", "letter_starts", "letters", "clicks", "rewordings",
    "retired", "embedded", "embeddings",
)  # fmt: skip


def fade(keys: Array, day: int, half_life: int) -> Array:
    """What each key's counts are worth on `day`, as a share of what they were when it was last searched."""
    return np.asarray(np.exp2((keys["last_day"] - day).astype(np.float32) / np.float32(half_life)))


def _rows_of(searched: Numbering, known: Array) -> tuple[Array, Array]:
    """The row of each searched key, and which of them are new. Those get the rows after the `known` keys."""
    places, rows = searched.find(known), np.full(len(searched), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    new = np.flatnonzero(rows < 0)
    rows[new] = len(known) + np.arange(len(new))
    return rows, new


def _staying(via: Array, people: Array, searched: Array, room: int) -> Array:
    """The searched keys, the most popular idle ones, and the keys that those hang from.

    So a step's cost follows the size of its batch, and not the age of the log.
    """
    idle = people.copy()
    idle[searched] = 0
    wanted = np.clip(np.count_nonzero(idle >= _LEAST_PEOPLE), _FEWEST_KEYS, room)
    kept = np.zeros(len(via), bool)
    added = np.concatenate([searched, descending(idle)[:wanted]])
    while len(added := added[~kept[added]]):
        kept[added] = True
        added = via[added]
    return kept


def _newcomers(batch: Batch, chosen: Array, first_row: int) -> Array:
    keys = np.zeros(len(chosen), KEY)
    for name in ("key", "first_seen", "novel"):
        keys[name] = batch.keys[name].to_numpy()[chosen]
    keys["via"], keys["last_day"] = first_row + np.arange(len(chosen)), batch.day
    return keys


def _new_rows(order: Array, count: int) -> Array:
    new_row = np.full(count, -1)
    new_row[order] = np.arange(len(order))
    return new_row


def _load(path: Path) -> Array:
    try:
        return np.asarray(np.load(path, allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        raise UpwellError(f"{path} is missing or damaged ({error}).") from error

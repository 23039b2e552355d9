"""The shape of searches: as a log format yields them, and as they are stored.

A format yields `time` (microseconds), `coarse` and `query`, and where it has them `user`, `count`, `results`,
`clicks` (a list of document ids), `click_count` and `segment.NAME` columns. Storing adds `key` and
`flags`, and replaces `user` with its keyed hash.
"""

from dataclasses import dataclass
from enum import IntFlag
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from upwell.arrays import Array, string_buffers, strings_from_buffers, to_arrow, to_mask, to_numpy
from upwell.numbering import Numbering
from upwell.text import marks
from upwell.text.hashing import U64, hash_strings, keyed_hashes
from upwell.text.keys import EMPTY_KEY, key_queries

SEGMENT = "segment."
UNKNOWN_USER = 0
MOST_QUERY_BYTES = 8192

_PLACEHOLDERS = (
    "", "-", "--", "?", "-1", "anonymous", "anon", "guest", "unknown", "null", "none", "nil", "undefined", "na",
    "n/a", "nan", "\\N", "(not set)", "00000000-0000-0000-0000-000000000000",
)  # fmt: skip


class Flag(IntFlag):
    """Facts about a row, stored as bits. Their values are part of the workspace format."""

    COARSE = 1
    EMPTY = 2
    NAVIGATIONAL = 4
    MACHINE_MADE = 8
    PROBE = 16


class Parsed(NamedTuple):
    searches: pa.Table
    left_out: list[tuple[int, str]]
    """The line or record number of each row that is no search, and why."""


@dataclass(frozen=True)
class Encoder:
    """Turns parsed searches into stored ones, under a workspace's settings."""

    language: str
    salt: bytes
    sample: float = 1.0

    def encode(self, searches: pa.Table) -> pa.Table:
        if self.sample < 1:
            searches = searches.filter(to_arrow(self._sampled(searches)))
        queries = strings_from_buffers(*string_buffers(searches["query"]))
        keyed = key_queries(queries, self.language)
        flags = to_mask(searches["coarse"]) * np.uint16(Flag.COARSE) | _text_flags()[keyed.marks]
        flags[keyed.fingerprints == EMPTY_KEY] |= np.uint16(Flag.EMPTY)
        stored = {
            "time": searches["time"],
            "key": to_arrow(keyed.fingerprints),
            "user": to_arrow(self._user_hashes(searches)),
            "flags": to_arrow(flags),
            "query": queries,
        }
        rest = {name: searches[name] for name in searches.column_names if name not in (*stored, "coarse")}
        return pa.table(stored | rest)

    def _user_hashes(self, searches: pa.Table) -> Array:
        if "user" not in searches.column_names:
            return np.full(len(searches), UNKNOWN_USER, U64)
        hashes = keyed_hashes(searches["user"], self.salt)
        hashes[_placeholder_hashes(self.salt).find(hashes) >= 0] = UNKNOWN_USER
        return hashes

    def _sampled(self, searches: pa.Table) -> Array:
        """A fixed share of users, the same in every workspace. A search without one is drawn by itself."""
        draws = hash_strings(searches["query"]) ^ to_numpy(searches["time"], U64) * U64(0x9E3779B97F4A7C15)
        if "user" in searches.column_names:
            draws = np.where(
                self._user_hashes(searches) == UNKNOWN_USER, draws, hash_strings(searches["user"])
            )
        return np.less(draws / 2.0**64, self.sample)


@cache
def _text_flags() -> Array:
    """The flags for each combination of token marks."""
    rules = {
        Flag.NAVIGATIONAL: marks.navigational,
        Flag.MACHINE_MADE: marks.machine_made,
        Flag.PROBE: marks.probe,
    }
    return np.array(
        [sum(flag for flag, rule in rules.items() if rule(bits)) for bits in range(256)], np.uint16
    )


@cache
def _placeholder_hashes(salt: bytes) -> Numbering:
    texts = [case(text).encode() for text in _PLACEHOLDERS for case in (str, str.upper, str.title)]
    offsets = np.cumsum([0, *map(len, texts)])
    known = Numbering(2048)
    known.add(keyed_hashes(strings_from_buffers(np.frombuffer(b"".join(texts), np.uint8), offsets), salt))
    return known

"""The shape of searches: as a log format yields them, and as they are stored.

A format yields `time` (microseconds), `coarse` and `query`, and where it has them `user`, `count`, `results`,
`click_count`, `flags`, `segment.NAME` columns, and lists of document ids: `shown` (ranked, null if unknown),
`clicks`, `carts` and `purchases`. A row that is an event has an `action` and a `document`, and perhaps a `rank`
and the `link` of its search. `day` is the log's own calendar day, and `origin` the site or campaign reported on.
Storing adds `key`, and replaces `user` and `link` with their keyed hashes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, IntFlag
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
    CRAWLER = 32
    PAGING = 64
    SHARD = 128
    REDIRECT = 256
    FAILED = 512
    SUGGESTION = 1024
    EVENT = 2048
    """No search, but something that followed one."""
    ECHO = 4096
    """A second way in which a log tells of searches. It counts only where the first is missing."""


class Action(IntEnum):
    """What an event tells. The values are part of the workspace format."""

    IMPRESSION = 1
    CLICK = 2
    CART = 3
    PURCHASE = 4


class Parsed(NamedTuple):
    searches: pa.Table
    left_out: list[tuple[int, str]]
    """The line or record number of each row that is no search, and why."""
    set_aside: Mapping[str, int] = {}
    """Sound rows that are of no use, by reason."""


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
        if "flags" in searches.column_names:
            flags |= to_numpy(searches["flags"], np.uint16)
        stored = {
            "time": searches["time"],
            "key": to_arrow(keyed.fingerprints),
            "user": to_arrow(self.user_hashes(searches)),
            "flags": to_arrow(flags),
            "query": queries,
        }
        if "link" in searches.column_names:
            stored["link"] = self._link_hashes(searches["link"])
        rest = {name: searches[name] for name in searches.column_names if name not in (*stored, "coarse")}
        return pa.table(stored | rest)

    def user_hashes(self, searches: pa.Table) -> Array:
        if "user" not in searches.column_names:
            return np.full(len(searches), UNKNOWN_USER, U64)
        hashes = keyed_hashes(searches["user"], self.salt)
        hashes[_placeholder_hashes(self.salt).find(hashes) >= 0] = UNKNOWN_USER
        return hashes

    def _link_hashes(self, links: pa.ChunkedArray) -> pa.Array:
        hashes = keyed_hashes(links, self.salt)
        known = to_arrow(_placeholder_hashes(self.salt).find(hashes) < 0)
        return pa.Array.from_buffers(pa.uint64(), len(hashes), [known.buffers()[1], pa.py_buffer(hashes)])

    def _sampled(self, searches: pa.Table) -> Array:
        """A fixed share of users, the same in every workspace. A search without one is drawn by itself."""
        draws = hash_strings(searches["query"]) ^ to_numpy(searches["time"], U64) * U64(0x9E3779B97F4A7C15)
        if "action" in searches.column_names:
            # Nothing says whose search an event without a user belongs to, so it is kept.
            draws[to_mask(searches["action"].is_valid())] = 0
        if "user" in searches.column_names:
            draws = np.where(self.user_hashes(searches) == UNKNOWN_USER, draws, hash_strings(searches["user"]))
        return np.less(draws / 2.0**64, self.sample)


@cache
def _text_flags() -> Array:
    """The flags for each combination of token marks."""
    rules = {Flag.NAVIGATIONAL: marks.navigational, Flag.MACHINE_MADE: marks.machine_made, Flag.PROBE: marks.probe}
    return np.array([sum(flag for flag, rule in rules.items() if rule(bits)) for bits in range(256)], np.uint16)


@cache
def _placeholder_hashes(salt: bytes) -> Numbering:
    texts = [case(text).encode() for text in _PLACEHOLDERS for case in (str, str.upper, str.title)]
    offsets = np.cumsum([0, *map(len, texts)])
    known = Numbering(2048)
    known.add(keyed_hashes(strings_from_buffers(np.frombuffer(b"".join(texts), np.uint8), offsets), salt))
    return known

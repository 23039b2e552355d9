"""What grouping takes in, and the reasons that it gives."""

from dataclasses import dataclass, field
from enum import IntEnum

import polars as pl

DAY = 86_400_000_000
"""In microseconds."""


@dataclass(frozen=True)
class Batch:
    """One UTC day of a log, or the part of it so far."""

    day: int
    """Days since 1970-01-01. It rises from batch to batch, with or without gaps."""
    keys: pl.DataFrame
    """A row for each key searched, sorted by key: `key`, `query` (as most typed), `searches`, `users` (0
    without user ids), `first_seen` (epoch microseconds) and `novel`."""
    clicks: pl.DataFrame = field(default_factory=pl.DataFrame)
    """`key`, `document` and `clicks`."""
    rewordings: pl.DataFrame = field(default_factory=pl.DataFrame)
    """`key`, `next_key` and `users`: how many searched for one right after the other."""


class Reason(IntEnum):
    """Why a key is in its topic. Those from SPACING to NUMERAL are other ways to type the same query."""

    FOUNDER = 0
    SPACING = 1
    TYPO = 2
    ACRONYM = 3
    NUMERAL = 4
    SAME_WORDS = 5
    SIMILAR_WORDS = 6
    SAME_CLICKS = 7
    REWORDED = 8
    SAME_MEANING = 9
    MATCHES_LABEL = 10


REASONS = pl.Series(
    "reason",
    _names := [
        "founder", "joined or split words", "typo", "acronym", "same number", "same words", "similar words",
        "same clicks", "reworded by users", "same meaning", "matches the label",
    ],
    dtype=pl.Enum(_names),
)  # fmt: skip
"""Each reason in plain words, by its number."""

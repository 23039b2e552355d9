"""Compares the rows of two sources, and notices a log that repeats searches which will count twice."""

import polars as pl

from upwell.clock import DAY, format_time
from upwell.feedback import warn
from upwell.logs.searches import SEGMENT, UNKNOWN_USER, Flag
from upwell.workspace.manifest import Manifest, Part, StoredSource
from upwell.workspace.parts import read_days, stored_columns
from upwell.workspace.store import Store

_SOURCES_TRIED = 3
_LEAST_ROWS, _REPEATED_SHARE = 10, 0.9


def warn_of_repeats(store: Store, manifest: Manifest, added: StoredSource) -> None:
    """Rows without a user or an exact time add up, so overlapping exports of them count twice. One day is compared."""
    if added.extends is not None or added.replaces:
        return
    in_force, own_days = manifest.intakes_by_source(), _days(added.parts)
    others = [(old, [part for intake in in_force[old.id] for part in intake.parts]) for old in manifest.sources]
    overlapping = [(old, parts, sorted(both)) for old, parts in others if (both := own_days & _days(parts))]
    for older, parts, days in overlapping[-_SOURCES_TRIED:]:
        day = days[(len(days) - 1) // 2]
        if _repeats(_adding_up(store, added.parts, day), _adding_up(store, parts, day)):
            warn(
                f"{added.name} seems to repeat {older.name} from {format_time(days[0] * DAY)} on, and rows without a "
                "user and an exact time count twice. If so, ingest it again with --replace."
            )
            return


def _days(parts: list[Part]) -> set[int]:
    return {day.day for part in parts if not part.stray for day in part.days}


def with_segments(store: Store, parts: list[Part], first_day: int, last_day: int, *extra: str) -> pl.DataFrame:
    segments = [name for name in stored_columns(store, parts[0]) if name.startswith(SEGMENT)]
    return read_days(store, parts, first_day, last_day, [*extra, *segments])


def distinct(rows: pl.DataFrame) -> pl.DataFrame:
    """What the log itself said, once each."""
    return rows.drop("flags", "key").unique()


def count_repeated(rows: pl.DataFrame, others: pl.DataFrame) -> int:
    """How many of `rows` are among `others`, by the columns that both have."""
    both = [name for name in rows.columns if name in others.columns]
    return len(rows.join(others, on=both, how="semi", nulls_equal=True))


def _adding_up(store: Store, parts: list[Part], day: int) -> pl.DataFrame:
    vague = (pl.col("user") == UNKNOWN_USER) | (pl.col("flags") & int(Flag.COARSE) != 0)
    return distinct(with_segments(store, parts, day, day, "count").filter(vague))


def _repeats(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    fewer, more = sorted((one, other), key=len)
    return count_repeated(fewer, more) >= max(_LEAST_ROWS, _REPEATED_SHARE * len(fewer))

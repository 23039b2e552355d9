"""The paper's Tables 1 and 2: how likely a novel query is to come again, given its first minutes."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR, MINUTE, format_duration
from upwell.novelty.series import Lives

WINDOWS = (5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, DAY, 7 * DAY, 28 * DAY)

_NEVER = 2**62
_BUCKETS = {
    "searches": {"1": (1, 1), "2": (2, 2), "3-9": (3, 9), "10+": (10, _NEVER)},
    "users": {"1": (1, 1), "2": (2, 2), "3+": (3, _NEVER)},
}
_SCHEMA = {"by": pl.String, "bucket": pl.String, "window": pl.String, "queries": pl.Int64, "repeated": pl.Int64}


def repeat_tables(batches: Iterable[Lives], first_window: int, now: int) -> pl.DataFrame:
    """For each bucket and window, the share of queries searched again in the window after their first window.

    Only queries whose window ended by `now` count. The rows by `all` have no first window: they give the chance
    of any second search, and so `never_again` there is the share of novel queries never seen again.
    """
    rows = [row for lives in batches for row in _count(lives, first_window, now)]
    summed = pl.DataFrame(rows, _SCHEMA, orient="row").group_by("by", "bucket", "window", maintain_order=True).sum()
    probability = pl.col("repeated") / pl.col("queries")
    return summed.filter(pl.col("queries") > 0).select(
        "by", "bucket", "queries", "window", "repeated", probability=probability, never_again=1 - probability
    )


def _count(lives: Lives, first_window: int, now: int) -> Iterator[tuple[str, str, str, int, int]]:
    early, counts = lives.ages < first_window, lives.column("count")
    measures = {"searches": lives.total(counts * early), "users": lives.total(lives.first_visits() & early)}
    wait, watched = _earliest(lives, ~early) - first_window, now - lives.first_seen - first_window
    for by, buckets in _BUCKETS.items():
        for bucket, (least, most) in buckets.items():
            chosen = (measures[by] >= least) & (measures[by] <= most)
            yield from _by_window(by, bucket, wait[chosen], watched[chosen])

    second = np.ones(len(counts), bool)
    second[lives.starts[:-1]] = counts[lives.starts[:-1]] > 1
    yield from _by_window("all", "all", _earliest(lives, second), now - lives.first_seen)


def _earliest(lives: Lives, among: Array) -> Array:
    return np.minimum.reduceat(np.where(among, lives.ages, _NEVER), lives.starts[:-1])


def _by_window(by: str, bucket: str, wait: Array, watched: Array) -> Iterator[tuple[str, str, str, int, int]]:
    for window in WINDOWS:
        ended = watched >= window
        yield by, bucket, format_duration(window), int(ended.sum()), int((ended & (wait < window)).sum())

"""Reads the single searches of some keys, for what daily totals cannot tell."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from upwell.arrays import Array, run_starts
from upwell.clock import DAY, HOUR
from upwell.logs.noise import Cleaned
from upwell.numbering import Numbering
from upwell.pipeline.view import Span, View
from upwell.topics.timeline import Timeline


class Recent(NamedTuple):
    searches: pl.DataFrame
    """`time, user, count, query`, and the key's `number`; in time order."""
    site_hours: pl.DataFrame
    """`hour` since 1970 and the `site`'s searches in it."""
    set_aside: Counter[str]
    used_rows: int


def recent_searches(view: View, timeline: Timeline, numbers: Array, since: int, extra: Collection[str] = ()) -> Recent:
    """The searches for these keys from `since` to T."""
    wanted = Numbering()
    wanted.add(timeline.keys[numbers])

    def choose(cleaned: Cleaned) -> Recent:
        searches = cleaned.searches.filter(pl.col("time") >= since)
        found = wanted.find(searches["key"].to_numpy())
        chosen = searches.select(
            "time", "user", "count", "query", *(name for name in extra if name in searches.columns)
        )
        hours = searches["time"].to_numpy() // HOUR
        starts = run_starts(hours)[:-1]
        site = pl.DataFrame({"hour": hours[starts], "site": np.add.reduceat(searches["count"].to_numpy(), starts)})
        chosen = pl.DataFrame(chosen.filter(found >= 0).to_arrow()).with_columns(number=numbers[found[found >= 0]])
        return Recent(chosen, site, cleaned.set_aside, len(cleaned.searches))

    spans = view.spans(since // DAY) or [Span(view.days[-1].day, view.days[-1].day, 0)]
    searches, hours, set_aside, used = zip(
        *view.each_span(choose, "Reading recent searches", spans, extra), strict=True
    )
    return Recent(pl.concat(searches, how="diagonal"), pl.concat(hours), sum(set_aside, Counter()), sum(used))

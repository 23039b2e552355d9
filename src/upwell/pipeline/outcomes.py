"""What became of topics that were listed at an earlier time."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.forecast.calendar import Calendar
from upwell.forecast.lineage import Lineage
from upwell.numbering import Numbering
from upwell.pipeline.recent import recent_searches
from upwell.pipeline.view import View
from upwell.topics.timeline import Timeline


def searches_since(
    view: View, timeline: Timeline, then: Timeline, rows: Array, size: int, horizon: int | None = None
) -> Array:
    """For each of `size` topics listed at `then`, the searches that followed over a horizon, or up to T.

    This is what forecasts aim at: the searches of a topic's members then, and of the keys that joined it when they
    were first seen. Later merges change nothing. `view` and `timeline` are at T, and `rows` gives the row, or -1,
    of each key of `then`.
    """
    calendar = Calendar(timeline)
    length = calendar.now - Calendar(then).now if horizon is None else calendar.axis.length(horizon)
    return outcomes(view, timeline, lineage_of(timeline), then, rows, size, [length])[length]


def lineage_of(timeline: Timeline) -> Lineage:
    return Lineage.of(timeline.tables("changes"), np.ones(len(timeline.keys), bool))


def outcomes(
    view: View, timeline: Timeline, lineage: Lineage, then: Timeline, rows: Array, size: int, lengths: Collection[int]
) -> dict[int, Array]:
    """`searches_since` for several lengths on the forecasts' axis. Part of a counted period counts pro rata."""
    calendar, origin = Calendar(timeline), Calendar(then).now
    # A noise rule may since have set aside part of the day then in progress, so keys' numbers can differ.
    members = Numbering()
    members.add(then.keys[rows >= 0])
    own = np.append(rows[rows >= 0], -1)[members.find(timeline.keys)]
    later = np.where(own >= 0, own, own[lineage.heirs(int(np.searchsorted(timeline.first_seen, then.now)))])

    step = calendar.axis.step
    end = (calendar.last_day_before(origin + max(lengths) + step) + 1) * DAY
    view = replace(view, settings=replace(view.settings, as_of=min(end, view.cutoff)))
    searches = recent_searches(view, timeline, np.flatnonzero(later >= 0), then.now - step // 2).searches
    waits = calendar.placed(searches["time"].to_numpy()) - origin
    searches, waits = searches.filter(pl.Series(waits >= 0)), waits[waits >= 0]
    row, count = later[searches["number"].to_numpy()], searches["count"].to_numpy()
    grain = step if calendar.counted else 1
    return {
        length: np.bincount(row, count * np.clip((length - waits) / grain, 0, 1), size).round().astype(np.int64)
        for length in lengths
    }

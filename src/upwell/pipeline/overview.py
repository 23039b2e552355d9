"""All that the report and the dashboard show of a workspace's topics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from upwell.actions.gaps.results import Judges
from upwell.arrays import Array
from upwell.clock import DAY, HOUR, format_time
from upwell.logs.searches import SEGMENT, UNKNOWN_USER
from upwell.pipeline.gaps import gaps_of
from upwell.pipeline.topics import Analysis, Listing, ranked
from upwell.text.personal import mask
from upwell.topics import labels
from upwell.topics.kinds import NEW_FOR_DAYS
from upwell.topics.request import LIVE_KINDS, main_horizon
from upwell.topics.timeline import Timeline

_PERIODS_SHOWN = {1: 56, 7: 52, 30: 24}
_MOST_MEMBERS, _MOST_SEGMENTS = 10, 8


@dataclass(frozen=True)
class Overview:
    """`row` ties the other tables, which are in its order, to `topics`."""

    now: int
    timezone: str | None
    period: str
    topics: pl.DataFrame
    """New, surging and falling, the most important first."""
    variants: pl.DataFrame
    gaps: pl.DataFrame
    blind: str | None
    """Why the log cannot show failure, if it cannot."""
    dates: list[str]
    is_partial: bool
    """The last of `dates` is still in progress."""
    history: Array
    """Searches, by row and date."""
    visits: pl.DataFrame
    """`row, period, new_users, repeat_users`, where `period` is a place in `dates`."""
    members: pl.DataFrame
    clicked: pl.DataFrame
    segments: pl.DataFrame
    rows_of_keys: pl.DataFrame
    """`key, row` in order of key, so that any member's fingerprint finds its topic."""

    @property
    def horizon(self) -> str:
        return main_horizon(self.topics.columns)

    def find(self, topic_id: str) -> dict[str, Any] | None:
        try:
            key = np.uint64(int(topic_id, 16))
        except (ValueError, OverflowError):
            return None
        keys = self.rows_of_keys["key"].to_numpy()
        if (at := int(np.searchsorted(keys, key))) == len(keys) or keys[at] != key:
            return None
        place = np.flatnonzero(self.topics["row"].to_numpy() == self.rows_of_keys["row"][at])
        return self.topics.row(int(place[0]), named=True)

    def series(self, row: int) -> dict[str, list[Any]]:
        """`start, searches, new_users, repeat_users` for each date. Users are null where they are not known."""
        users: dict[str, list[Any]] = {name: [None] * len(self.dates) for name in ("new_users", "repeat_users")}
        for visit in of_row(self.visits, row):
            for name, values in users.items():
                values[visit["period"]] = visit[name]
        return {"start": self.dates, "searches": self.history[row].tolist(), **users}


def of_row(table: pl.DataFrame, row: int) -> list[dict[str, Any]]:
    start, end = np.searchsorted(table["row"].to_numpy(), [row, row + 1]).tolist()
    return table.slice(start, end - start).to_dicts()


def overview(analysis: Analysis, judges: Judges) -> Overview:
    view = analysis.view
    view.require_warmed_up()
    timeline = analysis.timeline
    listing = analysis.listing(analysis.kinds, extra=["clicks", *view.segment_columns])
    topics, is_live = analysis.finished(listing), pl.col("kind").is_in(LIVE_KINDS)
    gaps, blind = gaps_of(analysis, listing.only(is_live), topics.filter(is_live), judges)
    last = min(timeline.periods, _PERIODS_SHOWN[timeline.period.days])
    lately = listing.recent.searches.filter(pl.col("time") >= timeline.before(NEW_FOR_DAYS))
    members = labels.phrasings(lately.with_columns(recent="count"), analysis.show_rare).filter("shared")
    listed = listing.rows >= 0
    return Overview(
        now=view.now,
        timezone=view.settings.timezone,
        period=timeline.period.name,
        topics=ranked(topics.with_columns(listing.table["row"])),
        variants=ranked(analysis.described(analysis.variants())),
        gaps=gaps,
        blind=blind,
        dates=_dates(timeline, last),
        is_partial=timeline.elapsed < 0.9,
        history=timeline.counts("searches", listing.rows, len(topics), last).astype(np.int64),
        visits=_visits(listing, timeline, last),
        members=_top(members.select("row", "query", "searches"), _MOST_MEMBERS),
        clicked=analysis.clicked_titles(listing),
        segments=_segments(lately),
        rows_of_keys=pl.DataFrame({"key": timeline.keys[listed], "row": listing.rows[listed]}).sort("key"),
    )


def _dates(timeline: Timeline, last: int) -> list[str]:
    # Noon names a counted period's first day in any time zone.
    first = timeline.start + 12 * HOUR if timeline.period.counted else timeline.start // DAY * DAY
    starts = (timeline.period.after(first, index) for index in range(timeline.periods - last, timeline.periods))
    return [format_time(start)[:10] for start in starts]


def _visits(listing: Listing, timeline: Timeline, last: int) -> pl.DataFrame:
    since = timeline.before(NEW_FOR_DAYS)
    known = listing.recent.searches.filter(pl.col("user") != UNKNOWN_USER, pl.col("time") >= since)
    periods = np.minimum(timeline.period_of(known["time"].to_numpy()), timeline.periods - 1)
    visits = known.select("row", "user", period=periods - (timeline.periods - last)).unique()
    is_new = pl.col("period") == pl.col("period").min().over("row", "user")
    counted = visits.with_columns(is_new=is_new).group_by("row", "period")
    return counted.agg(new_users=pl.col("is_new").sum(), repeat_users=(~pl.col("is_new")).sum()).sort("row", "period")


def _segments(searches: pl.DataFrame) -> pl.DataFrame:
    """`row, segment, searches`, for the segments in which enough people searched for each topic."""
    tables = [
        searches.with_columns(mask(searches[name]))
        .drop_nulls(name)
        .group_by("row", segment=name.removeprefix(SEGMENT) + ": " + pl.col(name))
        .agg(*labels.first_tally())
        .filter(labels.is_shared(), ~pl.col("segment").str.ends_with(": "))
        .select("row", "segment", "searches")
        for name in searches.columns
        if name.startswith(SEGMENT)
    ]
    table = pl.concat([pl.DataFrame(schema={"row": pl.Int64, "segment": pl.String, "searches": pl.Int64}), *tables])
    return _top(table.sort("row", "searches", "segment", descending=[False, True, False]), _MOST_SEGMENTS)


def _top(table: pl.DataFrame, most: int) -> pl.DataFrame:
    return table.filter(pl.int_range(pl.len()).over("row") < most)

"""What has changed among the topics since an earlier time, and how the forecasts of that time turned out."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from upwell.actions.digest import Digest, with_changes
from upwell.clock import DAY, format_duration
from upwell.errors import UpwellError
from upwell.pipeline.outcomes import searches_since
from upwell.pipeline.topics import Analysis
from upwell.topics.kinds import FALSE_DISCOVERY_RATE
from upwell.topics.labels import UNLABELLED
from upwell.topics.request import LIVE_KINDS


def digest(analysis: Analysis, since: int) -> Digest:
    view = analysis.view
    view.require_warmed_up()
    start = analysis.timeline.before(max(1, since // DAY)) if view.period.counted else view.now - since
    periods = max(1, round((view.now - start) / DAY / view.period.days))
    horizon = periods * view.period.days * DAY if view.period.counted else since
    now = replace(analysis, request=replace(analysis.request, horizons=(horizon,)), state=analysis.timeline)
    past = _listed_then(now, start, format_duration(horizon))

    topics = now.kinds.filter(
        (pl.col("chance") <= FALSE_DISCOVERY_RATE) | pl.col("topic").is_in(past["topic"].implode())
    )
    gone = np.setdiff1d(past["topic"].to_numpy(), np.concatenate([topics["topic"], now.edited.muted]))
    listing = now.listing(pl.concat([topics, now.unclassified(gone, "ended")]), since=2 * start - view.now)
    time, count = pl.col("time"), pl.col("count")
    counts = listing.recent.searches.group_by("row").agg(
        searches=(count * (time >= start)).sum(),
        before=(count * time.is_between(2 * start - view.now, start, closed="left")).sum(),
    )
    table = now.finished(listing).drop("searches").hstack(listing.table.select("topic", "row"))
    table = table.join(counts, on="row", how="left").join(past, on="topic", how="full", coalesce=True)
    table = table.filter(~pl.col("topic").is_in(now.edited.muted)).with_columns(
        pl.col("searches", "before").fill_null(0),
        topic_id=pl.coalesce("topic_id", "topic_id_then"),
        label=pl.coalesce(pl.col("label").replace(UNLABELLED, None), "label_then", "label"),
    )
    span, began = format_duration(horizon), view.period.after(view.now, -periods) if view.period.counted else start
    return Digest(with_changes(table, span), began, view.now, span, view.settings.timezone)


def _listed_then(now: Analysis, start: int, horizon: str) -> pl.DataFrame:
    """The significant topics at the start, by the `topic` that each is part of now, with forecasts and outcomes."""
    view = replace(now.view, settings=replace(now.view.settings, as_of=start))
    schema: dict[Any, Any] = {"topic": pl.Int64, "topic_id_then": pl.String, "label_then": pl.String}
    schema |= dict.fromkeys(("last_forecast", "last_low", "last_high", "actual"), pl.Float64)
    try:
        view.require_warmed_up()
    except UpwellError:
        return pl.DataFrame(schema=schema)
    then = Analysis(view, replace(now.request, catalog=None))
    listing = then.listing(then.kinds.filter(pl.col("kind").is_in(LIVE_KINDS)))
    listing = listing.only(pl.col("significant") & ~pl.col("bursty"))
    table = then.finished(listing)
    table = table.select(
        topic=now.timeline.topics_of_ids(table["topic_id"].to_list()),
        topic_id_then="topic_id",
        label_then="label",
        **{f"last_{name}": pl.col(f"{name}_{horizon}") for name in ("forecast", "low", "high")},
        actual=searches_since(now.view, now.timeline, then.timeline, listing.rows, len(table)),
    ).cast(schema)
    # Of topics that have since been merged, the largest speaks for all.
    return table.filter(pl.col("topic") >= 0).sort("actual", "topic_id_then").unique("topic", keep="last")

"""Replays a workspace: at each of some dates, the forecasts that `topics` would have given, and what followed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from upwell.clock import DAY, format_duration
from upwell.errors import UpwellError, choose
from upwell.feedback import note, progress
from upwell.forecast.calendar import Calendar
from upwell.forecast.lineage import Lineage
from upwell.forecast.models import MODELS
from upwell.forecast.past import LEAST_LOGGED
from upwell.forecast.site import Site
from upwell.parallel import spread
from upwell.pipeline.forecasts import Forecaster, one_thread
from upwell.pipeline.outcomes import lineage_of, outcomes
from upwell.pipeline.topics import Analysis, Listing
from upwell.text.keys import topic_ids
from upwell.topics.request import LIVE_KINDS

_COLUMNS = (
    "as_of", "topic_id", "kind", "horizon", "model", "forecast", "low", "high", "actual", "answered_by",
    "extrapolated",
)  # fmt: skip


@dataclass(frozen=True)
class Replay:
    analysis: Analysis
    """At the end of the stretch to replay."""

    @one_thread()
    def forecasts(self, models: Sequence[str], most_dates: int) -> pl.DataFrame:
        """A row for each horizon, model, date and topic that was live then."""
        for name in models:
            choose(MODELS, name, "forecast model")
        self.analysis.view.require_warmed_up()
        models, dates, parts = models or self._models_that_suit(), self.dates(most_dates), []
        with progress("Replaying the log", len(dates)) as advance:
            for tables in spread(partial(self._tables_at, models), dates):
                parts += tables
                advance(1)
        if not parts:
            raise UpwellError(self._why_nothing(bool(dates)))
        horizons = list(map(format_duration, self._lengths))
        table = pl.concat(parts).sort(pl.col("horizon").cast(pl.Enum(horizons)), "as_of", maintain_order=True)
        if missing := [horizon for horizon in horizons if horizon not in table["horizon"]]:
            note(f"The log is too short to test a horizon of {' or '.join(missing)}.")
        return table

    def dates(self, most: int) -> list[int]:
        """Starts of periods, spread evenly over those after the warm-up whose shortest horizon the log shows."""
        view, timeline = self.analysis.view, self.calendar.timeline
        starts = np.array([day.first_time if view.period.counted else day.day * DAY for day in view.days])
        origins = self.calendar.starts(timeline.period_of(starts))
        shortest = min(self._lengths.values())
        # Listing topics takes the single searches of four weeks or two periods, which compacted days lack.
        first = max(view.novel_from, (view.detailed_from + max(28, 3 * view.period.days)) * DAY)
        possible = [
            int(start)
            for start, origin in zip(starts, origins, strict=True)
            if start > first + DAY // 2 and self._shows(int(origin), shortest)
        ]
        chosen = np.linspace(len(possible) - 1, 0, min(most, len(possible))).round().astype(int)
        return [possible[index] for index in chosen[::-1]]

    def live_at(self, date: int) -> tuple[Forecaster, Listing]:
        view, request = self.analysis.view, self.analysis.request
        then = Analysis(replace(view, settings=replace(view.settings, as_of=date)), request)
        listing = then.listing(then.kinds.filter(pl.col("kind").is_in(LIVE_KINDS)))
        request = replace(request, horizons=tuple(self._lengths))
        return Forecaster(then.view, Calendar(then.timeline), request, keeps_fits=False), listing

    def actuals(self, forecaster: Forecaster, listing: Listing) -> dict[int, pl.DataFrame]:
        """For each horizon that the log shows from a date: `as_of, topic_id, kind, horizon, actual`."""
        then, table = forecaster.calendar.timeline, listing.table
        shown = {h: length for h, length in self._lengths.items() if self._shows(forecaster.calendar.now, length)}
        if not shown:
            return {}
        view, timeline = self.analysis.view, self.calendar.timeline
        searches = outcomes(view, timeline, self._lineage, then, listing.rows, len(table), shown.values())
        topics = table.select(
            "kind",
            as_of=pl.lit(forecaster.view.cutoff, pl.Int64),
            topic_id=topic_ids(pl.Series(then.keys[table["topic"].to_numpy()])),
        )
        return {
            horizon: topics.with_columns(horizon=pl.lit(format_duration(horizon)), actual=searches[length])
            for horizon, length in shown.items()
        }

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.analysis.timeline)

    def __reduce__(self) -> tuple[type["Replay"], tuple[Analysis]]:
        return Replay, (self.analysis,)

    @one_thread()
    def _tables_at(self, models: Sequence[str], date: int) -> list[pl.DataFrame]:
        return list(self._forecasts_at(date, models))

    def _forecasts_at(self, date: int, models: Sequence[str]) -> Iterator[pl.DataFrame]:
        forecaster, listing = self.live_at(date)
        if listing.table.is_empty() or not (actuals := self.actuals(forecaster, listing)):
            return
        forecaster = replace(forecaster, request=replace(forecaster.request, horizons=tuple(actuals)))
        parts = forecaster.cases(listing.table, listing.rows)
        for model in models:
            ladder = forecaster.ladder(model)
            bands = [forecaster.bands(ladder, cases) for cases in parts]
            answered_by = np.concatenate([ladder.answered_by(cases) for cases in parts])
            for horizon, actual in actuals.items():
                table = actual.hstack(pl.concat(band[horizon] for band in bands))
                yield table.with_columns(model=pl.lit(model), answered_by=answered_by).select(_COLUMNS)

    def _models_that_suit(self) -> list[str]:
        """Leaves out those that would only repeat another on this log."""
        axis, unsuited = self.calendar.axis, set()
        if self.calendar.now - self._site.start <= axis.year:
            unsuited.add("last-year")
        if axis.step != DAY:
            unsuited.add("markov-weekday")
        return [name for name in MODELS if name not in unsuited]

    def _shows(self, origin: int, length: int) -> bool:
        """Whether the log covers a stretch, without a long outage."""
        return origin + length <= self.calendar.now and self._site.logged_ahead(origin, length) >= LEAST_LOGGED

    def _why_nothing(self, has_dates: bool) -> str:
        if has_dates:
            return "No topic was new or surging at any of the dates replayed, so there is nothing to score."
        shortest = format_duration(min(self._lengths))
        return (
            f"The log is too short to replay: it needs a whole {self.calendar.axis.period.name} after the warm-up, "
            f"and then the {shortest} horizon. Ingest more, or give a shorter --horizon."
        )

    @cached_property
    def _lengths(self) -> dict[int, int]:
        return Forecaster(self.analysis.view, self.calendar, self.analysis.request).lengths

    @cached_property
    def _site(self) -> Site:
        return self.calendar.site()

    @cached_property
    def _lineage(self) -> Lineage:
        return lineage_of(self.calendar.timeline)

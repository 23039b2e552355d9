"""Calls that test forecasts."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from upwell.api.base import Calls
from upwell.clock import Duration
from upwell.distribution import distributable
from upwell.errors import UpwellError
from upwell.settings import Viewing
from upwell.workspace.answers import remembered

if TYPE_CHECKING:
    from upwell.forecast.lives import Lives
    from upwell.pipeline.topics import Analysis

Horizons = Duration | Iterable[Duration] | None
USUAL_DATES = 12


class ForecastCalls(Calls):
    @distributable
    def backtest(
        self,
        *,
        horizon: Horizons = None,
        models: str | Iterable[str] | None = None,
        dates: int = USUAL_DATES,
        forecasts: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """Replay the log and score each model at each horizon. `forecasts` is a file for `backtest_forecasts`."""
        from upwell.files.output import table_writer, write_table
        from upwell.forecast.scores import scores

        if forecasts is not None:
            table_writer(Path(forecasts))
            self._check_output(forecasts)
        rows = self.backtest_forecasts(
            horizon=horizon, models=models, dates=dates, method=method, semantic=semantic, **viewing
        )
        if forecasts is not None:
            write_table(rows, forecasts)
        return scores(rows)

    def backtest_forecasts(
        self,
        *,
        horizon: Horizons = None,
        models: str | Iterable[str] | None = None,
        dates: int = USUAL_DATES,
        method: str | None = None,
        semantic: str | bool | None = None,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """The forecasts that `topics` gave at up to so many `dates`, each beside the `actual` searches."""
        from upwell.pipeline.backtest import Replay

        if dates < 1:
            raise UpwellError(f"A backtest needs at least one date, not {dates}.")
        listed = [models] if isinstance(models, str) else models or []
        names = list(dict.fromkeys(name.strip() for entry in listed for name in entry.split(",")))

        def answer(analysis: Analysis) -> pl.DataFrame:
            view = analysis.view
            question = "backtest", view.settings, analysis.request, names, dates
            table = remembered(view.store, view.manifest, question, lambda: Replay(analysis).forecasts(names, dates))
            as_of = pl.col("as_of").cast(pl.Datetime("us", "UTC"))
            return table.with_columns(as_of.dt.convert_time_zone(view.settings.timezone or "UTC"))

        return self._analyse(answer, viewing, horizon=horizon, method=method, semantic=semantic)

    def backtest_grid(
        self,
        *,
        horizon: Horizons = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """The volume paper's Table 4: linear regression's error on new topics over T1, T2 and ε."""
        from upwell.forecast.lives import grid

        def answer(analysis: Analysis) -> pl.DataFrame:
            lives = _lives(analysis)
            table = grid(lives, analysis.request.horizons or lives.axis.usual_horizons)
            if table.is_empty():
                raise UpwellError("Too few new topics are old enough to learn from and test on; ingest more.")
            return table

        return self._analyse(answer, viewing, horizon=horizon, method=method, semantic=semantic)

    def transitions(
        self, *, method: str | None = None, semantic: str | bool | None = None, **viewing: Unpack[Viewing]
    ) -> pl.DataFrame:
        """The volume paper's Table 5: how new topics move between levels of volume from one period to the next."""
        from upwell.forecast.lives import transitions

        return self._analyse(lambda analysis: transitions(_lives(analysis)), viewing, method=method, semantic=semantic)


def _lives(analysis: Analysis) -> Lives:
    from upwell.forecast.calendar import Calendar
    from upwell.forecast.lives import Lives
    from upwell.pipeline.forecasts import reader

    analysis.view.require_warmed_up()
    return Lives.of(Calendar(analysis.timeline), reader(analysis.view, analysis.timeline))

"""One model's forecasts for any horizons: learned at fixed rungs, and joined so that they never shrink."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.horizons import Axis
from upwell.forecast.intervals import Spread
from upwell.forecast.models import FIXED_RULES, MODELS
from upwell.forecast.protocol import Forecaster

_LEAST_LESSONS = 20
_MOST_SEARCHES = 1e15


def horizons_needed(axis: Axis, horizons: Collection[int]) -> list[int]:
    """What cases and lessons must cover to answer for these horizons, and for persistence."""
    shortest = max((rung for rung in axis.rungs if rung <= min(*horizons, axis.step // 2)), default=0)
    longest = min(
        (rung for rung in axis.rungs if rung >= max(*horizons, 2 * axis.week * axis.step)), default=2**62
    )
    return sorted({*horizons, *(rung for rung in axis.rungs if shortest <= rung <= longest)})


def is_shown(lessons: Lessons, horizon: int) -> bool:
    """Whether the log has shown enough outcomes at this horizon to learn from."""
    return bool(lessons.known(horizon).sum() >= _LEAST_LESSONS)


@dataclass(frozen=True)
class Ladder:
    lessons: Lessons
    asked: str
    _fitted: dict[int, tuple[Forecaster, Spread]] = field(default_factory=dict)

    @property
    def axis(self) -> Axis:
        return self.lessons.cases.axis

    @property
    def model(self) -> str:
        """The model that answers: the one asked for, unless it has nothing to learn from."""
        return self.asked if self.asked in FIXED_RULES or is_shown(self.lessons, self.axis.step) else "count"

    def answered_by(self, cases: Cases) -> Array:
        lacking = np.isnan(cases.last_year[self.axis.step]) & (self.model == "last-year")
        return np.where(lacking, "last", self.model)

    def is_extrapolated(self, horizon: int) -> bool:
        rungs = [rung for rung in self.axis.rungs if rung >= horizon]
        return not rungs or not is_shown(self.lessons, rungs[0])

    def bands(self, cases: Cases, horizons: Collection[int]) -> dict[int, Array]:
        """For each horizon, three rows: the forecast, and the low and high ends of its 80% interval."""
        climbed: dict[int, Array] = {}
        bands = {horizon: self._at(cases, horizon, climbed) for horizon in horizons}
        if self.model in FIXED_RULES:
            for horizon, (_, low, high) in bands.items():
                exact = MODELS[self.model](self.lessons, horizon)(cases)
                bands[horizon] = np.stack([exact, np.minimum(low, exact), np.maximum(high, exact)])
        return bands

    def _at(self, cases: Cases, horizon: int, climbed: dict[int, Array]) -> Array:
        shorter = max((rung for rung in self.axis.rungs if rung <= horizon), default=None)
        longer = min((rung for rung in self.axis.rungs if rung >= horizon), default=None)
        if shorter is None:
            share = horizon / self.axis.rungs[0]
            return self._rung(cases, self.axis.rungs[0], climbed) * [[share], [share], [share**0.5]]  # type: ignore[no-any-return]
        below = self._rung(cases, shorter, climbed)
        if longer is None:
            return _extended(below, cases, shorter, horizon)
        if longer == shorter:
            return below
        # A straight line in logarithms is exact for steady demand, and bends the right way for fading demand.
        share = np.log(horizon / shorter) / np.log(longer / shorter)
        return (below + 0.1) ** (1 - share) * (self._rung(cases, longer, climbed) + 0.1) ** share - 0.1  # type: ignore[no-any-return]

    def _rung(self, cases: Cases, rung: int, climbed: dict[int, Array]) -> Array:
        """Rungs are reached from that of one period, and each is bounded by the one it was reached from."""
        if rung in climbed:
            return climbed[rung]
        rungs, step = self.axis.rungs, self.axis.step
        if rung == step:
            band = self._learned(cases, rung)
        else:
            start = rungs[rungs.index(rung) + (1 if rung < step else -1)]
            reached = self._rung(cases, start, climbed)
            if is_shown(self.lessons, rung) or self.model in FIXED_RULES:
                band = self._learned(cases, rung)
            else:
                band = _extended(reached, cases, start, rung)
            band = np.minimum(band, reached) if rung < step else np.maximum(band, reached)
        climbed[rung] = band
        return band

    def _learned(self, cases: Cases, rung: int) -> Array:
        if rung not in self._fitted:
            self._fitted[rung] = self._fit(self.lessons.at(rung), rung)
        forecaster, spread = self._fitted[rung]
        return spread.around(np.clip(forecaster(cases), 0, _MOST_SEARCHES))

    def _fit(self, lessons: Lessons, rung: int) -> tuple[Forecaster, Spread]:
        model = MODELS[self.model]
        forecaster = tried = model(lessons, rung)
        if self.model not in FIXED_RULES:
            held_out = lessons.latest()
            tried, lessons = model(lessons[~held_out], rung), lessons[held_out]
        forecasts = np.clip(tried(lessons.cases), 0, _MOST_SEARCHES)
        return forecaster, Spread.of(
            forecasts, lessons.outcomes[rung], lessons.weights, rung / self.axis.step
        )


def _extended(band: Array, cases: Cases, known: int, horizon: int) -> Array:
    """Carries a band to another horizon in the count model's proportions, and widens it."""
    ratio = (expected_searches(cases, horizon) + 1e-3) / (expected_searches(cases, known) + 1e-3)
    ratio = np.maximum(ratio, 1) if horizon > known else np.minimum(ratio, 1)
    doubt = max(horizon / known, known / horizon) ** 0.25
    low, high = (
        (np.maximum(ratio / doubt, 1), ratio * doubt) if horizon > known else (ratio / doubt, ratio**0.5)
    )
    return band * np.stack([ratio, low, high])  # type: ignore[no-any-return]

"""One model's forecasts for any horizons: learned at fixed rungs, and joined so that they never shrink."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upwell.arrays import Array
from upwell.clock import WEEK
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.horizons import Axis
from upwell.forecast.intervals import band_around, spread_of
from upwell.forecast.models import MODELS
from upwell.forecast.models.baselines import Rule
from upwell.forecast.protocol import Learned

_LEAST_LESSONS = 20


def horizons_needed(axis: Axis, horizons: Collection[int]) -> list[int]:
    """What cases must cover to answer for these horizons, and for persistence."""
    longest = max(*horizons, 2 * axis.week * axis.step)
    top = min((rung for rung in axis.rungs if rung >= longest), default=longest)
    return sorted({*horizons, *(rung for rung in axis.rungs if rung <= top)})


def fit(name: str, lessons: Lessons, rung: int, nearer: Learned) -> Learned:
    """What a model learns at one rung, and the `spread` of its errors on the latest lessons, held out.

    `shown` says whether the log has shown enough outcomes at this horizon to learn from.
    """
    model, known = MODELS[name], lessons.at(rung)
    shown = len(known.cases) >= _LEAST_LESSONS and bool(nearer.get("shown", True))
    step, moments = known.cases.axis.step, known.cases.origin
    stretches = (np.ptp(moments) + step) / max(rung, step) if len(moments) else 1
    learned = tried = {}
    if shown and not isinstance(model, Rule):
        held_out = known.latest()
        learned, tried = model.learn(lessons, rung, nearer), model.learn(known[~held_out], rung, nearer)
        known = known[held_out]
    elif not isinstance(model, Rule):
        model = MODELS["count"]
    forecasts = model.forecast(tried, known.cases, rung)
    spread = spread_of(forecasts, known.outcomes[rung], known.weights, rung / step, stretches)
    return learned | {"spread": spread, "shown": np.array(shown)}


@dataclass(frozen=True)
class Ladder:
    axis: Axis
    asked: str
    fitted: Callable[[str, int], Learned]
    """What `fit` gave for a model and rung."""

    @cached_property
    def model(self) -> str:
        """The model that answers: the one asked for, unless it has nothing to learn from."""
        return self.asked if isinstance(MODELS[self.asked], Rule) or self._is_shown(self.axis.step) else "count"

    def answered_by(self, cases: Cases) -> Array:
        lacking = np.isnan(cases.last_year[self.axis.step]) & (self.model == "last-year")
        return np.where(lacking, "last", self.model)

    def is_extrapolated(self, horizon: int) -> bool:
        """A horizon just past a rung, as 30 days are past 28, counts as that rung."""
        rungs = [rung for rung in self.axis.rungs if 1.1 * rung >= horizon]
        return not rungs or not self._is_shown(rungs[0])

    def bands(self, cases: Cases, horizons: Collection[int]) -> dict[int, Array]:
        """For each horizon, three rows: the forecast, and the low and high ends of its 80% interval."""
        climbed: dict[int, Array] = {}
        bands = {horizon: self._at(cases, horizon, climbed) for horizon in horizons}
        # Bursts are not forecast, but they may come again.
        for horizon, band in bands.items():
            bands[horizon] = np.maximum(band, np.outer([0, 0, min(1, horizon / WEEK)], cases.bursts))
        # Baselines say just what their names do, also between rungs.
        if self._is_rule and self.model != "count":
            for horizon, (_, low, high) in bands.items():
                exact = MODELS[self.model].forecast({}, cases, horizon)
                bands[horizon] = np.stack([exact, np.minimum(low, exact), np.maximum(high, exact)])
        return bands

    @property
    def _is_rule(self) -> bool:
        return isinstance(MODELS[self.model], Rule)

    def _is_shown(self, rung: int) -> bool:
        return bool(self.fitted(self.asked, rung)["shown"])

    def _at(self, cases: Cases, horizon: int, climbed: dict[int, Array]) -> Array:
        shorter = max((rung for rung in self.axis.rungs if rung <= horizon), default=None)
        longer = min((rung for rung in self.axis.rungs if rung >= horizon), default=None)
        if shorter is None:
            share = horizon / self.axis.rungs[0]
            return np.asarray(self._rung(cases, self.axis.rungs[0], climbed) * [[share], [share], [share**0.5]])
        below = self._rung(cases, shorter, climbed)
        if longer is None:
            return _extended(below, cases, shorter, horizon)
        if longer == shorter:
            return below
        # A straight line in logarithms is exact for steady demand, and bends the right way for fading demand.
        share = np.log(horizon / shorter) / np.log(longer / shorter)
        return np.asarray((below + 0.1) ** (1 - share) * (self._rung(cases, longer, climbed) + 0.1) ** share - 0.1)

    def _rung(self, cases: Cases, rung: int, climbed: dict[int, Array]) -> Array:
        """Rungs are reached from that of one period, and each is bounded by the one it was reached from."""
        if rung not in climbed:
            if (nearer := self.axis.nearer(rung)) is None:
                return climbed.setdefault(rung, self._learned(cases, rung))
            reached, is_learned = self._rung(cases, nearer, climbed), self._is_shown(rung) or self._is_rule
            band = self._learned(cases, rung) if is_learned else _extended(reached, cases, nearer, rung)
            climbed[rung] = np.minimum(band, reached) if rung < nearer else np.maximum(band, reached)
        return climbed[rung]

    def _learned(self, cases: Cases, rung: int) -> Array:
        learned = self.fitted(self.model, rung)
        return band_around(MODELS[self.model].forecast(learned, cases, rung), learned["spread"])


def _extended(band: Array, cases: Cases, known: int, horizon: int) -> Array:
    """Carries a band to another horizon in the count model's proportions, and widens it."""
    ratio = (expected_searches(cases, horizon) + 1e-3) / (expected_searches(cases, known) + 1e-3)
    ratio = np.maximum(ratio, 1) if horizon > known else np.minimum(ratio, 1)
    doubt = max(horizon / known, known / horizon) ** 0.25
    low, high = (np.maximum(ratio / doubt, 1), ratio * doubt) if horizon > known else (ratio / doubt, ratio**0.5)
    return band * np.stack([ratio, low, high])

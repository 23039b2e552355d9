"""The volume paper's Markov chain over a period's volume, and the richer chains that it proposes."""

from dataclasses import dataclass

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.protocol import Learned

_FLOORS = np.array([1, 2, 10, 20, 100, 1000])
STATES = ("0", *(f"{floor}{trend}" for floor in _FLOORS for trend in "id"))
"""A bucket is named by its least volume, and `i` or `d` for increasing or decreasing."""

_SIZE = len(STATES)
_PATHS = 100
_PRIOR_STEPS = 5
"""How many steps a richer chain needs from a state before they count as much as the plain chain's."""


def states_of(searches: Array, increasing: Array) -> Array:
    buckets = np.searchsorted(_FLOORS, np.rint(searches), side="right")
    return np.where(buckets > 0, 2 * buckets - increasing, 0)


def is_increasing(searches: Array, latter_half: Array | None, period_before: Array) -> Array:
    """At least half the volume came in the latter half. Counts by period have no halves, so the last one decides."""
    return searches >= period_before if latter_half is None else 2 * latter_half >= searches


@dataclass(frozen=True)
class Markov:
    """The forecast is the typical total of the paths that the chain takes from a topic's state."""

    second_order: bool = False
    by_weekday: bool = False

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        cases = (known := lessons.at(lessons.cases.axis.step)).cases
        searches = known.outcomes[cases.axis.step]
        latter_half = None if cases.axis.period.counted else searches - np.nan_to_num(known.outcomes[DAY // 2])
        following = states_of(searches, is_increasing(searches, latter_half, cases.searches[:, 0]))
        steps = np.zeros((self._contexts(cases), _SIZE, _SIZE))
        np.add.at(steps, (*self._position(cases), following), known.weights)
        # From a state that it has never left, the chain stays where it is.
        plain = _shares(steps.sum(axis=0) + 0.01 * np.eye(_SIZE))
        chances = _shares(steps + _PRIOR_STEPS * plain)

        # A state stands for the typical volume of the periods that were in it.
        floors = np.log(np.append(1, np.repeat(_FLOORS, 2)))
        sums = np.bincount(following, known.weights * np.log(np.maximum(searches, 1)), _SIZE) + floors
        volumes = np.exp(sums / (np.bincount(following, known.weights, _SIZE) + 1)) * (np.arange(_SIZE) > 0)
        return {"totals": self._totals(chances, volumes, horizon / cases.axis.step)}

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        return learned["totals"][self._position(cases)]

    def _contexts(self, cases: Cases) -> int:
        return _SIZE if self.second_order else 7 if self.by_weekday and cases.axis.step == DAY else 1

    def _position(self, cases: Cases) -> tuple[Array, Array]:
        """Each case's context, which is its state before or the coming weekday, and its state."""

        def state(ago: int) -> Array:
            searches, hours = cases.searches[:, ago], cases.hours[:, 24 * ago : 24 * ago + 12]
            latter_half = None if cases.axis.period.counted else hours.sum(axis=1)
            return states_of(searches, is_increasing(searches, latter_half, cases.searches[:, ago + 1]))

        weekday = (cases.origin + DAY // 2) // DAY % self._contexts(cases)
        return state(1) if self.second_order else weekday, state(0)

    def _totals(self, chances: Array, volumes: Array, periods: float) -> Array:
        """For each context and state, the total that has the least squared error in logarithms."""
        rng, contexts = np.random.default_rng(0), len(chances)
        # Adding each row's number to its running chances lets one search serve every path.
        bounds = (chances.cumsum(axis=2).reshape(-1, _SIZE) + np.arange(contexts * _SIZE)[:, None]).ravel()
        context, state = np.indices((contexts, _SIZE, _PATHS))[:2]
        totals = np.zeros(state.shape)
        for period in range(int(np.ceil(periods))):
            row = context * _SIZE + state
            draws = rng.permutation((np.arange(_PATHS) + 0.5) / _PATHS)
            following = np.searchsorted(bounds, row + draws) - row * _SIZE
            context, state = state if self.second_order else (context + 1) % contexts, following
            totals += volumes[state] * min(1, periods - period)
        return np.asarray(np.expm1(np.log1p(totals).mean(axis=2)))


def _shares(counts: Array) -> Array:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))

"""What a forecast model is."""

from typing import Protocol

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons

Learned = dict[str, Array]
"""All that a model keeps from its lessons. Being plain arrays, it can be saved."""


class Model(Protocol):
    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        """Learn from past cases, some of which have an outcome at this horizon.

        Horizons are learned outwards from one period. `nearer` is what was learned at the one before, if any.
        """

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        """Each case's searches over the horizon. A row's answer depends on that row alone."""

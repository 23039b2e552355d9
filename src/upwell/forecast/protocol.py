"""What a forecast model is."""

from collections.abc import Callable
from typing import Protocol

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons

Forecaster = Callable[[Cases], Array]
"""Gives each case's searches over the horizon. Each row's answer depends on that row alone."""


class Model(Protocol):
    def __call__(self, lessons: Lessons, horizon: int) -> Forecaster:
        """Learn from past cases, all of which have an outcome at this horizon."""

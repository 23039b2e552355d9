"""The volume paper's own experiments, which follow each new topic from its first search: Tables 4 and 5."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import MINUTE, format_duration
from upwell.forecast.calendar import Calendar
from upwell.forecast.cases import PERIODS
from upwell.forecast.evidence import Reader
from upwell.forecast.horizons import Axis
from upwell.forecast.lineage import Lineage
from upwell.forecast.models.linear import fitted_searches, least_squares
from upwell.forecast.models.markov import STATES, is_increasing, states_of
from upwell.forecast.regression import log_error
from upwell.forecast.sampling import lots

START = "start"

_MOST_TOPICS = 30_000
_PAPER_SLICES = {30: (5,), 60: (5,), 240: (5, 30, 60), 1440: (5, 30, 60, 360), 10080: (30, 60, 360, 1440)}
"""For each T1 of the paper, its values of ε, in minutes."""
_FOLDS, _LEAST_TO_LEARN_FROM = 10, 20


@dataclass(frozen=True)
class Lives:
    """Topics that a novel query founded, oldest first, each with the keys that joined it when first seen."""

    axis: Axis
    born: Array
    now: int
    row: Array
    """This and the next two have an entry for each search."""
    age: Array
    count: Array

    @classmethod
    def of(cls, calendar: Calendar, read: Reader) -> "Lives":
        timeline = calendar.timeline
        founder = Lineage.of(timeline.tables("changes"), np.ones(len(timeline.keys), bool)).heirs(0)
        followed = timeline.novel & (timeline.first_seen >= read.earliest)
        founders = np.flatnonzero(followed & (founder == np.arange(len(founder))))
        founders = np.sort(founders[np.argsort(lots(timeline.keys[founders]))[:_MOST_TOPICS]])
        rows = np.full(len(founder), -1)
        rows[founders] = np.arange(len(founders))
        rows, first_seen = rows[founder], timeline.first_seen[founders]
        searches, _ = read.searches(np.flatnonzero(rows >= 0), int(first_seen.min(initial=timeline.now)))
        row, born = rows[searches["number"].to_numpy()], calendar.placed(first_seen)
        age = calendar.placed(searches["time"].to_numpy()) - born[row]
        return cls(calendar.axis, born, calendar.now, row, age, searches["count"].to_numpy())

    def slices(self, start: int, width: int, number: int) -> Array:
        """Each topic's searches in so many slices, from an age on."""
        column = (self.age - start) // width
        inside = (column >= 0) & (column < number)
        cells = self.row[inside] * number + column[inside]
        return np.bincount(cells, self.count[inside], len(self.born) * number).reshape(-1, number)


def transitions(lives: Lives) -> pl.DataFrame:
    """`from_state, to_state, steps, probability` over each topic's first 28 whole periods."""
    step = lives.axis.step
    halves = lives.slices(0, step // 2, 2 * PERIODS)
    searches = halves[:, ::2] + halves[:, 1::2]
    latter_half = None if lives.axis.period.counted else halves[:, 1::2]
    states = states_of(searches, is_increasing(searches, latter_half, np.pad(searches, ((0, 0), (1, 0)))[:, :-1]))
    before = np.pad(states + 1, ((0, 0), (1, 0)))[:, :-1]
    whole = lives.born[:, None] + step * np.arange(1, PERIODS + 1) <= lives.now
    steps = np.bincount((before * len(STATES) + states)[whole], minlength=(len(STATES) + 1) * len(STATES))
    table = pl.DataFrame(list(product((START, *STATES), STATES)), ["from_state", "to_state"], orient="row")
    probability = pl.col("steps") / pl.col("steps").sum().over("from_state")
    return table.with_columns(steps=steps).with_columns(probability=probability.fill_nan(None).round(4))


def grid(lives: Lives, horizons: tuple[int, ...]) -> pl.DataFrame:
    """Linear regression's error for each T1, T2 and ε that the log is long enough for, beside always-zero's."""
    step = lives.axis.step
    shapes = [(span * MINUTE, width * MINUTE) for span, widths in _PAPER_SLICES.items() for width in widths]
    if lives.axis.period.counted:
        shapes = [(periods * step, step) for periods in (1, 2, 4, 7)]
    rows = []
    for span, epsilon in shapes:
        matrix = lives.slices(0, epsilon, span // epsilon)
        for horizon in horizons:
            if errors := _errors(lives, matrix, span, lives.axis.length(horizon)):
                rows.append((*map(format_duration, (span, horizon, epsilon)), *errors))
    names = "t1", "t2", "epsilon", "topics", "rmsle", "rmsle_raw", "rmsle_zero"
    return pl.DataFrame(rows, names, orient="row").with_columns(pl.col(pl.Float64).round(4))


def _errors(lives: Lives, matrix: Array, span: int, horizon: int) -> tuple[float, ...]:
    """Ten folds in time order. Each is forecast from the topics whose outcome was known before it was due."""
    outcomes = lives.slices(span, horizon, 1)[:, 0]
    complete = np.flatnonzero(lives.born + span + horizon <= lives.now)
    known_by = np.searchsorted(lives.born, lives.born - horizon, side="right")
    tested = complete[known_by[complete] >= _LEAST_TO_LEARN_FROM]
    if not len(tested):
        return ()
    errors = []
    for logged, design in ((True, np.log1p(matrix)), (False, matrix)):
        forecasts = []
        for fold in np.array_split(tested, min(_FOLDS, len(tested))):
            known = known_by[fold[0]]
            slopes = least_squares(design[:known], outcomes[:known], np.ones(known), logged)
            forecasts.append(fitted_searches(design[fold], slopes, logged))
        errors.append(log_error(np.concatenate(forecasts), outcomes[tested]))
    return len(tested), *errors, log_error(np.zeros(len(tested)), outcomes[tested])

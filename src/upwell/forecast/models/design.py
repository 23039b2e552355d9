"""The volume paper's design matrix: a topic's searches over a stretch T1, in slices of ε, raw or as logarithms.

The paper looks at a topic when it is T1 old. A live topic may be older, and then its latest T1 is used.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from upwell.arrays import Array
from upwell.clock import DAY, HOUR
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.past import SLICE
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import log_error

_MOST_TO_CHOOSE_BY = 3000


class Design(NamedTuple):
    span: int
    epsilon: int
    logged: bool = True

    def matrix(self, cases: Cases) -> Array:
        if self.epsilon >= cases.axis.step:
            counts, width = cases.searches, cases.axis.step
        else:
            counts, width = (cases.hours, HOUR) if self.epsilon >= HOUR else (cases.minutes, SLICE)
        sliced = np.add.reduceat(
            counts[:, : self.span // width], np.arange(0, self.span, self.epsilon) // width, axis=1
        )
        return np.log1p(sliced) if self.logged else sliced


def designs(cases: Cases) -> list[Design]:
    step = cases.axis.step
    within = [(HOUR, SLICE), (4 * HOUR, HOUR), (DAY, HOUR), (DAY, 6 * HOUR), (2 * DAY, 6 * HOUR)]
    across = [(3 * step, step), (7 * step, step), (14 * step, step), (14 * step, 2 * step), (28 * step, step)]
    across += [(28 * step, 7 * step)]
    return [Design(*shape) for shape in (across if cases.axis.period.counted else within + across)]


def tuned(
    choices: Sequence[Learned],
    learn: Callable[[Learned, Lessons], Learned],
    forecast: Callable[[Learned, Cases, int], Array],
    lessons: Lessons,
    horizon: int,
) -> Learned:
    """Learn with the choice of settings that does best on the latest lessons, held out."""
    some = lessons.thinned(_MOST_TO_CHOOSE_BY)
    held_out = some.latest()
    earlier, later = some[~held_out], some[held_out]

    def error(choice: Learned) -> float:
        forecasts = forecast(choice | learn(choice, earlier), later.cases, horizon)
        return round(log_error(forecasts, later.outcomes[horizon], later.weights), 9)

    best = min(choices, key=error) if len(earlier.cases) else choices[0]
    return best | learn(best, lessons)


def as_choice(design: Design) -> Learned:
    return {"design": np.array(design)}


def design_of(learned: Learned) -> Design:
    return Design(*learned["design"].tolist())

"""The volume paper's support vector regression, with a cubic kernel on the design matrix."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.models.design import as_choice, design_of, tuned
from upwell.forecast.models.linear import Linear
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import searches_of

_MOST_LESSONS = 700
"""The cost of a fit grows with the square of its lessons, or faster."""
_COSTS = (0.3, 3.0)
_ROWS_AT_ONCE = 5000


class SupportVectors:
    """It takes the T1 and ε that suit `linear`, as logarithms, and chooses its cost on held-out lessons."""

    def learn(self, lessons: Lessons, horizon: int, nearer: Learned) -> Learned:
        design = design_of(Linear().learn(lessons, horizon, {}))._replace(logged=True)

        def learn(choice: Learned, some: Lessons) -> Learned:
            from sklearn.svm import SVR

            some = some.thinned(_MOST_LESSONS)
            matrix = design.matrix(some.cases)
            # No lesson is longer than 1 once scaled, which keeps the cubes tame and the solver quick.
            scale = np.array(max(1.0, float((matrix**2).sum(axis=1).max())))
            machine = SVR(kernel="precomputed", C=float(choice["cost"]), epsilon=0.03, tol=0.01)
            weights = some.weights / some.weights.mean()
            machine.fit(_kernel(matrix, matrix, scale), np.log1p(some.outcomes[horizon]), weights)
            support = {"support": matrix[machine.support_], "duals": machine.dual_coef_[0]}
            return support | {"scale": scale, "intercept": machine.intercept_[0]}

        choices = [as_choice(design) | {"cost": np.array(cost)} for cost in _COSTS]
        return tuned(choices, learn, self.forecast, lessons.at(horizon), horizon)

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        matrix = design_of(learned).matrix(cases)
        sums = [
            _kernel(rows, learned["support"], learned["scale"]) @ learned["duals"]
            for rows in np.array_split(matrix, len(matrix) // _ROWS_AT_ONCE + 1)
        ]
        # A cubic runs wild beyond its lessons, so a hundredfold rise is the most it may say.
        most = np.log1p(100 * (cases.searches.max(axis=1) + 1) * max(1, horizon / cases.axis.step))
        return searches_of(np.minimum(np.concatenate(sums) + learned["intercept"], most))


def _kernel(some: Array, others: Array, scale: Array) -> Array:
    products = 1 + some @ others.T / scale
    return np.asarray(products * products * products)

"""The default model."""

import numpy as np

from upwell.arrays import Array
from upwell.forecast.cases import Cases, Lessons
from upwell.forecast.counts import expected_searches
from upwell.forecast.features import features
from upwell.forecast.protocol import Learned
from upwell.forecast.regression import centred, ranges_of, ridge, searches_of, with_constant


class Auto:
    def learn(self, lessons: Lessons, horizon: int) -> Learned:
        known = lessons.at(horizon)
        table = np.column_stack(list(features(known.cases, horizon).values()))
        ranges = ranges_of(table, known.weights)
        errors = np.log1p(known.outcomes[horizon]) - np.log1p(expected_searches(known.cases, horizon))
        return {
            "ranges": ranges,
            "slopes": ridge(with_constant(centred(table, ranges)), errors, known.weights, 30),
        }

    def forecast(self, learned: Learned, cases: Cases, horizon: int) -> Array:
        table = np.column_stack(list(features(cases, horizon).values()))
        correction = with_constant(centred(table, learned["ranges"])) @ learned["slopes"]
        return searches_of(np.log1p(expected_searches(cases, horizon)) + correction)

"""What every learner hands back."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from upwell.arrays import Array
from upwell.relevance.features.design import Design
from upwell.relevance.judgements import Judgements
from upwell.relevance.models.calibration import calibrate
from upwell.relevance.models.scorers import Scorer


@dataclass(frozen=True)
class HeldOut:
    rows: Judgements
    scores: Array
    """From models like the final one that did not learn from these queries."""

    def calibration(self) -> tuple[float, float]:
        """The slope and intercept that turn scores into log odds."""
        return calibrate(self.scores, self.rows.relevant)

    def probabilities(self) -> Array:
        slope, intercept = self.calibration()
        return np.asarray(expit(slope * self.scores + intercept))


@dataclass(frozen=True)
class Fit:
    design: Design
    scorer: Scorer
    summary: str
    held_out: HeldOut

"""What every learner hands back."""

from dataclasses import dataclass

from upwell.arrays import Array
from upwell.relevance.features.design import Design
from upwell.relevance.judgements import Judgements
from upwell.relevance.models.calibration import calibrate
from upwell.relevance.models.scorers import Scorer


@dataclass(frozen=True)
class Fit:
    design: Design
    scorer: Scorer
    summary: str
    held_out: Judgements
    held_out_scores: Array
    """From models like `scorer` that did not learn from these queries."""

    def calibration(self) -> tuple[float, float]:
        """The slope and intercept that turn scores into log odds."""
        return calibrate(self.held_out_scores, self.held_out.relevant)

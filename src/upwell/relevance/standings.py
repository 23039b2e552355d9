"""Turns the outcomes of a comparison into its tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.relevance.judgements import Judgements
from upwell.relevance.metrics import calibration_error, reliability
from upwell.relevance.models.catalogue import ALL_VOTERS, BASELINE, LEARNERS, PAPER_VOTERS, Choice
from upwell.relevance.protocols import Split
from upwell.relevance.significance import interval, p_values_against
from upwell.relevance.trial import RANKING_METRICS, Outcome


class Standings:
    """Intervals and tests take queries as their units, or whole splits where those cut across queries."""

    def __init__(
        self,
        judgements: Judgements,
        splits: Sequence[Split],
        outcomes: dict[str, list[Outcome]],
        by_query: bool,
        query_ids: pl.Series,
    ) -> None:
        """`query_ids` has the query of each row of the source."""
        self._outcomes, self._by_query = outcomes, by_query
        self._relevant = np.concatenate([judgements.relevant[split.test] for split in splits])
        self._wrong = {name: np.concatenate([one.wrong for one in of_model]) for name, of_model in outcomes.items()}
        if by_query:
            self._rows = np.concatenate([np.diff(judgements.where(split.test).starts) for split in splits])
            tested = np.concatenate([judgements.source_rows[split.test] for split in splits])
            self._query_ids = query_ids.gather(tested[np.cumsum(self._rows) - 1])
        else:
            self._rows = np.array([split.test.sum() for split in splits])

    def table(self) -> pl.DataFrame:
        names = list(self._outcomes)
        errors, ndcgs = list(map(self._errors, names)), [self._ranking(name, "ndcg@10") for name in names]
        error_tests = p_values_against(int(np.argmin(np.sum(errors, axis=1))), errors, self._rows)
        ndcg_tests = p_values_against(int(np.argmax(np.sum(ndcgs, axis=1))), ndcgs)
        rows = [
            {
                "model": name,
                **self._headline(name),
                "calibration_error": self._calibration_error(name),
                **dict(zip(("error_low", "error_high"), interval(errors[index], self._rows)[1:], strict=True)),
                "error_p": error_tests[index],
                **dict(zip(("ndcg_low", "ndcg_high"), interval(ndcgs[index])[1:], strict=True)),
                "ndcg_p": ndcg_tests[index],
                "error_correlation": self._likeness_to_voters(name),
            }
            for index, name in enumerate(names)
        ]
        self._tell()
        return _frame(rows).sort("error", maintain_order=True)

    def curves(self) -> pl.DataFrame:
        """Training and test error for each value of a parameter."""
        choices = {name: Choice.parse(name) for name in self._outcomes}
        return _frame(
            {
                "model": choice.kind + "+groups" * choice.groups,
                "parameter": LEARNERS[choice.kind].parameter,
                "value": choice.value,
                "training_error": _mean(one.training_error for one in self._outcomes[name]),
                **self._headline(name),
            }
            for name, choice in choices.items()
        )

    def agreement(self) -> pl.DataFrame:
        """How often two models are wrong together, and how often they would be if they were independent."""
        return _frame(
            {
                "model": one,
                "other": other,
                "both_wrong": np.mean(self._wrong[one] & self._wrong[other]),
                "if_independent": self._wrong[one].mean() * self._wrong[other].mean(),
                "correlation": self._correlation(one, other),
            }
            for one, other in combinations(self._outcomes, 2)
        )

    def calibration(self) -> pl.DataFrame:
        """For each model, the `predicted` and `observed` shares of relevant `rows`, by tenths."""
        curves = [
            reliability(probabilities, self._relevant).select(pl.lit(name).alias("model"), pl.all())
            for name in self._outcomes
            if (probabilities := self._probabilities(name)) is not None
        ]
        if not curves:
            raise UpwellError("The paper's protocols and sweeps give no probabilities; leave out --calibration.")
        return pl.concat(curves)

    def queries(self) -> pl.DataFrame:
        """Each model's measures on each query, the worst ranked first and those with nothing to find last."""
        if not self._by_query:
            raise UpwellError("The paper's protocols split queries apart; leave out --per-query.")
        known = {"query_id": self._query_ids, "rows": self._rows, "relevant": self._totals(self._relevant)}
        table = pl.concat(
            pl.DataFrame(
                {"model": name, **known, "error": self._errors(name) / self._rows}
                | {metric: self._ranking(name, metric) for metric in RANKING_METRICS}
            )
            for name in self._outcomes
        )
        return table.sort(pl.col("relevant") == 0, "ndcg@10", maintain_order=True)

    def _headline(self, name: str) -> dict[str, float]:
        return {
            "error": self._wrong[name].mean(),
            "auc": _mean(one.auc for one in self._outcomes[name]),
            "ndcg@10": self._ranking(name, "ndcg@10").mean(),
            "map": self._ranking(name, "map").mean(),
        }

    def _errors(self, name: str) -> Array:
        return self._totals(self._wrong[name])

    def _totals(self, of_rows: Array) -> Array:
        return np.add.reduceat(of_rows, np.cumsum(self._rows) - self._rows, dtype=np.int64)

    def _ranking(self, name: str, metric: str) -> Array:
        of_splits = [one.rankings[metric] for one in self._outcomes[name]]
        return np.concatenate(of_splits) if self._by_query else np.array([values.mean() for values in of_splits])

    def _probabilities(self, name: str) -> Array | None:
        log_odds = [one.log_odds for one in self._outcomes[name] if one.log_odds is not None]
        return expit(np.concatenate(log_odds)) if log_odds else None

    def _calibration_error(self, name: str) -> float:
        probabilities = self._probabilities(name)
        return np.nan if probabilities is None else calibration_error(probabilities, self._relevant)

    def _likeness_to_voters(self, name: str) -> float:
        others = [voter for voter in ALL_VOTERS if voter in self._wrong and voter != name]
        return _mean(self._correlation(name, other) for other in others) if name in ALL_VOTERS else np.nan

    def _correlation(self, one: str, other: str) -> float:
        first, second = self._wrong[one].mean(), self._wrong[other].mean()
        spread = np.sqrt(first * (1 - first) * second * (1 - second))
        return float((np.mean(self._wrong[one] & self._wrong[other]) - first * second) / spread) if spread else np.nan

    def _tell(self) -> None:
        for signal, _ in Counter(one.signal for one in self._outcomes.get(BASELINE, ())).most_common(1):
            note(f"The best single signal is {signal!r}.")
        if {*PAPER_VOTERS, "vote-equal"} <= self._wrong.keys():
            hoped = error_of_independent_vote([self._wrong[voter].mean() for voter in PAPER_VOTERS])
            likeness = _mean(self._correlation(*pair) for pair in combinations(PAPER_VOTERS, 2))
            note(
                f"Four independent voters would make an equal vote wrong {hoped:.1%} of the time. "
                f"Their errors correlate at {likeness:.2f}, "
                f"and it is wrong {self._wrong['vote-equal'].mean():.1%} of the time."
            )


def error_of_independent_vote(errors: Sequence[float]) -> float:
    """The chance that most voters are wrong, with a coin for draws."""
    chances = np.ones(1)
    for error in errors:
        chances = np.convolve(chances, [1 - error, error])
    return float(chances @ np.heaviside(2 * np.arange(len(chances)) - len(errors), 0.5))


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None and not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan


def _frame(rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), infer_schema_length=None).fill_nan(None)

"""A trained model: what it needs, how it scores, and what it showed on held-out queries."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from upwell.arrays import Array, run_starts
from upwell.errors import UpwellError
from upwell.feedback import warn
from upwell.files.sources import Source
from upwell.relevance import storage
from upwell.relevance.features.design import Design
from upwell.relevance.inputs.pairs import Pairs
from upwell.relevance.inputs.reading import Reading, read_pairs
from upwell.relevance.inputs.signals import parse_signals
from upwell.relevance.models import reasons
from upwell.relevance.models.scorers import Scorer


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    summary: str
    design: Design
    scorer: Scorer
    slope: float
    intercept: float
    """The log odds of being relevant are `slope * score + intercept`."""
    typical: Array
    """The median of each column of the design, from which reasons are measured."""
    portable: bool
    shares: dict[str, float]
    """Each signal's importance."""
    held_out: dict[str, dict[str, float | None]]
    """Measures of this model, and for a portable one also of the default."""
    bins: Array
    """The values of `calibration`."""
    columns: dict[str, str]
    """The names of the `query` and `doc` columns, where training was told them."""

    def __repr__(self) -> str:
        return f"<Relevance model: {self.summary}>"

    @property
    def signals(self) -> list[str]:
        return list(self.design.kinds)

    @property
    def importances(self) -> pl.DataFrame:
        """`signal` and `importance`, which adds up to 1, largest first."""
        table = pl.DataFrame({"signal": list(self.shares), "importance": list(self.shares.values())})
        return table.sort("importance", descending=True, maintain_order=True)

    @property
    def validation(self) -> pl.DataFrame:
        """Measures on the training queries that were held out."""
        return pl.DataFrame([{"model": name, **measures} for name, measures in self.held_out.items()])

    @property
    def calibration(self) -> pl.DataFrame:
        """`predicted` and `observed` shares of relevant `rows` among the held-out ones, by tenths."""
        table = pl.from_numpy(self.bins, ["predicted", "observed", "rows"], orient="row")
        return table.cast({"rows": pl.Int64})

    def predict(self, candidates: Source, *, explain: bool = False, **reading: Any) -> pl.DataFrame:
        """`query_id`, `doc_id`, `score`, `probability` and `relevant` for each row, in order.

        A score may depend on the query's other candidates, so give them all at once. `explain` adds `reasons`
        in words, and an `effect_` column for each signal that with `baseline` add up to the score.
        """
        pairs = self._read(candidates, reading)
        signals, queries = parse_signals(pairs, self.design.kinds), pairs.query_numbers()
        if pairs.ids.is_empty():
            raise UpwellError(f"{pairs.source} has no rows to score.")
        order = np.argsort(queries, kind="stable")
        starts, back = run_starts(queries[order]), np.argsort(order)
        features = self.design.matrix(signals[order], starts)
        # Rounding to float32 makes equal rows tie exactly, and is all the precision that engines have.
        scores = self.scorer.score(features, starts)[back].astype(np.float32).astype(np.float64)
        probabilities = np.exp(-np.logaddexp(0, -(self.slope * scores + self.intercept)))
        table = pairs.ids.with_columns(score=scores, probability=probabilities, relevant=probabilities >= 0.5)
        if not explain:
            return table
        found = reasons.effects(self.scorer, self.design, self.typical, features, starts)
        found = {signal: effect[back] for signal, effect in found.items()}
        table = table.with_columns(reasons.in_words(found, signals), baseline=self._typical_score())
        return table.with_columns(pl.Series(f"effect_{signal}", effect) for signal, effect in found.items())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one JSON file, which appears whole or not at all."""
        storage.write(self, Path(path))

    def _read(self, candidates: Source, reading: dict[str, Any]) -> Pairs:
        pairs = read_pairs(candidates, Reading(**reading, usual_columns=self.columns))
        if message := pairs.repetition():
            warn(message)
        return pairs

    def _typical_score(self) -> float:
        return float(self.scorer.score(np.array(self.typical[None, :]), np.arange(2))[0])


def load(model: Model | str | os.PathLike[str]) -> Model:
    """Open a saved model."""
    if isinstance(model, Model):
        return model
    path = Path(model)
    with storage.blaming(path):
        loaded = Model(**storage.read(path))
        if len(loaded.design.owners) != len(loaded.typical) or not loaded.design.is_sound():
            raise ValueError("its parts do not fit together")
        if not np.isfinite(loaded.slope * loaded._typical_score() + loaded.intercept):
            raise ValueError("it gives no score")
    return loaded


def predict(
    model: Model | str | os.PathLike[str], candidates: Source, *, explain: bool = False, **reading: Any
) -> pl.DataFrame:
    """Score candidates with a model or a saved model; see `Model.predict`."""
    return load(model).predict(candidates, explain=explain, **reading)

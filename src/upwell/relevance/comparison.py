"""Compares models on judgements that they did not learn from."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from upwell.arrays import Array
from upwell.distribution import distributable
from upwell.errors import UpwellError, choose
from upwell.feedback import progress
from upwell.files.columns import find_column
from upwell.files.output import check_output
from upwell.files.sources import Source
from upwell.parallel import spread
from upwell.relevance.features.scaling import parse_steps
from upwell.relevance.inputs.cells import as_numbers, as_text
from upwell.relevance.inputs.columns import literal_name
from upwell.relevance.inputs.labelled import read_labelled
from upwell.relevance.inputs.pairs import Pairs
from upwell.relevance.inputs.reading import Reading
from upwell.relevance.judgements import Judgements, judgements_of
from upwell.relevance.metrics import GAINS
from upwell.relevance.models.catalogue import BASELINE, Choice
from upwell.relevance.names import split_names
from upwell.relevance.protocols import PROTOCOLS, SWEEPS, Split, by_folds
from upwell.relevance.standings import Standings
from upwell.relevance.trial import Outcome, Trial


@distributable
def compare(
    *judgements: Source,
    sweep: bool = False,
    agreement: bool = False,
    calibration: bool = False,
    per_query: bool = False,
    report: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """A row for each model, the lowest error first, with 95% intervals and paired tests against the best.

    Instead, `sweep` gives the paper's depth, k and cost curves, `agreement` a row for each pair of models,
    `calibration` the reliability curves and `per_query` a row for each query. Options are those of `contest`.
    """
    tables = {
        Standings.curves: sweep,
        Standings.agreement: agreement,
        Standings.calibration: calibration,
        Standings.queries: per_query,
    }
    table, *others = [table for table, wanted in tables.items() if wanted] or [Standings.table]
    if others:
        raise UpwellError("Ask for only one of --sweep, --agreement, --calibration and --per-query at a time.")
    if report is not None:
        check_output(Path(report), [*judgements, options.get("signals")])
    standings = contest(*judgements, sweep=sweep, **options)
    if report is not None:
        from upwell.web.relevance import comparison_page, sweep_page

        (sweep_page if sweep else comparison_page)(standings, judgements).save(report)
    return table(standings)


def contest(
    *judgements: Source,
    protocol: str = "queries",
    models: Sequence[str] | None = None,
    folds: int = 5,
    fold_column: str | None = None,
    scaling: str | None = None,
    with_ids: bool = False,
    sweep: bool = False,
    gain: str = "exponential",
    **reading: Any,
) -> Standings:
    """Fit and test the models once, for any of the tables of `compare`.

    `with_ids` makes the ids signals, as in the paper's Table 2.
    """
    plan, options = choose(PROTOCOLS, protocol, "protocol"), Reading(**reading)
    _check(plan.of_paper, folds, fold_column, with_ids)
    named = split_names(models)
    names = (named or SWEEPS) if sweep else (*(named or plan.models), BASELINE)
    choices = {name: Choice.parse(name) for name in names}
    if sweep and (fixed := [name for name, choice in choices.items() if choice.value is None]):
        raise UpwellError(f"The model {fixed[0]!r} has no parameter to sweep.")
    steps, convention = parse_steps(scaling or plan.scaling), choose(GAINS, gain, "gain")
    trial = Trial(tuple(choices), steps, convention, calibrated=not (plan.of_paper or sweep), on_training_too=sweep)

    pairs, given_folds = _without_folds(read_labelled(judgements, options), fold_column)
    data = judgements_of(pairs, options)
    if with_ids:
        data = replace(data, signals=data.signals.hstack(_ids_as_signals(pairs)[data.source_rows]))
    splits = plan.splits(data, folds) if given_folds is None else by_folds(given_folds[data.source_rows])
    if any(np.logical_or.reduceat(split.training, data.starts[:-1]).sum() < 2 for split in splits):
        raise UpwellError(f"{pairs.source} has too few queries to compare models; each fold must learn from two.")
    outcomes = _run(trial, data, splits)
    return Standings(data, splits, outcomes, by_query=not plan.of_paper, query_ids=pairs.ids["query_id"])


def _check(of_paper: bool, folds: int, fold_column: str | None, with_ids: bool) -> None:
    if folds < 2:
        raise UpwellError(f"--folds should be 2 or more, not {folds}.")
    if with_ids and not of_paper:
        raise UpwellError("Ids can leak labels; --with-ids is only for --protocol paper-slow and paper-fast.")
    if fold_column and of_paper:
        raise UpwellError("The paper's protocols make their own splits; leave out --fold-column.")


def _without_folds(pairs: Pairs, chosen: str | None) -> tuple[Pairs, Array | None]:
    """The pairs without the column of folds, and the fold of each."""
    if chosen is None:
        return pairs, None
    name = find_column(pairs.cells.columns, (), literal_name(chosen), role="fold", source=pairs.source)
    folds = pairs.keys().with_columns(fold=as_text(pairs.cells[name]).fill_null("").rank("dense"))
    for query in folds.filter(pl.col("fold").n_unique().over("query_id") > 1)["query_id"].head(1):
        raise UpwellError(f"{pairs.source}: query {query!r} is in more than one {name}; keep each in one.")
    if folds["fold"].n_unique() < 2:
        raise UpwellError(f"{pairs.source}: column {name!r} names only one fold; it takes at least two.")
    return replace(pairs, cells=pairs.cells.drop(name)), folds["fold"].to_numpy()


def _ids_as_signals(pairs: Pairs) -> pl.DataFrame:
    return pl.DataFrame([as_numbers(column, f"{pairs.source} (--with-ids)") for column in pairs.ids]).cast(pl.Float32)


def _run(trial: Trial, judgements: Judgements, splits: Sequence[Split]) -> dict[str, list[Outcome]]:
    outcomes: dict[str, list[Outcome]] = {name: [] for name in trial.models}
    with threadpool_limits(1, "blas"), progress("Comparing", len(splits)) as advance:
        for of_split in spread(partial(trial.run, judgements), splits):
            for name, outcome in of_split.items():
                outcomes[name].append(outcome)
            advance(1)
    return outcomes

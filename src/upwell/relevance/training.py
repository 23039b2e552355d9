"""Trains a model from judgements."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from upwell.errors import UpwellError
from upwell.feedback import counted, note, progress, warn
from upwell.files.output import check_output
from upwell.files.sources import Source
from upwell.relevance.exporting.thresholds import engine_ready
from upwell.relevance.features.scaling import parse_steps
from upwell.relevance.inputs.labelled import read_labelled
from upwell.relevance.inputs.letor import side_files
from upwell.relevance.inputs.reading import Reading
from upwell.relevance.judgements import Judgements, judgements_of
from upwell.relevance.metrics import GAINS, Truth, auc, calibration_error, reliability
from upwell.relevance.model import Model
from upwell.relevance.models import reasons
from upwell.relevance.models.catalogue import DEFAULT, LEARNERS, PORTABLE, USUAL_SCALING, Choice, Learners
from upwell.relevance.models.default import STAGES, fit_default, try_default
from upwell.relevance.models.fit import Fit, HeldOut
from upwell.relevance.models.forest import Forest

_FEW_QUERIES = 20


def train(
    *judgements: Source,
    output: str | os.PathLike[str] | None = None,
    model: str = DEFAULT,
    portable: bool = False,
    scaling: str | None = None,
    report: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Model:
    """Learn relevance from files or frames of judgements, and save the model if `output` is given.

    `model` is a name from `models.catalogue`. A `portable` model can be exported to a search engine.
    Other keywords are those of `Reading`.
    """
    choice, options = Choice.parse(model), Reading(**reading)
    portable = portable or choice.kind == PORTABLE
    _check(choice, portable, scaling)
    for file in filter(None, (output, report)):
        check_output(Path(file), [*judgements, options.signals, *_side_files(judgements)])
    data = judgements_of(read_labelled(judgements, options), options)
    if data.query_count < _FEW_QUERIES:
        warn(f"With only {data.query_count} queries, the model and its measures are rough.")
    with threadpool_limits(1, "blas"):
        trained = _model(*_fit(data, choice, portable, scaling, model), data, portable, options)
    _tell(trained)
    if output is not None:
        trained.save(output)
    if report is not None:
        from upwell.web.relevance import model_page

        model_page(trained, judgements).save(report)
    return trained


def _check(choice: Choice, portable: bool, scaling: str | None) -> None:
    grows_trees = choice.is_boosted or (choice.kind in LEARNERS and LEARNERS[choice.kind].grows_trees)
    if portable and (choice.groups or not grows_trees):
        kinds = ", ".join(name for name, learner in LEARNERS.items() if learner.grows_trees)
        raise UpwellError(f"Engines take only trees without query groups: use --portable alone or with {kinds}.")
    if scaling and (portable or choice.is_boosted):
        raise UpwellError("The default and portable models take no --scaling; it is for the paper's models.")
    parse_steps(scaling or USUAL_SCALING)


def _side_files(sources: tuple[Source, ...]) -> list[Path]:
    return [side for source in sources if isinstance(source, str | os.PathLike) for side in side_files(Path(source))]


def _fit(
    data: Judgements, choice: Choice, portable: bool, scaling: str | None, name: str
) -> tuple[Fit, dict[str, HeldOut]]:
    """The model, and the held-out scores of it and, to show what portability costs, of the default."""
    with progress("Training", STAGES * (1 + portable) if choice.is_boosted else None) as advance:
        if choice.is_boosted:
            name, fit = PORTABLE if portable else DEFAULT, fit_default(data, portable, advance)
        else:
            steps = None if portable else parse_steps(scaling or USUAL_SCALING)
            fit = Learners(data, steps, choice.groups).fit(choice, name)
        rival = {DEFAULT: try_default(data, advance)} if portable and choice.is_boosted else {}
    return fit, {name: fit.held_out} | rival


def _model(fit: Fit, tried: dict[str, HeldOut], data: Judgements, portable: bool, reading: Reading) -> Model:
    sample = data.where(data.numbers <= data.numbers[: reasons.rows_for_importances(fit.design)][-1])
    features = fit.design.matrix(sample.signals, sample.starts)
    if portable:
        if not isinstance(fit.scorer, Forest):
            raise UpwellError("No tree does better than chance on these judgements, so there is none to export.")
        ready = engine_ready(fit.scorer)
        rise = np.median(ready.score(features, sample.starts) - fit.scorer.score(features, sample.starts))
        fit = replace(fit, scorer=ready, held_out=HeldOut(fit.held_out.rows, fit.held_out.scores + rise))
    typical = np.quantile(features, 0.5, axis=0, method="lower")
    return Model(
        fit.summary,
        fit.design,
        fit.scorer,
        *fit.held_out.calibration(),
        typical,
        portable,
        shares=reasons.importances(fit.scorer, fit.design, typical, features, sample.starts),
        held_out={name: _measures(held_out) for name, held_out in tried.items()},
        bins=reliability(fit.held_out.probabilities(), fit.held_out.rows.relevant).to_numpy(),
        columns={role: name for role, name in (("query", reading.query_column), ("doc", reading.doc_column)) if name},
    )


def _measures(held_out: HeldOut) -> dict[str, float | None]:
    held, probabilities = held_out.rows, held_out.probabilities()
    gain = GAINS["exponential" if held.grades.max() <= 10 else "linear"]
    ranking = Truth(held.numbers, held.grades, held.relevant_from, gain).ranked_by(held_out.scores)
    measures = {
        "error": np.mean((probabilities >= 0.5) != held.relevant),
        "auc": auc(held_out.scores, held.relevant),
        "ndcg@10": ranking.measure("ndcg@10").mean(),
        "map": ranking.measure("map").mean(),
        "calibration_error": calibration_error(probabilities, held.relevant),
    }
    return {"queries": held.query_count} | {
        name: None if np.isnan(value) else float(value) for name, value in measures.items()
    }


def _tell(model: Model) -> None:
    own, *others = model.validation.iter_rows(named=True)
    note(f"Trained {model.summary}.")
    note(
        f"On {counted(own['queries'], 'held-out query', 'held-out queries')}: error {own['error']:.1%}, "
        f"NDCG@10 {own['ndcg@10']:.3f}, MAP {own['map']:.3f}."
    )
    for full in others:
        note(
            f"Without --portable, which leaves out query-group features, they would be: error {full['error']:.1%}, "
            f"NDCG@10 {full['ndcg@10']:.3f}, MAP {full['map']:.3f}."
        )

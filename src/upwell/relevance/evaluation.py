"""Scores runs against judgements, as trec_eval does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError, choose
from upwell.feedback import counted, note, warn
from upwell.files.columns import listing, match_column
from upwell.files.numbers import require_numbers
from upwell.files.sources import Source
from upwell.relevance.inputs.pairs import PAIR
from upwell.relevance.inputs.reading import Reading, name_of, read_pairs
from upwell.relevance.inputs.trec import in_run_order
from upwell.relevance.judgements import relevance_threshold
from upwell.relevance.metrics import GAINS, Ranking, Truth, parse_metric
from upwell.relevance.names import split_names
from upwell.relevance.significance import interval, p_values_against

DEFAULT_METRICS = ("map", "mrr", "ndcg@10")


def evaluate(
    qrels: Source,
    *runs: Source,
    metrics: Sequence[str] | None = None,
    gain: str = "linear",
    complete: bool = False,
    per_query: bool = False,
    **reading: Any,
) -> pl.DataFrame:
    """`metric` and `value` for each run, with a 95% interval; for several runs, a test against the best.

    The mean covers the judged queries that any run answers, or with `complete` all of them; a run scores 0
    on one that it lacks. `gain` is a key of `metrics.GAINS`.
    """
    options, convention = Reading(**reading, judges=True), choose(GAINS, gain, "gain")
    metrics = split_names(metrics) or DEFAULT_METRICS
    for metric in metrics:
        parse_metric(metric)
    if not runs:
        raise UpwellError("Name at least one run to evaluate.")
    judged = _read_judged(qrels, options)
    retrieved = [_read_run(run, options, judged) for run in runs]
    queries = _queries_to_score(judged, retrieved, complete)
    threshold = relevance_threshold(judged["grade"].fill_null(0).to_numpy(), options.relevant_from)
    judged = judged.join(queries, "query_id")
    truth = Truth(judged["number"].to_numpy(), judged["grade"].fill_null(0).to_numpy(), threshold, convention)
    rankings = [_ranking(run.join(queries, "query_id"), judged, truth) for run in retrieved]
    values = {metric: [ranking.measure(metric) for ranking in rankings] for metric in metrics}
    names = _names(runs)
    table = _each_query(values, names, queries["query_id"]) if per_query else _means(values, names)
    return table if len(runs) > 1 else table.drop("run", "p_value", strict=False)


def _read_judged(qrels: Source, reading: Reading) -> pl.DataFrame:
    pairs = read_pairs(qrels, reading, labelled=True).with_both_ids()
    return pairs.without_repeats().keys().with_columns(grade=pairs.labels)


def _read_run(run: Source, reading: Reading, judged: pl.DataFrame) -> pl.DataFrame:
    pairs = read_pairs(run, Reading(encoding=reading.encoding)).without_repeats()
    names = pairs.cells.columns
    column = match_column(names, ["score", "probability"]) or match_column(names, ["rank", "position"])
    if column is None:
        raise UpwellError(f"{pairs.source} has no score or rank column; it has {listing(names)}.")
    scores = require_numbers(pairs.cells[column], pairs.source).fill_nan(None)
    for row in scores.is_null().arg_true().head(1):
        raise UpwellError(f"{pairs.source}: row {row + 1} has no {column}.")
    table = pairs.keys().with_columns(score=-scores if match_column([column], ["rank", "position"]) else scores)
    if table.join(judged, "query_id", how="semi").is_empty():
        raise UpwellError(f"{pairs.source} shares no query with the judgements; check that their ids match.")
    if table.join(judged, PAIR, how="semi").is_empty():
        warn(f"None of the documents in {pairs.source} is judged; check that their ids match.")
    return table


def _queries_to_score(judged: pl.DataFrame, runs: Sequence[pl.DataFrame], complete: bool) -> pl.DataFrame:
    queries = judged.select("query_id").unique()
    answered = pl.concat(run.select("query_id") for run in runs).unique()
    if unjudged := len(answered.join(queries, "query_id", how="anti")):
        note(f"Left out {counted(unjudged, 'query', 'queries')} without judgements.")
    if not complete and (unanswered := len(queries.join(answered, "query_id", how="anti"))):
        note(f"Left out {counted(unanswered, 'judged query', 'judged queries')} not in a run; see --complete.")
        queries = queries.join(answered, "query_id")
    return queries.sort("query_id").with_row_index("number")


def _ranking(run: pl.DataFrame, judged: pl.DataFrame, truth: Truth) -> Ranking:
    ranked = in_run_order(run.join(judged.select(*PAIR, "grade"), PAIR, how="left"))
    return Ranking(truth, ranked["number"].to_numpy(), ranked["grade"].to_numpy(), -np.arange(len(ranked)))


def _names(runs: Sequence[Source]) -> list[str]:
    names = [name_of(run) for run in runs]
    return names if len(set(names)) == len(names) else [f"run {number + 1}" for number in range(len(runs))]


def _each_query(values: dict[str, list[Array]], names: Sequence[str], queries: pl.Series) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame({"run": name, "query_id": queries, "metric": metric, "value": scores})
        for metric, of_runs in values.items()
        for name, scores in zip(names, of_runs, strict=True)
    )


def _means(values: dict[str, list[Array]], names: Sequence[str]) -> pl.DataFrame:
    rows = []
    for metric, of_runs in values.items():
        p_values = p_values_against(int(np.argmax([scores.mean() for scores in of_runs])), of_runs)
        rows += [
            (name, metric, *interval(scores), p_value)
            for name, scores, p_value in zip(names, of_runs, p_values, strict=True)
        ]
    return pl.DataFrame(rows, ["run", "metric", "value", "low", "high", "p_value"], orient="row").fill_nan(None)

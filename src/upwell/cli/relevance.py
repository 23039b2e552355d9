"""Commands that learn, measure and ship relevance."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import upwell
from upwell.cli.options import Destination, Group, Scheduler, Viewing, WorkspaceFolder, with_groups
from upwell.cli.output import AsJson, Output, print_table
from upwell.errors import UpwellError
from upwell.feedback import counted, note

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer(help="Learn which results answer a query; measure and ship the model.", no_args_is_help=True)

_MODELS = (
    "default, portable, tree, pruned-tree, knn, svm, radial-svm, naive-bayes, logistic, adaboost, bagging, "
    "random-forest, vote-equal, vote-weighted, vote-all or best-signal. Set a parameter as in knn:5, and add "
    "query-group features as in logistic+groups."
)


def _option(*names: str, help: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def _reading(help: str, metavar: str = "NAME") -> Any:
    return _option(help=help, metavar=metavar, panel="Reading")


def _file(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


Judgements = Annotated[list[Path], _file("FILE...", "Judgements: tables, or LETOR, SVMlight or RankLib files.")]
ModelFile = Annotated[Path, _file("MODEL", "A model that train wrote.")]
Scaling = Annotated[
    str | None, _option(help="For the paper's models: none, or any of log,zero-indicator,z-score,max.", metavar="STEPS")
]
Gain = Annotated[str, _option(help="For NDCG: linear, exponential, trec_eval, ranklib, lightgbm or xgboost.")]


@dataclass(frozen=True)
class Candidates(Group):
    query_column: Annotated[str | None, _reading("The column of queries or their ids.")] = None
    doc_column: Annotated[str | None, _reading("The column of document ids.")] = None
    format: Annotated[str | None, _reading("csv, tsv, jsonl, parquet, excel, letor or qrels.")] = None
    encoding: Annotated[str | None, _reading("The encoding, if not the one found.")] = None


@dataclass(frozen=True)
class Labelled(Candidates):
    label_column: Annotated[str | None, _reading("The column of labels or grades.")] = None


@dataclass(frozen=True)
class Labels(Labelled):
    relevant_from: Annotated[float | None, _reading("The lowest relevant grade. Default: 1.", "GRADE")] = None


@dataclass(frozen=True)
class Signals(Labels):
    signals: Annotated[Path | None, _reading("A table of signals for Quepid ratings or qrels.", "FILE")] = None
    ignore: Annotated[list[str] | None, _reading("A column that is no signal. Repeat for more.")] = None
    categorical: Annotated[list[str] | None, _reading("A column of categories, even if they are numbers.")] = None


Report = Annotated[Path | None, _option(help="Also write a page with charts.", metavar="F.html")]


def describe(
    file: Annotated[Path, _file("FILE", "Judgements.")],
    reading: Signals,
    to: Destination,
    test: Annotated[Path | None, _file("[TEST]", "Rows to set beside them, with or without labels.")] = None,
    correlations: Annotated[bool, _option("--correlations", help="Give the matrix of correlations.")] = False,
    report: Report = None,
) -> None:
    """Show each signal's distribution, skew and drift, and warn of leaks."""
    output = to.open(file, test, reading.signals)
    table = upwell.relevance.describe(file, test, correlations=correlations, report=report, **reading.keywords())
    output.emit(table, lambda table: print_table(_trimmed(table, "role", "rows"), most=None))


def compare(
    files: Judgements,
    reading: Signals,
    to: Destination,
    protocol: Annotated[str, _option(help="queries, paper-slow or paper-fast.")] = "queries",
    models: Annotated[list[str] | None, _option("--models", "--model", help=_MODELS, metavar="M,M")] = None,
    folds: Annotated[int, _option(help="How many folds of whole queries.")] = 5,
    fold_column: Annotated[str | None, _option(help="A column that gives the folds.", metavar="NAME")] = None,
    scaling: Scaling = None,
    with_ids: Annotated[bool, _option("--with-ids", help="Use ids as signals, as the paper does.")] = False,
    sweep: Annotated[bool, _option("--sweep", help="Give the curves of depth, k and cost.")] = False,
    agreement: Annotated[bool, _option("--agreement", help="Give how alike each pair's errors are.")] = False,
    calibration: Annotated[bool, _option("--calibration", help="Give predicted and observed rates.")] = False,
    per_query: Annotated[bool, _option("--per-query", help="Give each query's measures, worst first.")] = False,
    gain: Gain = "exponential",
    report: Report = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models on queries that they did not learn from."""
    output = to.open(*files, reading.signals)
    table = upwell.relevance.compare(
        *files,
        protocol=protocol,
        models=models,
        folds=folds,
        fold_column=fold_column,
        scaling=scaling,
        with_ids=with_ids,
        sweep=sweep,
        agreement=agreement,
        calibration=calibration,
        per_query=per_query,
        report=report,
        scheduler=scheduler,
        gain=gain,
        **reading.keywords(),
    )
    output.emit(
        table, lambda table: print_table(_trimmed(table, "ndcg_low", "ndcg_high"), most=50 if per_query else None)
    )


def train(
    files: Judgements,
    reading: Signals,
    output: Annotated[Path, _option("-o", "--output", help="The model file to write.", metavar="MODEL")],
    model: Annotated[str, _option(help=_MODELS)] = "default",
    portable: Annotated[bool, _option("--portable", help="Make a model that a search engine can run.")] = False,
    scaling: Scaling = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, and show which signals matter."""
    trained = upwell.relevance.train(
        *files, output=output, model=model, portable=portable, scaling=scaling, report=report, **reading.keywords()
    )
    note(f"Wrote the model to {output}.")
    Output(as_json, None).emit(trained.importances)


def importances(model: ModelFile, to: Destination) -> None:
    """Show which signals matter to a model."""
    to.open(model).emit(upwell.relevance.load(model).importances)


def predict(
    model: ModelFile,
    file: Annotated[Path, _file("FILE", "Candidates with their signals.")],
    reading: Candidates,
    to: Destination,
    explain: Annotated[bool, _option("--explain", help="Add each row's reasons.")] = False,
    run: Annotated[Path | None, _option("--run", "--trec", help="Write a TREC run.", metavar="FILE")] = None,
) -> None:
    """Score each row, in order."""
    from upwell.files.output import check_output

    output = to.open(model, file)
    if run is not None:
        check_output(run, [model, file])
    table = upwell.relevance.predict(model, file, explain=explain, **reading.keywords())
    if run is not None:
        upwell.relevance.write_run(table, run)
        note(f"Wrote the run to {run}.")
    if run is None or not output.for_person:
        output.emit(table, lambda table: print_table(table.drop("baseline", "^effect_.*$", strict=False)))


def evaluate(
    qrels: Annotated[Path, _file("QRELS", "TREC qrels, Quepid ratings or any other judgements.")],
    runs: Annotated[list[Path], _file("RUN...", "TREC runs, or tables with a score such as predict writes.")],
    reading: Labels,
    to: Destination,
    metrics: Annotated[
        list[str] | None,
        _option(
            "-m", "--metric", "--metrics", help="map, mrr, ndcg, precision or recall, each also @K.", metavar="M,M"
        ),
    ] = None,
    gain: Gain = "linear",
    complete: Annotated[bool, _option("-c", "--complete", help="Count judged queries that a run lacks.")] = False,
    per_query: Annotated[bool, _option("-q", "--per-query", help="Give each query's values.")] = False,
) -> None:
    """Score runs as trec_eval does, and test each against the best."""
    output = to.open(qrels, *runs)
    table = upwell.relevance.evaluate(
        qrels, *runs, metrics=metrics, gain=gain, complete=complete, per_query=per_query, **reading.keywords()
    )
    output.emit(table)


def export(
    model: ModelFile,
    to: Annotated[
        str,
        _option(help="elasticsearch, opensearch, featureset, solr, painless, xgboost or ranklib.", metavar="ENGINE"),
    ],
    output: Annotated[Path | None, _option("-o", "--output", help="The file to write. Default: stdout.")] = None,
    name: Annotated[str, _option(help="The model's name in the engine.")] = "upwell",
    score_signal: Annotated[
        str | None, _option(help="The signal that Painless takes from the query's _score.", metavar="NAME")
    ] = None,
    definitions: Annotated[Path | None, _option(help="The file of signals that collect read.", metavar="FILE")] = None,
) -> None:
    """Write a portable model for a search engine."""
    text = upwell.relevance.export(
        model, to, output=output, name=name, score_signal=score_signal, definitions=definitions
    )
    if output is None:
        sys.stdout.write(text)
    else:
        note(f"Wrote the model for {to} to {output}.")


def judge(
    workspace: WorkspaceFolder,
    viewing: Viewing,
    to: Destination,
    quepid: Annotated[Path | None, _option(help="Write the CSV that Quepid imports.", metavar="FILE")] = None,
    min_confidence: Annotated[float, _option(help="Leave out pairs with less, from 0 to 1.")] = 0.1,
    show_rare: Annotated[bool, _option("--show-rare", help="Include queries that only one user typed.")] = False,
    positions: Annotated[bool, _option("--positions", help="Give each position's attention.")] = False,
) -> None:
    """Turn shown and clicked documents into graded judgements, corrected for position."""
    if quepid and positions:
        raise UpwellError("--positions gives no judgements; leave out --quepid.")
    output = to.open()
    table = upwell.relevance.judge(
        workspace, min_confidence=min_confidence, show_rare=show_rare, positions=positions, **viewing.keywords()
    )
    if quepid:
        upwell.relevance.write_quepid(table, quepid)
        note(f"Wrote {counted(len(table), 'rating')} for Quepid to {quepid}.")
    if not quepid or not output.for_person:
        output.emit(table)


def collect(
    file: Annotated[Path, _file("FILE", "Queries and documents, such as Quepid's ratings or judge's.")],
    engine: Annotated[str, _option(help="The index, like http://localhost:9200/products.", metavar="URL")],
    definitions: Annotated[Path, _option(help="A TOML file that names the signals.", metavar="FILE")],
    reading: Labelled,
    to: Destination,
) -> None:
    """Fetch the signals of judged pairs from OpenSearch or Elasticsearch."""
    output = to.open(file, definitions)
    output.emit(upwell.relevance.collect(file, engine=engine, definitions=definitions, **reading.keywords()))


def simulate(
    to: Destination,
    queries: Annotated[int, _option(help="How many queries.")] = 300,
    seed: Annotated[int, _option(help="Another seed gives other judgements.")] = 0,
) -> None:
    """Make simulated judgements to try the other commands on."""
    to.open().emit(upwell.relevance.simulate(queries, seed=seed))


def _trimmed(table: "pl.DataFrame", *details: str) -> "pl.DataFrame":
    """Without the columns that are empty or that a person can do without."""
    return table.drop(*details, *(column.name for column in table if not column.count()), strict=False)


for command in (judge, collect, describe, compare, train, predict, importances, evaluate, export, simulate):
    app.command()(with_groups(command))

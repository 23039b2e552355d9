"""Finds a source's format and columns, and reads its pairs."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from upwell.errors import UpwellError, choose
from upwell.feedback import note, warn
from upwell.files.columns import find_column, find_optional_column, listing, match_column
from upwell.files.finding import files_of
from upwell.files.sources import FORMATS, File, Source, format_of, open_table, text_sample
from upwell.files.tables import read_table
from upwell.relevance.inputs import trec
from upwell.relevance.inputs.cells import as_labels
from upwell.relevance.inputs.columns import (
    CLICK_EVIDENCE,
    DOCUMENT_ALIASES,
    LABEL_ALIASES,
    QUERY_ALIASES,
    literal_name,
    with_literal_names,
)
from upwell.relevance.inputs.letor import read_letor
from upwell.relevance.inputs.pairs import Pairs, row_numbers
from upwell.relevance.inputs.totals import without_total

_NUMBER = r"[+-]?[\d.]+(?:[eE][+-]?\d+)?"
_FIRST_LINES = {
    "letor": re.compile(rf"{_NUMBER}\s+(?:qid:\S|\d+:\S+(?:\s+\d+:|\s*#|$))"),
    "qrels": re.compile(rf"\S+\s+(?:Q0|[\d.]+)\s+\S+\s+{_NUMBER}$"),
    "run": re.compile(rf"\S+\s+(?:Q0|\d+)\s+\S+\s+\d+\s+{_NUMBER}\s+\S", re.IGNORECASE),
}
_LINE_FORMATS = {"letor": "letor", "svmlight": "letor", "ranklib": "letor", "qrels": "qrels", "run": "run"}


@dataclass(frozen=True)
class Reading:
    """How to read judgements. Every public call takes these as keywords."""

    query_column: str | None = None
    doc_column: str | None = None
    label_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    signals: Source | None = None
    """A table of signals to join the judgements to."""
    ignore: Sequence[str] | None = None
    categorical: Sequence[str] | None = None
    relevant_from: float | None = None
    """The lowest grade that counts as relevant."""
    usual_columns: Mapping[str, str] = field(default_factory=dict)
    """Names to look for first, for the roles `query` and `doc`, without insisting on them."""
    judges: bool = False
    """Whether the table is known to hold no signals, so that Quepid's other columns must be judges."""

    def __post_init__(self) -> None:
        for option in ("query_column", "doc_column", "label_column"):
            if name := getattr(self, option):
                object.__setattr__(self, option, literal_name(name))
        for option in ("ignore", "categorical"):
            if (given := getattr(self, option)) is not None:
                names = [given] if isinstance(given, str) else given
                object.__setattr__(self, option, list(map(literal_name, names)))

    def aliases(self, role: str) -> tuple[str, ...]:
        known = {"query": QUERY_ALIASES, "doc": DOCUMENT_ALIASES}[role]
        return (self.usual_columns[role], *known) if role in self.usual_columns else known


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike | File) else "The frame"


def rereadable(source: Source) -> Source:
    """A source is looked at before it is read, which a pipe would not survive."""
    files = files_of(source) if isinstance(source, str | os.PathLike) else []
    return files[0] if len(files) == 1 else source


def read_pairs(source: Source, reading: Reading, *, labelled: bool = False, prefix: str = "") -> Pairs:
    """The rows of a table, LETOR file or TREC file. Labels are read only when they are asked for."""
    source = rereadable(source)
    if isinstance(source, File):
        match line_format(source, reading):
            case "letor":
                return read_letor(source, reading.encoding, prefix)
            case "qrels":
                return trec.read_qrels(source, reading.encoding)
            case "run" if labelled:
                raise UpwellError(f"{source} is a TREC run, which has no labels; name the judgements first.")
            case "run":
                return trec.read_run(source, reading.encoding)
    return _table_pairs(read_cells(source, reading), name_of(source), reading, labelled, prefix)


def has_labels(source: Source, reading: Reading) -> bool:
    """`source` must be `rereadable`."""
    if kind := line_format(source, reading):
        return kind != "run"
    names = open_table(source, _expected(reading), reading.format, reading.encoding).columns
    return (
        reading.signals is not None
        or _is_quepid_book(names, reading)
        or bool(match_column(names, filter(None, (reading.label_column, *LABEL_ALIASES))))
    )


def _is_quepid_book(names: Sequence[str], reading: Reading) -> bool:
    """A book has a column for each judge."""
    if reading.label_column or not (reading.judges or reading.signals is not None):
        return False
    return len(names) > 2 and list(names[:2]) == ["query", "docid"] and not match_column(names, LABEL_ALIASES)


def line_format(source: Source, reading: Reading) -> str | None:
    """Which of the formats without a header this is, if any."""
    if not isinstance(source, File):
        return None
    if reading.format:
        return choose({**dict.fromkeys(FORMATS), **_LINE_FORMATS}, reading.format.lower(), "format")
    if format_of(source, reading.encoding) != "csv":
        return None
    head = text_sample(source, reading.encoding).decode(errors="replace")
    first = next((text for line in head.splitlines() if (text := line.strip()) and text[0] != "#"), "")
    return next((name for name, pattern in _FIRST_LINES.items() if pattern.match(first)), None)


def _expected(reading: Reading) -> tuple[str, ...]:
    chosen = filter(None, (reading.query_column, reading.doc_column, reading.label_column))
    return (*chosen, *reading.aliases("query"), *reading.aliases("doc"), *LABEL_ALIASES)


def read_cells(source: Source, reading: Reading) -> pl.DataFrame:
    table = read_table(source, expected=_expected(reading), format=reading.format, encoding=reading.encoding)
    return with_literal_names(table, name_of(source))


def _table_pairs(table: pl.DataFrame, source: str, reading: Reading, labelled: bool, prefix: str) -> Pairs:
    names = table.columns
    query = find_column(names, reading.aliases("query"), reading.query_column, role="query", source=source)
    document = find_optional_column(names, reading.aliases("doc"), reading.doc_column, role="doc", source=source)
    documents = table[document] if document else prefix + row_numbers(len(table))
    ids = pl.DataFrame({"query_id": table[query], "doc_id": documents})
    given = {"query_id": query} | ({"doc_id": document} if document else {})
    pairs = Pairs(source, ids, table.drop(query, document or query), names=given)
    if labelled:
        pairs = _with_labels(pairs, names, reading)
    pairs = without_total(pairs)
    # Quepid writes a query without ratings as a row without a document.
    needed = pl.lit(True) if pairs.labels is None else pairs.labels.is_not_null()
    for name, column in zip((query, document), pairs.keys(), strict=True):
        for row in pl.select(needed & column.is_null()).to_series().arg_true().head(1):
            raise UpwellError(f"{source}: column {name!r} is empty in row {row + 1}; every row needs an id.")
    return pairs


def _with_labels(pairs: Pairs, names: Sequence[str], reading: Reading) -> Pairs:
    cells, source = pairs.cells, pairs.source
    if _is_quepid_book(names, reading):
        note(f"Took the mean of the judges {listing(cells.columns)} as the label.")
        grades = pl.DataFrame([as_labels(judge, source) for judge in cells]).mean_horizontal()
        return replace(pairs, cells=pl.DataFrame(), labels=grades)
    label = find_column(names, LABEL_ALIASES, reading.label_column, role="label", source=source)
    if label not in cells.columns:
        raise UpwellError(f"{source}: column {label!r} cannot be both an id and the label.")
    if set(CLICK_EVIDENCE) <= set(cells.columns):
        cells = cells.drop(set(CLICK_EVIDENCE) - {label})
    others = [name for name in cells.columns if name != label and name not in (reading.ignore or ())]
    if not reading.label_column and (rival := match_column(others, LABEL_ALIASES)):
        warn(f"Took {label!r} as the label and {rival!r} as a signal; see --label-column and --ignore.")
    return replace(pairs, cells=cells.drop(label), labels=as_labels(cells[label], source))

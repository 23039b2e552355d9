"""Finds a source's format and columns, and joins judgements to signals."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from upwell.errors import UpwellError, choose
from upwell.feedback import counted, note, warn
from upwell.files.columns import QUERY_NAMES, find_column, find_optional_column, listing, match_column
from upwell.files.finding import files_of
from upwell.files.sources import FORMATS, File, Source, format_of, open_table, text_sample
from upwell.files.tables import read_table
from upwell.relevance.inputs import trec
from upwell.relevance.inputs.cells import as_labels, as_text
from upwell.relevance.inputs.letor import read_letor
from upwell.relevance.inputs.pairs import PAIR, Pairs, row_numbers, stacked

QUERY_ALIASES = ("query id", "qid", "search id", "topic id", *QUERY_NAMES, "topic", "group id")
DOCUMENT_ALIASES = (
    "doc id", "document id", "docno", "url id", "product id", "item id", "object id", "result id", "doc",
    "document", "url", "sku", "product", "item", "id",
)  # fmt: skip
LABEL_ALIASES = (
    "label", "relevance", "relevance label", "relevance grade", "grade", "judgement", "judgment", "relevant",
    "is relevant", "rel", "target", "rating", "y",
)  # fmt: skip
CLICK_EVIDENCE = ("confidence", "appeal", "low", "high", "views", "clicks", "mean_position")
"""What `judge` writes beside a rating. It is what the rating was made from, and so is no signal."""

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
        for option in ("ignore", "categorical"):
            if isinstance(name := getattr(self, option), str):
                object.__setattr__(self, option, [name])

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
        match _line_format(source, reading):
            case "letor":
                return read_letor(source, reading.encoding, prefix)
            case "qrels":
                return trec.read_qrels(source, reading.encoding)
            case "run" if labelled:
                raise UpwellError(f"{source} is a TREC run, which has no labels; name the judgements first.")
            case "run":
                return trec.read_run(source, reading.encoding)
    return _table_pairs(_read_table(source, reading), name_of(source), reading, labelled, prefix)


def read_labelled(sources: Sequence[Source], reading: Reading) -> Pairs:
    """The judged pairs of all sources, with their signals."""
    if not sources:
        raise UpwellError("Name at least one file or frame of judgements.")
    prefixes = [f"{number}:" for number in range(1, len(sources) + 1)] if len(sources) > 1 else [""]
    parts = [
        read_pairs(source, reading, labelled=True, prefix=prefix)
        for source, prefix in zip(sources, prefixes, strict=True)
    ]
    ignored = reading.ignore or ()
    pairs = stacked([replace(part, cells=part.cells.drop(ignored, strict=False)) for part in parts])
    assert pairs.labels is not None
    if unjudged := pairs.labels.null_count():
        note(f"Set aside {counted(unjudged, 'row')} without a judgement.")
        pairs = pairs.where(pairs.labels.is_not_null())
    if not len(pairs):
        raise UpwellError(f"{pairs.source} has no judged rows.")
    pairs = pairs.without_repeats()
    if reading.signals is not None:
        pairs = _joined(pairs, reading)
    known = list(dict.fromkeys(name for part in (*parts, pairs) for name in part.cells.columns))
    if unknown := [name for name in (*ignored, *(reading.categorical or ())) if name not in known]:
        raise UpwellError(f"{pairs.source} has no signal {listing(unknown)}; it has {listing(known)}.")
    return replace(pairs, cells=pairs.cells.drop(ignored, strict=False))


def has_labels(source: Source, reading: Reading) -> bool:
    """`source` must be `rereadable`."""
    if kind := _line_format(source, reading):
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


def _line_format(source: Source, reading: Reading) -> str | None:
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


def _read_table(source: Source, reading: Reading) -> pl.DataFrame:
    return read_table(source, expected=_expected(reading), format=reading.format, encoding=reading.encoding)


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


def _joined(judged: Pairs, reading: Reading) -> Pairs:
    """Judgements with the signals of their pairs. The judgements' own other columns are no signals."""
    keys = judged.keys()
    source, found, cells = _signal_rows(reading, keys["query_id"])
    if found.width == 2:
        Pairs(source, found.drop_nulls(), pl.DataFrame()).without_repeats()
    for document in found.filter(found.is_duplicated()).drop_nulls()["doc_id"].head(1):
        raise UpwellError(f"{source} has no query column, and lists document {document!r} more than once.")
    rows = keys.join(found.with_row_index("row"), found.columns, how="left", maintain_order="left")["row"]
    if rows.null_count():
        query, document = keys.filter(rows.is_null()).row(0)
        problem = (
            f"{source} has no signals for {rows.null_count():,} of the {len(rows):,} judged pairs, "
            f"such as query {query!r} and document {document!r}"
        )
        if not rows.count():
            raise UpwellError(f"{problem}; check that both files use the same ids.")
        warn(f"{problem}; they were set aside.")
    return replace(judged.where(rows.is_not_null()), cells=cells[rows.drop_nulls()], sparse=False)


def _signal_rows(reading: Reading, queries: pl.Series) -> tuple[str, pl.DataFrame, pl.DataFrame]:
    """The name, ids and signals of the table to join. One without queries describes documents alone."""
    plain, source, signals = (Reading(encoding=reading.encoding), name_of(reading.signals), rereadable(reading.signals))
    if _line_format(signals, plain):
        pairs = read_pairs(signals, plain)
        return source, pairs.keys(), pairs.cells
    table = _read_table(signals, plain)
    document = find_column(
        table.columns, [*filter(None, [reading.doc_column]), *DOCUMENT_ALIASES], None, role="doc", source=source
    )
    aliases = [*filter(None, [reading.query_column]), *QUERY_ALIASES]
    possible = list(dict.fromkeys(filter(None, (match_column(table.columns, [alias]) for alias in aliases))))
    # Quepid knows a query by its text and qrels by its number; a table of signals may have both.
    query = max(possible, key=lambda name: as_text(table[name]).is_in(queries.implode()).sum(), default=None)
    ids = {key: as_text(table[name]) for key, name in zip(PAIR, (query, document), strict=True) if name}
    # A product's `rating` is a signal, but any other name of a label would hand the model its answer.
    labels = [name for name in table.columns if match_column([name], set(LABEL_ALIASES) - {"rating", "y"})]
    if labels:
        note(f"Left out {listing(labels)} of {source}, which is named like a label.")
    return source, pl.DataFrame(ids), table.drop(document, *possible, *labels)

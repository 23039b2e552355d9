"""Gathers the judged pairs of several sources, and joins them to their signals."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from upwell.errors import UpwellError
from upwell.feedback import counted, note, warn
from upwell.files.columns import find_column, listing, match_column
from upwell.files.sources import Source
from upwell.relevance.inputs.cells import as_text
from upwell.relevance.inputs.columns import DOCUMENT_ALIASES, LABEL_ALIASES, QUERY_ALIASES
from upwell.relevance.inputs.pairs import PAIR, Pairs, stacked
from upwell.relevance.inputs.reading import Reading, line_format, name_of, read_cells, read_pairs, rereadable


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
    if line_format(signals, plain):
        pairs = read_pairs(signals, plain)
        return source, pairs.keys(), pairs.cells
    table = read_cells(signals, plain)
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

"""Decides which columns are signals, and of which kind."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from upwell.errors import UpwellError
from upwell.feedback import note, warn
from upwell.files.columns import listing, match_column
from upwell.relevance.inputs.cells import as_numbers, as_text, is_plain, numeric_share
from upwell.relevance.inputs.columns import DOCUMENT_ALIASES, QUERY_ALIASES
from upwell.relevance.inputs.pairs import Pairs

NUMBER, CATEGORY = "number", "category"

_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:u?u?id|guid))$|[a-z]I[dD]$")
_ROW_NUMBER_NAME = re.compile(r"(?i)^(?:|index|row(?:[ _]?(?:n[or]|number))?|unnamed: \d+|__index_level_\d+__)$")
_MOSTLY_NUMBERS = 0.8
"""Above this share of numbers, the other cells are slips and not categories."""
_FEWEST_ROWS_TO_TELL = 20


def choose_signals(pairs: Pairs, categorical: Collection[str] = ()) -> dict[str, str]:
    """The kind of each column that a model may learn from."""
    queries, kinds = as_text(pairs.ids["query_id"]), {}
    left_out: dict[str, list[str]] = {}
    for column in pairs.cells:
        kind = CATEGORY if column.name in categorical else _kind_or_objection(column, queries)
        if kind in (NUMBER, CATEGORY):
            kinds[column.name] = kind
        else:
            left_out.setdefault(kind, []).append(column.name)
    for objection, names in left_out.items():
        note(f"Left out {listing(names)}: {objection}.")
    if not kinds:
        raise UpwellError(f"{pairs.source} has no signals to learn from; name a table of them with --signals.")
    return kinds


def _kind_or_objection(column: pl.Series, queries: pl.Series) -> str:
    if not is_plain(column):
        return "neither numbers nor categories"
    share = numeric_share(column)
    if share is None:
        return "empty"
    if match_column([column.name], (*QUERY_ALIASES, *DOCUMENT_ALIASES)):
        return "another name for the query or document"
    if _ROW_NUMBER_NAME.match(column.name) or (share == 1 and _counts_rows(column)):
        return "row numbers"
    if share > _MOSTLY_NUMBERS and not _ID_NAME.search(column.name):
        return NUMBER
    text = as_text(column).drop_nulls()
    if 2 * text.n_unique() > len(text):
        return "ids or free text"
    with_queries = pl.DataFrame({"query": queries, "text": as_text(column)})
    if text.n_unique() == queries.n_unique() == with_queries.n_unique():
        return "another name for the query or document"
    return CATEGORY


def _counts_rows(column: pl.Series) -> bool:
    numbers = column.cast(pl.Float64, strict=False)
    if len(numbers) < _FEWEST_ROWS_TO_TELL or numbers.null_count() or numbers.min() not in (0, 1):
        return False
    return bool((numbers.sort().diff().drop_nulls() == 1).all())


def parse_signals(pairs: Pairs, kinds: Mapping[str, str], numbers: type[pl.DataType] = pl.Float32) -> pl.DataFrame:
    """Numbers as floats and categories as String, with null for a missing value."""
    present = set(pairs.cells.columns)
    found = {name: name if name in present else match_column(pairs.cells.columns, [name]) for name in kinds}
    absent = [name for name in kinds if found[name] is None]
    if absent and not (pairs.sparse and all(re.fullmatch(r"f\d+", name) for name in absent)):
        raise UpwellError(f"{pairs.source} is missing signals that the model needs: {listing(absent)}.")
    signals = {}
    for name, kind in kinds.items():
        column = pairs.cells[given] if (given := found[name]) is not None else pl.zeros(len(pairs), eager=True)
        signals[name] = as_text(column) if kind == CATEGORY else as_numbers(column, pairs.source).cast(numbers)
    if empty := [name for name, column in signals.items() if len(column) and not column.count()]:
        warn(f"{pairs.source} has no values for {listing(empty)}.")
    return pl.DataFrame(signals)

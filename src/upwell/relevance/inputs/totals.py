"""Finds a row of totals below judgements, in formats whose reader keeps every row."""

import re
from math import isclose

import polars as pl

from upwell.feedback import note
from upwell.files.asides import TOTAL
from upwell.relevance.inputs.cells import as_text
from upwell.relevance.inputs.pairs import Pairs


def without_total(pairs: Pairs) -> Pairs:
    if len(pairs) < 2 or not _ends_in_total(pairs):
        return pairs
    note(f"Set aside the last row of {pairs.source}, which holds totals.")
    return pairs.where(pl.int_range(len(pairs), eager=True) < len(pairs) - 1)


def _ends_in_total(pairs: Pairs) -> bool:
    """People do search for `total`, so the row must also be one that no judgement could be."""
    query, document = (as_text(column.tail(1))[0] for column in pairs.ids)
    if not re.fullmatch(rf"{TOTAL}\s*:?", query or "", re.IGNORECASE):
        return False
    if (as_text(pairs.ids["query_id"]) == query).sum() > 1:
        return False
    if pairs.labels is None:
        return document is None
    grade, others = pairs.labels[-1], pairs.labels.head(-1).drop_nulls().to_numpy()
    if grade is None:
        return False
    # Among a few rows, a real grade can equal the sum of the others, but it is not far above them all.
    return document is None or (isclose(grade, others.sum()) and grade > 2 * max(others.max(initial=0), 2))

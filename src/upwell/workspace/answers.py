"""Keeps recent results, so that asking again of an unchanged workspace costs nothing."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from upwell.files.output import replacing
from upwell.workspace.derived import digest_of
from upwell.workspace.manifest import Manifest
from upwell.workspace.store import DERIVED, Store

_MOST_ANSWERS = 32


def remembered(
    store: Store, manifest: Manifest, question: object, answer: Callable[[], pl.DataFrame]
) -> pl.DataFrame:
    """The answer kept for this question, or else a fresh one. Failing to keep it is no reason to fail."""
    if not store.durable:
        return answer()
    facts = sorted(manifest.files), manifest.warm_up, question, _code_stamp()
    path = store.root / DERIVED / f"answer_{digest_of(*facts)}.parquet"
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(path, glob=False)
    table = answer()
    with suppress(OSError, pl.exceptions.PolarsError):
        with replacing(path) as draft:
            table.write_parquet(draft)
        for old in sorted(path.parent.glob("answer_*"), key=lambda kept: -kept.stat().st_mtime)[
            _MOST_ANSWERS:
        ]:
            old.unlink()
    return table


@cache
def _code_stamp() -> int:
    """Any change to Upwell itself may change an answer."""
    return sum(path.stat().st_mtime_ns for path in Path(__file__).parents[1].rglob("*.py"))

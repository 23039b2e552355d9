"""Keeps recent results, so that asking again of an unchanged workspace costs nothing."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from upwell.feedback import warn
from upwell.files.output import replacing
from upwell.workspace.checksums import checksum
from upwell.workspace.derived import digest_of
from upwell.workspace.manifest import Manifest
from upwell.workspace.store import DERIVED, Store

_MOST_ANSWERS = 32


def remembered(store: Store, manifest: Manifest, question: object, answer: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """The answer kept for this question, or else a fresh one. Failing to keep it is no reason to fail."""
    if not store.durable:
        return answer()
    facts = sorted(manifest.files), manifest.warm_up, question, _code_stamp()
    folder, name = store.root / DERIVED, f"answer_{digest_of(*facts)}"
    for path in folder.glob(f"{name}_*.parquet"):
        with suppress(FileNotFoundError):
            if path.stem == f"{name}_{checksum(content := path.read_bytes())}":
                return pl.read_parquet(content)
            warn(f"{path} is damaged, so its answer is worked out again.")
    table = answer()
    with suppress(OSError):
        table.write_parquet(written := io.BytesIO())
        with replacing(folder / f"{name}_{checksum(written.getbuffer())}.parquet") as draft:
            draft.write_bytes(written.getbuffer())
        for old in sorted(folder.glob("answer_*"), key=lambda kept: -kept.stat().st_mtime)[_MOST_ANSWERS:]:
            old.unlink()
    return table


@cache
def _code_stamp() -> int:
    """Any change to Upwell itself may change an answer."""
    return sum(path.stat().st_mtime_ns for path in Path(__file__).parents[1].rglob("*.py"))

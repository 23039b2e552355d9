"""Takes stored rows out of a workspace, and keeps count of them."""

import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from upwell.arrays import to_arrow
from upwell.feedback import progress
from upwell.parallel import in_order
from upwell.workspace.manifest import Intake, Manifest, Part
from upwell.workspace.parts import read_part, write_part
from upwell.workspace.store import DERIVED, RETIRED, Store

Verdict = pl.Expr | bool
"""Which of a part's rows go: those that match, or all or none of them."""


def without_rows(store: Store, manifest: Manifest, reason: str, verdict: Callable[[Part], Verdict]) -> Manifest:
    """Parts that lose some rows are written anew. The old files go once the returned manifest is committed."""

    def remains(part: Part) -> list[Part]:
        if isinstance(doomed := verdict(part), bool):
            return [] if doomed else [part]
        rows = read_part(store, part)
        named = [name for name in doomed.meta.root_names() if name in rows.column_names]
        kept = ~pl.DataFrame(rows.select(set(named))).select(doomed.fill_null(False)).to_series().to_numpy()
        if kept.all() or not kept.any():
            return [part] * bool(kept.any())
        return [replace(write_part(store, [rows.filter(to_arrow(kept))], part.stray), shift=part.shift)]

    parts, left = [part for source in manifest.sources for part in source.parts], {}
    with progress("Rewriting searches", len(parts)) as advance:
        for part, rest in zip(parts, in_order(remains, parts), strict=True):
            left[part.file] = rest
            advance(1)

    def thinned(intake: Intake) -> Intake:
        rest = replace(intake, parts=[new for part in intake.parts for new in left[part.file]])
        return replace(rest, set_aside=dict(Counter(intake.set_aside) + Counter({reason: intake.rows - rest.rows})))

    sources = [replace(source, body=thinned(source.body), tail=thinned(source.tail)) for source in manifest.sources]
    return replace(manifest, sources=sources)


def drop_copies(store: Store) -> None:
    """Remove all that was derived from the searches, and the files that linger for readers."""
    for name in (DERIVED, RETIRED):
        shutil.rmtree(store.root / name, ignore_errors=True)

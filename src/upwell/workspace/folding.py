"""Keeps a workspace small while a log is added to it every few seconds."""

from collections import Counter
from dataclasses import replace

from upwell.workspace.manifest import Intake, Part, StoredSource
from upwell.workspace.parts import merge_parts
from upwell.workspace.rejects import merge_rejects
from upwell.workspace.store import Store

_AMPLE_ROWS = 200_000


def fold(store: Store, newer_than: int) -> None:
    """Make each source with a higher id one with the source that it extends."""
    with store.writing():
        manifest = store.manifest()
        sources = {source.id: source for source in manifest.sources}
        extensions = Counter(source.extends for source in manifest.sources)
        # Which rows give way to which is recorded by source, so those sources stay apart.
        apart = {id for source in manifest.sources if source.replaces for id in (source.id, *source.replaces)}
        for later in reversed(manifest.sources):
            earlier = later.extends if apart.isdisjoint((later.id, later.extends)) else None
            if later.id > newer_than and earlier and (extensions[earlier], extensions[later.id]) == (1, 0):
                sources[earlier] = _joined(store, sources[earlier], sources.pop(later.id))
                extensions[earlier] = 0
        if len(sources) < len(manifest.sources):
            store.commit(replace(manifest, sources=list(sources.values())), linger=True)


def _joined(store: Store, earlier: StoredSource, later: StoredSource) -> StoredSource:
    first, second = earlier.body, later.body
    body = Intake(
        _with_small_parts_merged(store, first.parts + second.parts),
        merge_rejects(store, [intake.rejects for intake in (first, second) if intake.rejects]),
        first.rejected_rows + second.rejected_rows,
        dict(Counter(first.set_aside) + Counter(second.set_aside)),
    )
    origins = sorted({*earlier.origins, *later.origins})
    cursor = later.cursor and (earlier.cursor or {}) | later.cursor
    return replace(
        later, id=earlier.id, name=earlier.name, extends=earlier.extends, body=body, origins=origins, cursor=cursor
    )


def _with_small_parts_merged(store: Store, parts: list[Part]) -> list[Part]:
    """A part is rewritten only along with as many newer rows, so each row is rewritten just a few times.

    Parts that hold an earlier day stay as they are, or that day's state would have to be rebuilt.
    """
    last_day, rows, start = (max((part.days[-1].day for part in parts if not part.stray), default=0), 0, len(parts))
    for part in reversed(parts):
        if part.stray or part.shift or part.days[0].day < last_day or (rows and part.rows > min(2 * rows, _AMPLE_ROWS)):
            break
        rows, start = rows + part.rows, start - 1
    return parts if len(parts) - start < 2 else [*parts[:start], merge_parts(store, parts[start:])]

"""Recognises a source that was ingested before, or that has grown since."""

import copy
from collections.abc import Sequence
from typing import Self

import xxhash

from upwell.files.sources import Table
from upwell.workspace.manifest import Content, StoredSource

_HEAD_BYTES = 1024


class Digest:
    """XXH3-128 of content that passes by in chunks."""

    def __init__(self) -> None:
        self.length = 0
        self._head = b""
        self._state = xxhash.xxh3_128()

    def update(self, chunk: bytes) -> None:
        self._head += chunk[: _HEAD_BYTES - len(self._head)]
        self._state.update(chunk)
        self.length += len(chunk)

    def __deepcopy__(self, _: object) -> Self:
        twin = copy.copy(self)
        twin._state = self._state.copy()
        return twin

    def content(self, unfinished: int = 0) -> Content:
        head_digest = xxhash.xxh3_128_hexdigest(self._head)
        return Content(self.length, self._state.hexdigest(), len(self._head), head_digest, self.length - unfinished)


def with_same_start(table: Table, sources: Sequence[StoredSource]) -> list[StoredSource]:
    """The sources that the table may equal, extend or be the start of, from its first bytes alone."""
    head = next(table.content(), b"")[:_HEAD_BYTES] if sources else b""
    return [source for source in sources if source.content.head_length > len(head) or has_head(head, source.content)]


def has_head(start: bytes, content: Content) -> bool:
    return xxhash.xxh3_128_hexdigest(start[: content.head_length]) == content.head_digest


def longest_prefix(table: Table, candidates: Sequence[StoredSource]) -> tuple[StoredSource | None, bool]:
    """The longest source whose content the table starts with, and whether the table holds any more."""
    waiting = sorted(candidates, key=lambda source: (source.content.length, source.id), reverse=True)
    digest, found = Digest(), None
    for chunk in table.content() if waiting else ():
        while waiting and (missing := waiting[-1].content.length - digest.length) <= len(chunk):
            digest.update(chunk[:missing])
            chunk, source = chunk[missing:], waiting.pop()
            if digest.content().digest == source.content.digest:
                found = source
        digest.update(chunk)
        if not waiting and (found is None or digest.length > found.content.length):
            break
    return found, found is None or digest.length > found.content.length

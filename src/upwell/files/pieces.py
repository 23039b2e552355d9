"""A table whose rows come in pieces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from upwell.files.blocks import Rows


@dataclass(frozen=True)
class Piece:
    """Some rows, not yet parsed. Parsing is the slow part, and pieces can do it side by side."""

    read: Callable[[], Rows]
    size: int
    """Bytes of content."""
    progress: float
    """How much of its source has been read with this piece, from 0 to 1."""
    complete: bool = True


class Table(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> Sequence[str]: ...

    def content(self) -> Iterator[bytes]:
        """Bytes that identify the table, whatever its name or compression."""

    def pieces(self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len) -> Iterator[Piece]:
        """The rows from content offset `skip` on. All of the content passes through `see`."""

    def without_header(self) -> "Table":
        """The same table, with what looked like a header taken as its first row."""

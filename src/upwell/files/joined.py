"""Several files with the same columns, read as one table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.files.blocks import NOT_DATA, Rows
from upwell.files.columns import QUERY_NAMES, listing, match_column
from upwell.files.opening import File
from upwell.files.pieces import Piece, Table


@dataclass(frozen=True)
class Joined:
    tables: Sequence[Table]

    @property
    def name(self) -> str:
        return f"{self.tables[0].name} and {len(self.tables) - 1:,} more"

    @property
    def columns(self) -> Sequence[str]:
        return self.tables[0].columns

    def content(self) -> Iterator[bytes]:
        for table in self.tables:
            yield from table.content()

    def pieces(self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len) -> Iterator[Piece]:
        assert not skip, "Files that may have grown are read one by one."
        for done, table in enumerate(self.tables):
            for piece in table.pieces([_own_name(table, name, self) for name in columns], 0, see):
                read = partial(_renamed, piece.read, columns, table.name)
                yield replace(piece, read=read, progress=(done + piece.progress) / len(self.tables))

    def without_header(self) -> Table:
        bare = [table.without_header() for table in self.tables]
        return Joined(bare)


def join_tables(files: Sequence[File], open_one: Callable[[File], Table]) -> Table:
    """Where some files have a query column, the others are not read: exports come with notes and summaries."""
    if len(files) == 1:
        return open_one(files[0])
    tables = [open_one(file) for file in files]
    wanted = [table for table in tables if match_column(table.columns, QUERY_NAMES)] or tables
    if others := [table.name for table in tables if not any(table is other for other in wanted)]:
        note(f"Left out {', '.join(others[:5])}{' and more' * (len(others) > 5)}: no query column.")
    return Joined(wanted) if len(wanted) > 1 else wanted[0]


def _own_name(table: Table, name: str, joined: Joined) -> str:
    found = name if name in table.columns else match_column(table.columns, [name])
    if found is None and len(table.columns) == len(joined.columns) == 1:
        return table.columns[0]
    if found is None and name == match_column(joined.columns, QUERY_NAMES):
        found = match_column(table.columns, QUERY_NAMES)
    if found is None:
        raise UpwellError(
            f"{table.name} has no column {name!r}, which {joined.tables[0].name} has; it has {listing(table.columns)}."
        )
    return found


def _renamed(read: Callable[[], Rows], columns: Sequence[str], source: str) -> Rows:
    rows = read()
    left_out = [(line, why if why == NOT_DATA else f"{why} (in {source})") for line, why in rows.left_out]
    return Rows(rows.table.rename_columns(list(columns)), rows.positions, left_out)

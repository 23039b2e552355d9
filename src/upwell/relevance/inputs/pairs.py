"""Query and document pairs with whatever else their file says about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.feedback import counted
from upwell.files.columns import listing
from upwell.relevance.inputs.cells import as_text

PAIR = ["query_id", "doc_id"]


@dataclass(frozen=True)
class Pairs:
    """Rows in the order of their source."""

    source: str
    ids: pl.DataFrame
    """`query_id` and `doc_id`, as they were given."""
    cells: pl.DataFrame
    """The other columns, not yet parsed."""
    labels: pl.Series | None = None
    sparse: bool = False
    """Whether the format leaves out zeros, so that an absent signal is zero throughout."""
    names: Mapping[str, str] = field(default_factory=lambda: dict(zip(PAIR, PAIR, strict=True)))
    """What the source calls its ids. Those that were made up for it are absent."""

    def __len__(self) -> int:
        return len(self.ids)

    def keys(self) -> pl.DataFrame:
        """The ids as text that matches across files."""
        return pl.DataFrame([as_text(column) for column in self.ids])

    def query_numbers(self) -> Array:
        return (as_text(self.ids["query_id"]).rank("dense").cast(pl.Int64) - 1).to_numpy()

    def where(self, kept: pl.Series) -> "Pairs":
        return replace(
            self,
            ids=self.ids.filter(kept),
            cells=self.cells.filter(kept) if self.cells.width else self.cells,
            labels=None if self.labels is None else self.labels.filter(kept),
        )

    def with_both_ids(self) -> "Pairs":
        return self.where(self.keys().select(pl.all_horizontal(pl.all().is_not_null())).to_series())

    def repetition(self) -> str | None:
        """A message that names a pair which stands more than once, if there is one."""
        keys = self.keys()
        repeats = keys.filter(~pl.struct(PAIR).is_first_distinct())
        if repeats.is_empty():
            return None
        query, document = repeats.row(0)
        return (
            f"{self.source} has a duplicate pair: query {query!r} lists document {document!r} more than once "
            f"({counted(len(repeats), 'repeated row')} in all). Keep one row for each pair."
        )

    def without_repeats(self) -> "Pairs":
        if message := self.repetition():
            raise UpwellError(message)
        return self


def row_numbers(count: int) -> pl.Series:
    """Stand-ins for document ids, where a file has none."""
    return pl.int_range(1, count + 1, eager=True).cast(pl.String)


def stacked(parts: Sequence[Pairs]) -> Pairs:
    """Several labelled files as one."""
    if len(parts) == 1:
        return parts[0]
    names = list(dict.fromkeys(name for part in parts for name in part.cells.columns))
    frames = []
    for part in parts:
        absent = [name for name in names if name not in part.cells.columns]
        if absent and not part.sparse:
            raise UpwellError(f"{part.source} lacks {listing(absent)}, which another file has; add or --ignore.")
        frames.append(part.cells.with_columns(pl.lit(0, pl.Float32).alias(name) for name in absent).select(names))
    return Pairs(
        ", ".join(part.source for part in parts),
        pl.concat(part.keys() for part in parts),
        pl.concat(frames, how="vertical_relaxed"),
        pl.concat(part.labels for part in parts if part.labels is not None),
    )

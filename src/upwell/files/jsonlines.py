"""JSON Lines: one object a line. Nested fields are columns named by their dotted path."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from upwell.arrays import strings_from_buffers, to_mask
from upwell.files.blocks import Block, Rows, newline_of

_SAMPLED_LINES = 2000


@dataclass(frozen=True)
class JsonLines:
    pointers: Mapping[str, str]
    """The JSON Pointer of each column."""
    newline: bytes
    start: int = 0

    @classmethod
    def detect(cls, sample: bytes) -> "JsonLines":
        pointers: dict[str, str] = {}
        for line in sample.splitlines()[:_SAMPLED_LINES]:
            try:
                paths = list(_leaf_paths(json.loads(line)))
            except (ValueError, RecursionError):
                continue
            for path in filter(None, paths):
                steps = (step.replace("~", "~0").replace("/", "~1") for step in path)
                pointers.setdefault(".".join(path), "/" + "/".join(steps))
        return cls(pointers, newline_of(sample))

    @property
    def names(self) -> Sequence[str]:
        return list(self.pointers)

    def records_end(self, data: bytes) -> int:
        return data.rfind(self.newline) + 1

    def parse(self, block: Block, columns: Sequence[str]) -> Rows:
        import duckdb

        data = np.frombuffer(block.data.decode(errors="replace").encode(), np.uint8)
        ends = np.union1d(np.flatnonzero(data == self.newline[0]) + 1, [0, len(data)])
        lines = pa.table({"line": strings_from_buffers(data, ends)})
        pointers = ", ".join("'" + self.pointers[name].replace("'", "''") + "'" for name in columns)
        cells = ", ".join(f"cells[{index + 1}]" for index in range(len(columns)))
        with duckdb.connect(config={"threads": 1}) as db:
            query = f"""
                select cells is not null, blank, {cells} from (
                    select case when regexp_matches(line, '^\\s*[{{]') and json_valid(line)
                                then json_extract_string(line, [{pointers}]) end as cells,
                           regexp_matches(line, '^\\s*$') as blank
                    from lines)"""
            parsed = pa.table(db.from_arrow(lines).query("lines", query))
        valid, blank = to_mask(parsed.column(0)), to_mask(parsed.column(1))
        table = pa.table(parsed.columns[2:], list(columns)).filter(parsed.column(0))
        broken = block.first_line + np.flatnonzero(~valid & ~blank)
        left_out = [(int(line), "not a JSON object") for line in broken]
        return Rows(table, lambda: block.first_line + np.flatnonzero(valid), left_out)


def _leaf_paths(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaf_paths(member, (*path, name))
    else:
        yield path

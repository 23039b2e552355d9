"""Text with one record a line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from upwell.arrays import strings_from_buffers
from upwell.files.blocks import Block, Rows

LINE = "line"


@dataclass(frozen=True)
class Lines:
    """A layout of one column, which holds each line with its line end."""

    newline: bytes
    names: Sequence[str] = (LINE,)
    start: int = 0

    def records_end(self, data: bytes) -> int:
        return data.rfind(self.newline) + 1

    def parse(self, block: Block, columns: Sequence[str]) -> Rows:
        lines = split_lines(block.data, self.newline)
        return Rows(pa.table({LINE: lines}), lambda: block.first_line + np.arange(len(lines)))


def split_lines(text: bytes, newline: bytes) -> pa.Array:
    data = np.frombuffer(text if text.isascii() else text.decode(errors="replace").encode(), np.uint8)
    ends = np.flatnonzero(data[:-1] == newline[0]) + 1
    return strings_from_buffers(data, np.concatenate([[0], ends, [len(data)]]))

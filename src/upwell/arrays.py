"""Views between Arrow columns and the NumPy arrays that kernels see, without copies."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column in one piece."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_numpy(column: pa.Array | pa.ChunkedArray, dtype: Any) -> Array:
    """The values of a fixed-width column, read-only. Where it is null they are arbitrary."""
    array = whole(column)
    values = np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[array.offset :]
    return read_only(values)


def to_arrow(values: Array) -> pa.Array:
    """`pyarrow.array` would import pandas, which takes longer than a small log does."""
    if values.dtype == np.bool_:
        bits = pa.py_buffer(np.packbits(values, bitorder="little"))
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, bits])
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_mask(column: pa.Array | pa.ChunkedArray) -> Array:
    """A Boolean column without nulls, one byte a row."""
    return to_numpy(column.cast(pa.uint8()), np.bool_)


def string_buffers(column: pa.Array | pa.ChunkedArray) -> tuple[Array, Array]:
    """UTF-8 bytes and offsets: string `i` is `data[offsets[i]:offsets[i + 1]]`. A null reads as empty."""
    array = whole(column.cast(pa.large_string()))
    if array.null_count:
        array = array.fill_null("")
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets or bytes(8), np.int64)[array.offset : array.offset + len(array) + 1]
    return read_only(np.frombuffer(data or b"", np.uint8)), read_only(starts)


def strings_from_buffers(data: Array, offsets: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def read_only(values: Array) -> Array:
    """Numba compiles a kernel once for writable arrays and again for read-only ones; this keeps it to one."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def is_sorted(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def run_starts(values: Array) -> Array:
    """Where each run of equal values starts, and then the length of the array."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True] * (len(values) > 0)]))

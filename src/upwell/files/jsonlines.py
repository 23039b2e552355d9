"""JSON Lines: one object a line. Nested fields are columns named by their dotted path."""

import io
import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from upwell.arrays import Array, string_buffers, to_arrow, to_mask
from upwell.errors import UpwellError
from upwell.files.blocks import NOT_DATA, Block, Rows, newline_of
from upwell.files.lines import split_lines
from upwell.files.opening import File, opened, utf8_chunks

MOST_DEPTH = 200
MOST_DOCUMENT_BYTES = 256 << 20

_SAMPLED_LINES = 2000
_MOST_COLUMNS = 10_000
_WRAPPER = "_source"
_BULK_ACTION = r'^\s*\{\s*"(?:index|create|delete)"\s*:\s*\{\s*(?:"_[^{}]*)?\}\s*\}\s*$'
_COMMENT = r"^\s*(?:#|//|```)"
_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_RESPONSE = re.compile(rb'\{\s*"(?:took|_scroll_id|pit_id|hits)"[^\[]*"hits"\s*:\s*\[')


@dataclass(frozen=True)
class JsonLines:
    pointers: Mapping[str, str]
    """The JSON Pointer of each column seen in the first lines. Any other dotted path can be read too."""
    newline: bytes
    root: str = ""
    """Where the record is within a line: exports of an index wrap each in `_source`."""
    start: int = 0

    @classmethod
    def detect(cls, sample: bytes) -> "JsonLines":
        records = list(_records(sample))
        wrapped = any(isinstance(record.get(_WRAPPER), dict) for record in records)
        paths = dict.fromkeys(
            path for record in records for path in _leaf_paths(record.get(_WRAPPER) if wrapped else record)
        )
        pointers = {".".join(path): _pointer(path) for path in list(filter(None, paths))[:_MOST_COLUMNS]}
        return cls(pointers, newline_of(sample), f"/{_WRAPPER}" * wrapped)

    @property
    def names(self) -> Sequence[str]:
        return list(self.pointers)

    def with_column(self, name: str) -> "JsonLines":
        return replace(self, pointers={name: _pointer(name.split(".")), **self.pointers})

    def records_end(self, data: bytes) -> int:
        return data.rfind(self.newline) + 1

    def parse(self, block: Block, columns: Sequence[str]) -> Rows:
        lines = split_lines(block.data, self.newline)
        pointers = [self.root + (self.pointers.get(name) or _pointer(name.split("."))) for name in columns]
        texts = pl.Series(lines)
        actions = texts.str.contains(_BULK_ACTION).to_numpy()
        deep = _too_deep(lines, texts)
        objects = texts.str.contains(r"^\s*\{").to_numpy() & ~actions & ~deep
        parsed = _extract(lines if objects.all() else lines.filter(to_arrow(objects)), pointers)
        valid = objects.copy()
        valid[objects] = to_mask(parsed.column(0))
        table = pa.table(parsed.columns[1:], list(columns))
        others = np.flatnonzero(~valid & ~actions)
        others = others[texts.gather(others).str.contains(r"\S").to_numpy()]
        reasons = np.where(deep[others], f"nested over {MOST_DEPTH} deep", "not a JSON object")
        reasons[texts.gather(others).str.contains(_COMMENT).to_numpy()] = NOT_DATA
        left_out = list(zip((block.first_line + others).tolist(), reasons.tolist(), strict=True))
        return Rows(
            table if valid.sum() == len(table) else table.filter(parsed.column(0)),
            lambda: block.first_line + np.flatnonzero(valid),
            left_out,
        )


def is_json_lines(sample: bytes) -> bool:
    """Whether most lines are objects. A comment or a program's greeting may come first."""
    lines = [line for line in sample[: 1 << 16].splitlines() if line.strip()]
    return 2 * sum(line.lstrip().startswith(b'{"') for line in lines) > len(lines)


def is_json_document(sample: bytes) -> bool:
    """Whether the text is an array, an engine's response or indented objects, and not a record a line."""
    if _ARRAY.match(sample):
        return True
    first_line = sample.lstrip().partition(b"\n")[0].strip()
    return first_line == b"{" or bool(_RESPONSE.match(first_line))


def as_json_lines(file: File, encoding: str | None) -> File:
    """The records of a JSON document, one a line, in UTF-8. They are held in memory."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="upwell-") as folder, opened(file) as stream:
        with (path := Path(folder, "document.json")).open("wb") as copy:
            for chunk in utf8_chunks(stream, encoding):
                if copy.write(chunk) and copy.tell() > MOST_DOCUMENT_BYTES:
                    raise UpwellError(
                        f"{file} is one JSON document of over {MOST_DOCUMENT_BYTES >> 20} MB; "
                        "write it as JSON Lines, one object a line."
                    )
        options = f"format = 'unstructured', maximum_object_size = {path.stat().st_size + 1024}"
        try:
            lines = unpack(f"select json from read_json_objects({_literal(str(path))}, {options})")
        except duckdb.Error as error:
            raise UpwellError(f"{file} is cut short or is not valid JSON; get a whole copy.") from error
    return replace(file, size=len(lines), open=partial(io.BytesIO, lines), path=None)


def unpack(documents: str, **tables: pa.Table) -> bytes:
    """JSON Lines from the `json` column of an SQL query: an array's members, or a response's hits."""
    records = """
        case when json_type(json) = 'ARRAY' then json_extract(json, '$[*]')
             when json_exists(json, '$.hits.hits') then json_extract(json, '$.hits.hits[*]')
             else [json(json)] end"""
    lines = _sql(f"select unnest({records})::varchar || chr(10) from ({documents})", tables).column(0)
    data, offsets = string_buffers(lines)
    return data[offsets[0] : offsets[-1]].tobytes()


def typed_json(texts: pa.Array | pa.ChunkedArray, structure: object) -> pa.ChunkedArray:
    """JSON texts in the shape of DuckDB's `json_transform`, with null wherever they do not fit it."""
    query = f"select try(json_transform(text, {_literal(json.dumps(structure))})) from texts"
    return _sql(query, {"texts": pa.table({"text": texts})}).column(0)


def _extract(lines: pa.Array, pointers: Sequence[str]) -> pa.Table:
    """Whether each line is valid, and then the text at each pointer."""
    wanted = ", ".join(map(_literal, pointers))
    cells = ", ".join(f"cells[{index + 1}]" for index in range(len(pointers)))
    extracted = f"select try(json_extract_string(line, [{wanted}])) as cells from lines"
    return _sql(f"select cells is not null, {cells} from ({extracted})", {"lines": pa.table({"line": lines})})


def _sql(query: str, tables: Mapping[str, pa.Table]) -> pa.Table:
    with _database().cursor() as cursor:
        for name, table in tables.items():
            cursor.register(name, table.__arrow_c_stream__())
        # `pyarrow.table` would import pandas, which takes longer than a small log does.
        return pa.RecordBatchReader.from_stream(cursor.sql(query)).read_all()


@cache
def _database() -> Any:
    """Connecting takes as long as parsing a block does, so all threads share one connection."""
    import duckdb

    return duckdb.connect(config={"threads": 1})


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _pointer(path: Sequence[str]) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)


def _too_deep(lines: pa.Array, texts: pl.Series) -> Array:
    deep = np.zeros(len(lines), bool)
    long = np.flatnonzero(np.diff(string_buffers(lines)[1]) > 10 * MOST_DEPTH)
    if len(long):
        brackets = texts.gather(long).str.replace_all(r'"(?:[^"\\]|\\.)*"|[^"\[\]{}]+', "")
        data, offsets = string_buffers(brackets.to_arrow())
        steps = np.isin(data, list(b"[{")).astype(np.int32) - np.isin(data, list(b"]}"))
        depths = np.concatenate([[0], np.cumsum(steps)])
        deep[long] = np.maximum.reduceat(depths, offsets[:-1]) - depths[offsets[:-1]] > MOST_DEPTH
    return deep


def _records(sample: bytes) -> Iterator[dict[str, Any]]:
    for line in sample.splitlines()[:_SAMPLED_LINES]:
        text = line.decode(errors="replace")
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict) and not re.match(_BULK_ACTION, text):
            yield record


def _leaf_paths(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and len(path) < MOST_DEPTH:
        for name, member in value.items():
            if name.isprintable():
                yield from _leaf_paths(member, (*path, name))
    else:
        yield path

"""Finds out which format a log is in, by what it holds."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import pyarrow as pa

from upwell.errors import UpwellError, choose
from upwell.feedback import counted, warn
from upwell.files import sources
from upwell.files.blocks import newline_of
from upwell.files.columns import QUERY_NAMES
from upwell.files.finding import files_of
from upwell.files.jsonlines import JsonLines, as_json_lines, is_json_document, is_json_lines
from upwell.files.lines import Lines
from upwell.files.sources import File, Source, Table, TextTable, expand, format_of, open_table, text_sample
from upwell.files.typed import TypedTable
from upwell.logs.formats import access, ga4, google_ads, search_console, solr, ubi
from upwell.logs.formats import table as plain
from upwell.logs.formats.reading import NotALogError, Reading, is_json
from upwell.logs.options import LogOptions
from upwell.logs.tabular import HEADER_NAMES

T = TypeVar("T")


class Format(NamedTuple):
    title: str
    read: Callable[[Table, LogOptions], Reading]
    fits: Callable[[Table], bool] | None = None
    restated: bool = False
    """Its maker revises past days, so a newer export replaces an older one."""
    prefiltered: bool = False
    """Its maker withholds rare queries."""


FORMATS = {
    "ubi": Format("UBI queries and events", ubi.read, ubi.fits),
    "ga4": Format("a GA4 export", ga4.read, ga4.fits, restated=True),
    "search-console": Format("a Search Console export", search_console.read, search_console.fits, True, True),
    "google-ads": Format("a Google Ads search-terms report", google_ads.read, google_ads.fits, True, True),
    "access": Format("an access log", access.read),
    "solr": Format("a Solr request log", solr.read),
    "table": Format("a table", plain.read),
}
_ALIASES = {"nginx": "access", "apache": "access", "combined": "access", "gsc": "search-console", "ads": "google-ads"}
_CONTAINERS = {"json": "jsonl", "ndjson": "jsonl", "xlsx": "excel"}
_ENGINES = ("opensearch", "elasticsearch")
_HEADER = re.compile(rb'\s*(?:"?[A-Za-z@][\w .@-]*"?[,;\t|])+"?[A-Za-z@][\w .@-]*"?[\r\n]')
_FILE_ENDINGS = (
    ".csv", ".tsv", ".txt", ".log", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz", ".zst", ".zip",
    ".bz2", ".xz",
)  # fmt: skip


class NothingYetError(NotALogError):
    """An index with no documents is no mistake beside others that have some."""


def read_logs(given: Sequence[Source], options: LogOptions) -> list[tuple[Source, Reading]]:
    return open_each(given, options, read_log)


def open_each(
    given: Sequence[Source], options: LogOptions, open_one: Callable[[Source, LogOptions], T]
) -> list[tuple[Source, T]]:
    """Every log that the sources name or hold. Other files in a folder or archive are left out."""
    logs, others = [], []
    for source in listed(given, options):
        try:
            logs.append((source, open_one(source, options)))
        except NotALogError as error:
            if not (isinstance(error, NothingYetError) or (isinstance(source, File) and source.found)):
                raise
            others.append((str(source), error))
    if not logs:
        raise others[0][1]
    if others:
        names = ", ".join(name for name, _ in others[:5]) + " and more" * (len(others) > 5)
        warn(f"Left out {counted(len(others), 'source')} with no queries: {names}.")
    return logs


def listed(given: Sequence[Source], options: LogOptions) -> list[Source]:
    """Files, frames, and the addresses of live indexes."""
    found: list[Source] = []
    for source in expand(given):
        if isinstance(source, str) and _names_file(source, (options.format or "").lower()):
            found += files_of(source)
        else:
            found.append(source)
    if not found:
        raise UpwellError("Name at least one file or frame to read.")
    return found


def read_log(source: Source, options: LogOptions) -> Reading:
    table, name = open_log(source, options)
    if name is None and options.query_column and options.query_param:
        name = "access"
    if name is None and access.has_urls(table) and not options.query_column:
        try:
            return _read_table_or_urls(table, options)
        except NotALogError:
            pass
    return FORMATS[name or "table"].read(table, options)


def open_log(source: Source, options: LogOptions) -> tuple[Table, str | None]:
    """The source's table, and its format if it is a particular one."""
    name, container = _asked(options)
    if isinstance(source, str):
        table = _open_index(source)
    elif isinstance(source, File):
        table, name = _open_file(source, name, container, options)
    else:
        table = open_table(source)
    table = _with_named_fields(_flattened(table) if isinstance(table, TypedTable) else table, options)
    if name is None:
        name = next((name for name, known in FORMATS.items() if known.fits and known.fits(table)), None)
    return table, name


def _open_index(url: str) -> Table:
    from upwell.engines.index import EmptyIndexError, open_index

    try:
        return open_index(url)
    except EmptyIndexError as error:
        raise NothingYetError(str(error)) from None


def _asked(options: LogOptions) -> tuple[str | None, str | None]:
    """--format names either a format of log or a format of file."""
    asked = (options.format or "").lower()
    asked = _ALIASES.get(asked) or _CONTAINERS.get(asked) or asked
    if asked in ("", *_ENGINES):
        return "access" if options.log_format else None, None
    choose(dict.fromkeys([*sources.FORMATS, *FORMATS, *_ENGINES]), asked, "format")
    return (asked, None) if asked in FORMATS else (None, asked)


def _names_file(address: str, asked: str) -> bool:
    ends_like_file = address.partition("?")[0].lower().endswith(_FILE_ENDINGS)
    return asked not in _ENGINES and (ends_like_file or asked in sources.FORMATS)


def _open_file(file: File, name: str | None, container: str | None, options: LogOptions) -> tuple[Table, str | None]:
    try:
        found = container or format_of(file, options.encoding)
    except UpwellError as error:
        if str(error).startswith("Cannot read") or "cut short" in str(error):
            raise
        raise NotALogError(str(error)) from None
    if found in ("csv", "jsonl"):
        sample = text_sample(file, options.encoding)
        if is_json_document(sample):
            return open_table(as_json_lines(file, options.encoding), (), "jsonl", "utf-8"), name
        if found == "csv" and container is None:
            if is_json_lines(sample):
                found = "jsonl"
            elif lined := _server_log(sample, name, options):
                return TextTable(file, Lines(newline_of(sample)), options.encoding), lined
    named = [name for name in (options.query_column, options.time_column) if name and not name.isdecimal()]
    expected = [*HEADER_NAMES, *google_ads.HEADER_NAMES, *search_console.HEADER_NAMES, *named]
    return open_table(file, expected, found, options.encoding), name


def _server_log(sample: bytes, asked: str | None, options: LogOptions) -> str | None:
    """A table may quote a server's lines in its cells, and so may a stranger's query, but it has a header."""
    if options.log_format or asked == "solr":
        return asked
    if asked not in (None, "access") or _HEADER.match(sample):
        return None
    return "access" if access.fits(sample) else "solr" if asked is None and solr.fits(sample) else None


def _read_table_or_urls(table: Table, options: LogOptions) -> Reading:
    """Without a column of queries, they may be in the URLs."""
    field = plain.find_field(table.columns, QUERY_NAMES)
    # In a server's log, a field of such a name holds all of a URL's parameters.
    if field and not options.query_param and not access.holds_parameters(table, field):
        return plain.read(table, options)
    try:
        reading = access.read(table, options)
    except UpwellError as error:
        raise error if options.query_param or options.user_cookie else NotALogError(str(error)) from None
    if not reading.found and not {"status", "request"} & set(table.columns):
        raise NotALogError(table.name)
    return reading


def _flattened(table: TypedTable) -> TypedTable:
    """Nested columns by dotted path, as in JSON."""

    def flat(batch: pa.RecordBatch) -> pa.Table:
        columns = pa.Table.from_batches([batch])
        while any(pa.types.is_struct(kind) for kind in columns.schema.types):
            columns = columns.flatten()
        return columns

    def batches(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        tops = [top for top in table.columns if any(f"{name}.".startswith(f"{top}.") for name in columns)]
        for batch in table.batches(tops):
            yield from flat(batch).select(columns).to_batches()

    first = next(table.batches(table.columns), None)
    if first is None or (names := flat(first).column_names) == list(table.columns):
        return table
    return replace(table, columns=names, batches=batches)


def _with_named_fields(table: Table, options: LogOptions) -> Table:
    """A field that the user names may first turn up far into a JSON log."""
    if not (isinstance(table, TextTable) and is_json(table)):
        return table
    named = (options.query_column, options.user_column, options.count_column, options.click_column)
    for name in filter(None, named):
        if name not in (*table.columns, "none") and isinstance(table.layout, JsonLines):
            cells = (piece.read().table[name] for piece in table.pieces([name]))
            if any(column.null_count < len(column) for column in cells):
                table = replace(table, layout=table.layout.with_column(name))
    return table

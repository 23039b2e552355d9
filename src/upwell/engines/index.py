"""A live OpenSearch or Elasticsearch index, read as a table.

Each shard numbers its writes, so reading in order of `_seq_no` resumes exactly, whatever times the documents carry.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from upwell.arrays import Array, strings_from_buffers, to_numpy
from upwell.engines.client import Client, EngineError
from upwell.errors import UpwellError
from upwell.files.blocks import Block
from upwell.files.jsonlines import JsonLines, unpack
from upwell.files.pieces import Piece, Table

PAGE_SIZE = 5000

_SAMPLED = 500
_MOST_AWAITED, _AWAITED_WITHIN = 1000, 10_000
_SORT_VALUES = JsonLines({"number": "/sort/0"}, b"\n")


class EmptyIndexError(UpwellError):
    pass


class Shard(NamedTuple):
    key: str
    """Names the shard in a cursor. An index that is deleted and made again has new keys."""
    index_name: str
    number: int
    page_size: int


@dataclass
class LiveIndex:
    name: str
    layout: JsonLines
    shards: Sequence[Shard]
    cursor: Mapping[str, Any] = field(default_factory=dict)
    """Where reading starts: for each shard, the `last` number read, and lower ones still `awaited`."""
    reached: dict[str, Any] = field(default_factory=dict)
    """The cursor after the pieces read."""

    @property
    def columns(self) -> Sequence[str]:
        return self.layout.names

    def content(self) -> Iterator[bytes]:
        return iter(())

    def without_header(self) -> Table:
        return self

    def pieces(self, columns: Sequence[str], skip: int = 0, see: Callable[[bytes], object] = len) -> Iterator[Piece]:
        self.reached, record = {}, 1
        with Client(self.name) as client:
            for done, shard in enumerate(self.shards):
                for page, count in self._pages(client, shard, columns):
                    parse = partial(self.layout.parse, Block(page, record), columns)
                    yield Piece(parse, len(page), (done + 0.5) / len(self.shards))
                    record += count

    def _pages(self, client: Client, shard: Shard, columns: Sequence[str]) -> Iterator[tuple[bytes, int]]:
        place = self.reached[shard.key] = self.cursor.get(shard.key, {"last": -1, "awaited": []})
        while True:
            unread = [{"range": {"_seq_no": {"gt": place["last"]}}}]
            unread += [{"range": {"_seq_no": run}} for run in _runs(place["awaited"])]
            body = {
                "size": shard.page_size,
                "query": {"bool": {"filter": [{"term": {"_index": shard.index_name}}, {"bool": {"should": unread}}]}},
                "sort": [{"_seq_no": "asc"}],
                "_source": list(columns),
            }
            page = _search(client, body, preference=f"_shards:{shard.number}")
            if not page:
                return
            sort_values = _SORT_VALUES.parse(Block(page, 1), ["number"]).table["number"]
            numbers = to_numpy(sort_values.cast(pa.int64()), np.int64)
            if (advanced := _advanced(place, numbers)) == place:
                raise EngineError(f"{self.name} sent the same page twice; is it OpenSearch or Elasticsearch?")
            place = self.reached[shard.key] = advanced
            yield page, len(numbers)
            if len(numbers) < shard.page_size:
                return


def open_index(url: str) -> LiveIndex:
    """`url` ends in an index, an alias, a pattern, or several of them with commas between."""
    with Client(url) as client:
        if not client.path:
            raise UpwellError(f"Name the index too, as in {client.url}/ubi_queries,ubi_events.")
        shards = _shards(client)
        size = min(_SAMPLED, *(shard.page_size for shard in shards)) if shards else 0
        sample = _search(client, {"size": size, "sort": ["_doc"]})
    if not sample:
        raise EmptyIndexError(f"{client.url} has no documents yet.")
    return LiveIndex(client.url, JsonLines.detect(sample), shards)


def _shards(client: Client) -> list[Shard]:
    indexes = client.call("GET", "_settings", params={"flat_settings": "true"})
    asked = client.path.rpartition("/")[2]
    try:
        return [
            Shard(
                f"{asked}/{entry['settings']['index.uuid']}/{number}",
                index,
                number,
                min(PAGE_SIZE, int(entry["settings"].get("index.max_result_window", PAGE_SIZE))),
            )
            for index, entry in sorted(indexes.items())
            for number in range(int(entry["settings"]["index.number_of_shards"]))
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise EngineError(f"{client.url} is not an OpenSearch or Elasticsearch index.") from error


def _search(client: Client, body: dict[str, Any], **params: str) -> bytes:
    """The hits as JSON Lines. An answer that lacks some shard's hits is an error, or they would be skipped."""
    import duckdb

    params |= {"allow_partial_search_results": "false", "filter_path": "hits.hits._source,hits.hits.sort"}
    answer = client.fetch("POST", "_search", body | {"track_total_hits": False}, params)
    if len(answer) < 64 and b"_source" not in answer and b"sort" not in answer:
        return b""
    text = strings_from_buffers(np.frombuffer(answer, np.uint8), np.array([0, len(answer)]))
    try:
        return unpack("select json from answer", answer=pa.table({"json": text}))
    except duckdb.Error as error:
        raise EngineError(f"{client.url} did not answer in JSON; is it a search engine?") from error


def _advanced(place: Mapping[str, Any], numbers: Array) -> dict[str, Any]:
    """A write can become visible after later ones, so recent numbers that were skipped are asked for again."""
    last = max(place["last"], int(numbers.max()))
    passed = np.arange(max(place["last"], last - _AWAITED_WITHIN) + 1, last + 1)
    awaited = np.setdiff1d(np.concatenate([np.array(place["awaited"], np.int64), passed]), numbers)
    return {"last": last, "awaited": awaited[awaited > last - _AWAITED_WITHIN][-_MOST_AWAITED:].tolist()}


def _runs(numbers: Sequence[int]) -> list[dict[str, int]]:
    runs = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1) if numbers else []
    return [{"gte": int(run[0]), "lte": int(run[-1])} for run in runs]

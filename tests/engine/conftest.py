import json
import uuid

import pytest

from upwell.engines.client import Client


@pytest.fixture(scope="module")
def indexed(opensearch):
    """Makes an index of a table whose first column is the id, and gives a client for it."""
    clients = []

    def make(table, settings=None, **types):
        clients.append(client := Client(f"{opensearch}/test-{uuid.uuid4().hex}"))
        mappings = {"properties": {field: {"type": kind} for field, kind in types.items()}}
        client.call(
            "PUT",
            "",
            {"settings": {"number_of_shards": 2, "number_of_replicas": 0} | (settings or {}), "mappings": mappings},
        )
        lines = [line for row in table.to_dicts() for line in ({"index": {"_id": row[table.columns[0]]}}, row)]
        body = "".join(json.dumps(line, default=str) + "\n" for line in lines).encode()
        assert not client.call("POST", "_bulk", body, {"refresh": "true"})["errors"]
        return client

    yield make
    for client in clients:
        with client:
            client.call("DELETE")

"""Alerts and their deliveries: a JSON file for each alert, replaced whole as it is delivered.

A destination is known only by a keyed digest of its URL.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from upwell.errors import UpwellError
from upwell.files.output import replacing
from upwell.workspace.store import Store

OUTBOX = "outbox"

_PENDING = "pending"
_HOLDS = "holds.json"


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.RLock()
        names = [path.name for path in (store.root / OUTBOX).glob("alert_*.json")]
        entries = sorted(map(self._read, names), key=lambda entry: entry["number"])
        self._entries = {entry["alert"]["id"]: entry for entry in entries}
        self._holds = self._read(_HOLDS) if (store.root / OUTBOX / _HOLDS).exists() else {}

    @classmethod
    @contextmanager
    def open(cls, store: Store) -> Iterator["Outbox"]:
        """For one watcher at a time: two would each raise the same alerts."""
        from filelock import FileLock, Timeout

        (store.root / OUTBOX).mkdir(parents=True, exist_ok=True)
        lock = FileLock(store.root / OUTBOX / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise UpwellError(f"Another `upwell watch` is running on {store.root}; stop it first.") from error
        try:
            yield cls(store)
        finally:
            lock.release()

    def alerts(self) -> list[dict[str, Any]]:
        return [entry["alert"] for entry in self._entries.values()]

    def add(self, alert: dict[str, Any], destinations: Sequence[str]) -> None:
        with self._lock:
            self._save({"number": len(self._entries), "alert": alert, "to": dict.fromkeys(destinations, _PENDING)})

    def pending(self, destination: str) -> list[dict[str, Any]]:
        with self._lock:
            return [entry["alert"] for entry in self._entries.values() if entry["to"].get(destination) == _PENDING]

    def settle(self, alert_id: str, destination: str, outcome: str) -> None:
        with self._lock:
            entry = self._entries[alert_id]
            self._save(entry | {"to": entry["to"] | {destination: outcome}})

    def redirect_orphans(self, destinations: Sequence[str]) -> None:
        """Hand what waits for a URL that is no longer named to those that are new, as when a typo is put right."""
        for entry in list(self._entries.values()):
            orphaned = [to for to, state in entry["to"].items() if state == _PENDING and to not in destinations]
            if orphaned and (fresh := [to for to in destinations if to not in entry["to"]]):
                moved = dict.fromkeys(orphaned, "redirected") | dict.fromkeys(fresh, _PENDING)
                self._save(entry | {"to": entry["to"] | moved})

    def not_before(self, destination: str) -> float:
        """The time, in seconds since 1970, until which a destination asked to be left alone."""
        return float(self._holds.get(destination, 0))

    def hold(self, destination: str, until: float) -> None:
        with self._lock:
            self._holds[destination] = until
            self._write(_HOLDS, self._holds)

    def _save(self, entry: dict[str, Any]) -> None:
        self._write(f"{entry['alert']['id']}.json", entry)
        self._entries[entry["alert"]["id"]] = entry

    def _write(self, name: str, content: dict[str, Any]) -> None:
        with replacing(self._store.root / OUTBOX / name) as draft:
            draft.write_text(json.dumps(content), encoding="utf-8")
            self._store.sync(draft)
        self._store.sync(self._store.root / OUTBOX)

    def _read(self, name: str) -> dict[str, Any]:
        with self._store.reading(f"{OUTBOX}/{name}") as path:
            return dict(json.loads(path.read_bytes()))

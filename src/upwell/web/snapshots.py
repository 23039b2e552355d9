"""Keeps what the dashboard shows ready, and renews it in the background when the workspace changes."""

import gc
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

_MOST_KEPT, _MOST_WAITING = 6, 8
_WORTH_WAITING_SECONDS = 3


class BusyError(Exception):
    pass


@dataclass
class _Entry:
    latest: Future[Any]
    stamp: object
    ready: Future[Any] | None = None
    """The last that succeeded."""
    seconds: float = 0
    made_at: float = 0


class Snapshots:
    """One is made at a time, which bounds memory and leaves a core for pages and for `watch`."""

    def __init__(self, stamp: Callable[[], object]) -> None:
        """`stamp` is cheap, and changes whenever an answer might."""
        self._stamp, self._lock = stamp, threading.Lock()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._maker = ThreadPoolExecutor(1)

    def get(self, key: Hashable, make: Callable[[], Any]) -> Future[Any]:
        """A fresh answer if that is quick. Otherwise the last one stands until the next is ready."""
        stamp = self._stamp()
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                if sum(not other.latest.done() for other in self._entries.values()) >= _MOST_WAITING:
                    raise BusyError
                entry = self._entries[key] = _Entry(Future(), stamp)
                self._renew(entry, make, stamp)
            is_slow = entry.ready is not None and entry.seconds > _WORTH_WAITING_SECONDS
            rested = not is_slow or time.monotonic() - entry.made_at > 2 * entry.seconds
            if entry.latest.done() and rested and (entry.stamp != stamp or entry.latest.exception()):
                self._renew(entry, make, stamp)
            self._entries.move_to_end(key)
            for old in [old for old, other in self._entries.items() if other.latest.done()][:-_MOST_KEPT]:
                del self._entries[old]
            failed = entry.latest.done() and entry.latest.exception() is not None
            return entry.ready if entry.ready and is_slow and not failed else entry.latest

    def last(self, key: Hashable) -> Any:
        entry = self._entries.get(key)
        return entry.ready.result() if entry and entry.ready else None

    def _renew(self, entry: _Entry, make: Callable[[], Any], stamp: object) -> None:
        def run() -> Any:
            started = time.monotonic()
            try:
                made = make()
                ready = Future[Any]()
                ready.set_result(made)
                entry.ready = ready
                # Rendered templates keep the last one alive in cycles, and Python does not know how large it is.
                gc.collect()
                return made
            finally:
                entry.made_at = time.monotonic()
                entry.seconds = entry.made_at - started

        entry.latest, entry.stamp = self._maker.submit(run), stamp

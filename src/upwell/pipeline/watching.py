"""`watch`: follow logs, look for topics that are due an alert, and see the alerts delivered."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from upwell.actions.alerts.alert import Alert
from upwell.actions.alerts.courier import Courier
from upwell.actions.alerts.rules import Rules, Segment
from upwell.actions.senders import Sender
from upwell.errors import TooEarlyError, UpwellError
from upwell.feedback import logger, note, warn
from upwell.pipeline.caveats import warn_of_silence
from upwell.pipeline.following import Follower
from upwell.pipeline.lookout import Lookout
from upwell.pipeline.view import View
from upwell.settings import Settings
from upwell.topics.request import Request
from upwell.workspace.outbox import Outbox
from upwell.workspace.store import Store


@dataclass
class Watch:
    store: Store
    follower: Follower
    settings: Callable[[], Settings]
    """Asked at each pass, so that an edit of upwell.toml needs no restart."""
    request: Callable[[Settings], Request]
    senders: Sequence[Sender]
    announce: Callable[[Alert], None]
    _lookouts: dict[Segment, Lookout] = field(default_factory=dict)
    _looked_at: object = None

    def once(self) -> None:
        """Pending alerts are retried even if a source cannot be read."""
        if self.store.find_manifest() is None:
            self.follower.catch_up(strict=True)
        if self.store.find_manifest() is None:
            return note("There are no searches yet.")
        with self._courier() as courier:
            try:
                self.follower.catch_up(strict=True)
                self._look(courier)
            finally:
                courier.deliver_once()

    def keep_watching(self, interval: float, stop: threading.Event) -> None:
        """Only the first pass can fail: later mistakes are reported, and the watch goes on."""
        with _without_repeats():
            self.follower.catch_up(strict=self.store.find_manifest() is None)
            while self.store.find_manifest() is None:
                note("Waiting for the first searches.")
                if stop.wait(interval):
                    return
                self.follower.catch_up(strict=False)
            with self._courier() as courier, courier.delivering():
                self._look(courier)
                for lookout in self._lookouts.values():
                    lookout.warm_up()
                note("Watching. Ctrl-C stops.")
                started = time.monotonic()
                while not stop.wait(started + interval - time.monotonic()):
                    started = time.monotonic()
                    self._pass(courier)

    def _pass(self, courier: Courier) -> None:
        try:
            self.follower.catch_up(strict=False)
            self._look(courier)
        except (UpwellError, OSError) as error:
            self._lookouts.clear()
            warn(f"{error} Trying again.")

    @contextmanager
    def _courier(self) -> Iterator[Courier]:
        with Outbox.open(self.store) as outbox:
            yield Courier(outbox, self.senders, self.store.manifest().salt)

    def _look(self, courier: Courier) -> None:
        manifest, settings = self.store.manifest(), self.settings()
        if self._looked_at == (facts := (manifest.files, settings)):
            return
        rules = Rules.of(settings.alerts)
        for segment in rules.segments or [()]:
            view = View(self.store, manifest, replace(settings, segments=tuple(sorted({*settings.segments, *segment}))))
            try:
                view.require_warmed_up()
            except TooEarlyError as reason:
                note(f"No alerts yet. {str(reason).partition(', and the searches end')[0].rstrip('.')}.")
                continue
            warn_of_silence(view)
            lookout = self._lookouts.setdefault(segment, Lookout())
            for alert in lookout.look(view, self.request(settings), rules, list(courier.alerts)):
                courier.post(alert)
                self.announce(alert)
        self._looked_at = facts


@contextmanager
def _without_repeats() -> Iterator[None]:
    """Each pass would say again which columns it reads, or that a file is bad."""
    said: dict[str, float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        text, now = record.getMessage(), time.monotonic()
        if text in said and (record.levelno < logging.WARNING or now - said[text] < 3600):
            return False
        said[text] = now
        if len(said) > 1000:
            del said[next(iter(said))]
        return True

    logger.addFilter(is_news)
    try:
        yield
    finally:
        logger.removeFilter(is_news)

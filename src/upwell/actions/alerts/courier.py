"""Delivers the outbox's alerts at least once to each destination."""

import hmac
import random
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict

from upwell.actions.alerts.alert import Alert
from upwell.actions.alerts.text import alert_message
from upwell.actions.messages import inert
from upwell.actions.senders import Letter, Sender
from upwell.feedback import counted, warn
from upwell.workspace.outbox import Outbox

_FIRST_WAIT, _LONGEST_WAIT = 5, 3600
_PATIENCE = 30
"""Seconds that a single pass will wait when a receiver asks it to."""
_TRIES_IN_A_PASS = 3


class Courier:
    """Each destination has its own queue, in order, so that one that is down holds up no other."""

    def __init__(self, outbox: Outbox, senders: Sequence[Sender], salt: str) -> None:
        self._outbox = outbox
        self._senders = {hmac.new(salt.encode(), one.url.encode(), "sha256").hexdigest()[:16]: one for one in senders}
        self._wake = {destination: threading.Event() for destination in self._senders}
        self.alerts = [Alert(**fields) for fields in outbox.alerts()]
        outbox.redirect_orphans(list(self._senders))

    def post(self, alert: Alert) -> None:
        """Once this returns, no kill loses the alert."""
        self._outbox.add(asdict(alert), list(self._senders))
        self.alerts.append(alert)
        for event in self._wake.values():
            event.set()

    def deliver_once(self) -> None:
        """Try all that is pending, without backing off."""

        def deliver(destination: str) -> None:
            for _ in range(_TRIES_IN_A_PASS):
                wait = self._outbox.not_before(destination) - time.time()
                if wait > _PATIENCE:
                    break
                time.sleep(max(wait, 0))
                if self._drain(destination) or self._outbox.not_before(destination) < time.time() - 1:
                    break
            if waiting := len(self._outbox.pending(destination)):
                warn(f"{counted(waiting, 'alert')} for {self._senders[destination].name} will be tried again.")

        with ThreadPoolExecutor() as pool:
            list(pool.map(deliver, self._senders))

    @contextmanager
    def delivering(self) -> Iterator[None]:
        """Deliver in the background, backing off from a destination that fails."""
        stop = threading.Event()
        threads = [threading.Thread(target=self._keep_trying, args=(to, stop), daemon=True) for to in self._senders]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            for event in (stop, *self._wake.values()):
                event.set()
            for thread in threads:
                thread.join(timeout=2)

    def _keep_trying(self, destination: str, stop: threading.Event) -> None:
        backoff = 0.0
        while not stop.wait(
            max(backoff * random.uniform(0.8, 1.2), self._outbox.not_before(destination) - time.time())
        ):
            self._wake[destination].clear()
            try:
                delivered = self._drain(destination)
            except OSError as error:
                warn(f"The outbox cannot be written ({error.strerror}); trying again.")
                delivered = False
            asked = self._outbox.not_before(destination) > time.time()
            backoff = 0 if delivered or asked else min(max(2 * backoff, _FIRST_WAIT), _LONGEST_WAIT)
            if delivered and not stop.is_set():
                self._wake[destination].wait()

    def _drain(self, destination: str) -> bool:
        """Whether nothing is left. An alert that is refused by itself does not block those behind it."""
        sender, failures = self._senders[destination], 0
        for fields in self._outbox.pending(destination):
            receipt = sender.send(_letter(Alert(**fields)))
            if receipt.failure is None or receipt.gone:
                self._outbox.settle(fields["id"], destination, "gone" if receipt.gone else "sent")
            if receipt.failure is None:
                continue
            warn(f"Could not send an alert to {sender.name}: {receipt.failure}.")
            if receipt.gone:
                continue
            failures += 1
            if receipt.retry_after is not None:
                self._outbox.hold(destination, time.time() + receipt.retry_after)
            if receipt.retry_after is not None or failures == _TRIES_IN_A_PASS:
                break
        return not failures


def _letter(alert: Alert) -> Letter:
    fields = alert.fields()
    event = {"type": f"topic.{alert.kind}", "timestamp": fields["as_of"], "data": fields}
    return Letter(alert.id, alert_message(alert, inert), event)

"""Sends to chat, e-mail and webhooks. Their URLs are secrets, so no message here repeats one."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from upwell.actions.messages import Message
from upwell.errors import UpwellError
from upwell.extras import require
from upwell.feedback import note

SECRET_VARIABLE = "UPWELL_WEBHOOK_SECRET"

_TIMEOUT_SECONDS = 15
_LONGEST_WAIT_SECONDS = 86_400


class Letter(NamedTuple):
    id: str
    message: Message
    event: dict[str, Any]
    """The same news for a program."""


class Receipt(NamedTuple):
    failure: str | None = None
    retry_after: float | None = None
    """Seconds for which the receiver asked to be left alone."""
    gone: bool = False
    """The receiver wants no more."""


class Sender(Protocol):
    url: str
    name: str
    """Fit to print."""

    def send(self, letter: Letter) -> Receipt: ...


def senders(notify: str | Iterable[str] | None, webhook: str | Iterable[str] | None = None) -> list[Sender]:
    def urls(given: str | Iterable[str] | None) -> list[str]:
        return [given] if isinstance(given, str) else list(dict.fromkeys(given or ()))

    return [*map(Notifier, urls(notify)), *map(Webhook, urls(webhook))]


def send_now(message: Message, receivers: Iterable[Sender]) -> None:
    """For a message that can simply be made again: each receiver is tried, and then any failure is an error."""
    receipts = [(receiver.name, receiver.send(Letter("", message, {}))) for receiver in receivers]
    for name, receipt in receipts:
        if receipt.failure is None:
            note(f"Sent to {name}.")
    for name, receipt in receipts:
        if receipt.failure is not None:
            raise UpwellError(f"Could not send to {name}: {receipt.failure}; check the URL, and run this again.")


class Notifier:
    """Slack, Teams, e-mail and whatever else Apprise reaches."""

    def __init__(self, url: str) -> None:
        apprise = require("apprise", "alerts")
        # Apprise logs parts of URLs, and by default has receivers fetch its logo from the web.
        apprise.logger.propagate = False
        self._apprise = apprise.Apprise(
            asset=apprise.AppriseAsset(image_url_mask="", image_url_logo="", app_id="Upwell")
        )
        if not self._apprise.add(url):
            raise UpwellError("--notify takes an Apprise URL, like slack://TokenA/TokenB/TokenC or mailto://...")
        self.url, self.name = url, str(self._apprise[0].service_name)

    def send(self, letter: Letter) -> Receipt:
        sent = self._apprise.notify(letter.message.body, letter.message.title, body_format="text")
        return Receipt() if sent else Receipt("it was not accepted")


class Webhook:
    """JSON, signed by the Standard Webhooks scheme."""

    def __init__(self, url: str) -> None:
        signing = require("standardwebhooks", "alerts")
        host = None
        with suppress(ValueError):
            host = urlsplit(url).hostname if urlsplit(url).scheme in ("http", "https") else None
        if not host:
            raise UpwellError("--webhook takes a URL that starts with https:// or http://.")
        try:
            self._signer = signing.Webhook(os.environ[SECRET_VARIABLE].strip())
        except Exception:
            raise UpwellError(
                f"--webhook signs what it sends; set {SECRET_VARIABLE} to whsec_ and 24 to 64 random bytes in base64."
            ) from None
        self.url, self.name = url, f"the webhook at {host}"

    def send(self, letter: Letter) -> Receipt:
        import requests

        body, now = json.dumps(letter.event), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": letter.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(letter.id, now, body),
        }
        options: dict[str, Any] = {"timeout": _TIMEOUT_SECONDS, "allow_redirects": False, "stream": True}
        try:
            with requests.post(self.url, body.encode(), headers=headers, **options) as response:
                status, wait = response.status_code, response.headers.get("retry-after")
        except (OSError, ValueError) as error:
            return Receipt(type(error).__name__)
        return Receipt() if 200 <= status < 300 else Receipt(f"status {status}", _seconds(wait), gone=status == 410)


def _seconds(retry_after: str | None) -> float | None:
    """The header holds either seconds or a date."""
    if not retry_after:
        return None
    try:
        wait = (
            int(retry_after)
            if retry_after.isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return None
    return min(max(wait, 0), _LONGEST_WAIT_SECONDS)

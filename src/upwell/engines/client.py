"""HTTP to a search engine that the user named. Credentials come from the environment and are never shown."""

import json
import os
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import requests

from upwell.errors import UpwellError

USER, PASSWORD = "UPWELL_ENGINE_USER", "UPWELL_ENGINE_PASSWORD"
API_KEY, TOKEN = "UPWELL_ENGINE_API_KEY", "UPWELL_ENGINE_TOKEN"
CERTIFICATE = "UPWELL_ENGINE_CA"

MOST_ANSWER_BYTES = 256 << 20

_CONNECT_SECONDS = 10
_BUSY = (429, 503)
_PAUSES = (0.5, 2.0)


class EngineError(UpwellError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Calls below one URL, such as `https://host:9200/products` or `http://host:8983/solr/products`."""

    def __init__(self, url: str, timeout: float = 60) -> None:
        self.origin, self.path = _split(url)
        self.url = self.origin + self.path
        self._timeout = timeout
        self._session = requests.Session()
        self._session.auth = _authorise

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def call(self, method: str, path: str = "", body: Any = None, params: Mapping[str, Any] | None = None) -> Any:
        """The engine's answer, parsed. The arguments are those of `fetch`."""
        try:
            return json.loads(self.fetch(method, path, body, params))
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise EngineError(f"{self.url} did not answer in JSON; is it a search engine?") from error

    def fetch(self, method: str, path: str = "", body: Any = None, params: Mapping[str, Any] | None = None) -> bytes:
        """`path` is below the URL, or below the server's root if it starts with a slash.

        A `body` of bytes is sent as JSON Lines, and any other as JSON.
        """
        address = self.origin + path if path.startswith("/") else f"{self.url}/{path}".rstrip("/")
        status, answer = self._send(method, address, body, params)
        for pause in _PAUSES:
            if status in _BUSY:
                time.sleep(pause)
                status, answer = self._send(method, address, body, params)
        if status >= 300:
            raise EngineError(f"{self.url} {_complaint(status, answer)}.", status)
        return answer

    def _send(self, method: str, address: str, body: Any, params: Mapping[str, Any] | None) -> tuple[int, bytes]:
        lines = isinstance(body, bytes)
        try:
            with self._session.request(
                method,
                address,
                params=params,
                data=body if lines else None,
                json=None if lines else body,
                headers={"Content-Type": "application/x-ndjson"} if lines else None,
                timeout=(min(_CONNECT_SECONDS, self._timeout), self._timeout),
                verify=os.environ.get(CERTIFICATE) or True,
                allow_redirects=False,
                stream=True,
            ) as response:
                answer = bytearray()
                for chunk in response.iter_content(1 << 20):
                    answer += chunk
                    if len(answer) > MOST_ANSWER_BYTES:
                        raise EngineError(f"{self.url} sent over {MOST_ANSWER_BYTES >> 20} MB in one answer.")
                return response.status_code, bytes(answer)
        except requests.exceptions.SSLError:
            problem = f"has no certificate that can be trusted; put its authority's file in {CERTIFICATE}"
        except requests.Timeout:
            problem = f"did not answer within {self._timeout:g} seconds"
        except OSError:
            problem = "cannot be reached; check the address, and that the engine is running"
        # The library's own error can quote the request, so it is not chained.
        raise EngineError(f"{self.url} {problem}.")


def _split(url: str) -> tuple[str, str]:
    """The server and the path. A URL that is refused is not repeated, as it may hold a secret."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if "@" in url:
        raise UpwellError(f"Leave the user and password out of the URL, and put them in {USER} and {PASSWORD}.")
    if not sound or parts.query or parts.fragment:
        raise UpwellError("An engine's URL looks like https://host:9200/index, with nothing after the path.")
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")


def _authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
    """Being set at all, this also keeps the library from sending what it finds in ~/.netrc."""
    for variable, scheme in ((API_KEY, "ApiKey"), (TOKEN, "Bearer")):
        if secret := os.environ.get(variable, "").strip():
            if not (secret.isascii() and secret.isprintable()):
                raise UpwellError(f"{variable} holds characters that no key has; copy it again.")
            request.headers["Authorization"] = f"{scheme} {secret}"
            return request
    if user := os.environ.get(USER):
        requests.auth.HTTPBasicAuth(user.encode(), os.environ.get(PASSWORD, "").encode())(request)
    return request


def _complaint(status: int, answer: bytes) -> str:
    if status in (401, 403):
        return f"refused access ({status}); check {USER} and {PASSWORD}, or {API_KEY}, or {TOKEN}"
    if status < 400:
        return f"redirects elsewhere ({status}), and Upwell does not follow; give the final address"
    reason = _reason(answer)
    for variable in (PASSWORD, API_KEY, TOKEN):
        if secret := os.environ.get(variable, "").strip():
            reason = reason.replace(secret, "***")
    return f"answered {status}" + (f": {' '.join(reason.split())[:300].rstrip('.')}" if reason else "")


def _reason(answer: bytes) -> str:
    """OpenSearch and Elasticsearch give a `reason`, and Solr a `msg`."""
    try:
        error = json.loads(answer)["error"]
        if isinstance(error, str):
            return error
        cause = (error.get("root_cause") or [error])[0]
        return str(cause.get("reason") or cause.get("msg") or "")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""

"""Who may reach the dashboard."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from upwell.errors import UpwellError

TOKEN_VARIABLE = "UPWELL_TOKEN"

_SHORTEST_TOKEN = 16
_OPEN_PATHS = ("/health",)


def check_exposure(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise UpwellError(
            f"Serving on {host} opens the dashboard to the network, so it needs a token; set {TOKEN_VARIABLE}."
        )
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise UpwellError(f"A token needs at least {_SHORTEST_TOKEN} characters, or it could be guessed.")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """With a token, each request must bear it. Without one, it must name a loopback host.

    A page on another site can point its own name at this machine, but it cannot then send this machine's name.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        if self._token is None:
            return None if _names_loopback(headers.get("host", "")) else PlainTextResponse("Unknown host.", 400)
        if scope["path"] in _OPEN_PATHS or hmac.compare_digest(_borne(headers), self._token.encode()):
            return None
        challenge = {"WWW-Authenticate": 'Basic realm="Upwell", charset="UTF-8"'}
        return PlainTextResponse("Give the token as the password, or as a bearer token.", 401, challenge)


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    return False


def _borne(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""

"""Who sent a request, as far as a web server can tell."""

import polars as pl

AGENT_NAMES = ("user agent", "http user agent", "ua", "user agent original", "cs user agent")
FORWARDED_NAMES = (
    "http x forwarded for", "x forwarded for", "forwarded for", "xff", "proxy add x forwarded for",
    "http cf connecting ip", "http true client ip", "http x real ip",
)  # fmt: skip
ADDRESS_NAMES = ("remote addr", "client ip", "remote ip", "ip", "ip address")
COOKIES_NAMES = ("http cookie", "cookie", "cookies")

_IP = r"\d{1,3}(?:\.\d{1,3}){3}|[\da-fA-F:]*::[\da-fA-F:.]*|(?:[\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4}"
_PRIVATE = r"^(?:10\.|127\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|::1$|f[cd])"


def first_address(addresses: pl.Expr) -> pl.Expr:
    """Of a forwarded-for list, the client's."""
    return addresses.str.extract(_IP, 0)


def leading_address(start: pl.Expr) -> pl.Expr:
    """From the start of a line, where a host and port, or a syslog header, may stand before it."""
    return start.str.extract(rf"(?:^|\s)(?:{_IP})[\s,]", 0).fill_null(start.str.extract(r"^\S+", 0))


def trailing_address(rest: pl.Expr, address: pl.Expr) -> pl.Expr:
    """The forwarded-for client, from what follows the usual fields of a line."""
    marked = rest.str.extract(rf'(?:\s"|(?i:forwarded\w*|xff)="?)(?:{_IP})(?:[,"\s]|$)', 0)
    # An address without quotes or a name may be the server's own, so it counts only behind a proxy.
    bare = pl.when(address.str.contains(_PRIVATE)).then(rest).str.extract(rf"\s(?:{_IP})(?:[,\s]|$)", 0)
    return first_address(marked.fill_null(bare))


def cookie_in(cookies: pl.Expr, name: str) -> pl.Expr:
    return cookies.str.extract(rf'(?:^|[\s;"]){pl.escape_regex(name)}=([^;"\s]+)')


def known(cell: pl.Expr) -> pl.Expr:
    return cell.replace(["-", ""], None)


def client(forwarded: pl.Expr, address: pl.Expr, agent: pl.Expr) -> pl.Expr:
    """Many people may share an address, and their browsers tell some of them apart."""
    return pl.coalesce(forwarded, known(address)) + " " + agent.fill_null("")

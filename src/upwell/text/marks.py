"""Text that is no request for information: addresses, machine-made strings and scanner probes.

Each token gets marks, and a query is judged by the marks of its tokens.
"""

import numpy as np
import polars as pl

from upwell.arrays import Array

ADDRESS, TAG, CODE, PROBE, SQL_VERB, SQL_REST, WORDY = (1 << bit for bit in range(7))

# Endings that are also file types, words or parts of product names (.net, .io, .js, .ai) are left out.
_ENDINGS = (
    "com|org|edu|gov|info|biz|co\\.[a-z]{2}|(?:com|org|net|gov|edu|ac|gouv)\\.[a-z]{2}"
    "|de|fr|nl|uk|ru|cn|jp|br|ca|au|ch|eu|se|dk|cz"
)
_MISTYPED_ENDINGS = "con|cmo|ocm|comm|coom|vom|xom|cpm|cim|ogr"
_PATTERNS = {
    ADDRESS: (
        r"^(?:ht+ps?|ftp)(?::/|;/|//|:\\)"
        r"|^w{2,4}[.,][a-z0-9]|^www[a-z0-9-]{3,}"
        rf"|^[a-z0-9][a-z0-9.-]*[a-z0-9]\.(?:{_ENDINGS}|{_MISTYPED_ENDINGS})(?:[/:?].*|\.)?$"
        r"|^[a-z0-9][a-z0-9.-]+,com$"
        r"|^[a-z0-9][a-z0-9.-]{4,}\.net(?:/.*)?$"
        r"|^(?:\d{1,3}\.){3}\d{1,3}[/:]"
    ),
    TAG: (
        r"^[a-z0-9]+(?:_[a-z0-9]+)*_\d{6,}(?:_[a-z0-9]+)*$"
        r"|^\d{6,}(?:_[a-z0-9]+)+$"
        r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24}"
        r"|^\{\{?[a-z_.]+\}\}?$|^\$\{[a-z_.]+\}$|^%s$|utm_[a-z]+=|^\*:\*$"
    ),
    CODE: r"^[\W_]*(?:[a-z]{0,4}[:#]?\d{6,}[\W_]*)+$",
    PROBE: (
        r"</?script|<(?:img|svg|iframe)\b|\bon(?:error|load|mouseover|focus)=|javascript:\S"
        r"|\.\.[/\\]\.\.|%2e%2e|/etc/passwd|win\.ini|\$\{jndi:|\{\{\d+\*\d+\}\}|\$\{\d+\*\d+\}"
        r"|(?:sleep|benchmark)\(\d|(?:extractvalue|updatexml|dbms_pipe\.receive_message)\("
        r"|information_schema\.|@@version|xp_cmdshell|'(?:or|and)'|/\*\*/"
    ),
    SQL_VERB: r"^(?:or|and|union|waitfor)$",
    SQL_REST: r"^\(?['\"]?\w+['\"]?=['\"]?\d|['\"]=['\"]|^null,|.--$|^'\d+:\d+:\d+'|^\d+(?:,\d+){3,}",
}
_JOINERS = ["or", "and", "sku", "skus"]


def mark_tokens(tokens: pl.Series) -> Array:
    """The marks of each folded token, as bits."""
    token = pl.col("token")
    marks = pl.sum_horizontal(
        token.str.contains(pattern).cast(pl.UInt8) * bit for bit, pattern in _PATTERNS.items()
    )
    wordy = (marks & (ADDRESS | TAG | CODE) == 0) & token.str.contains(r"[\pL\pN]") & ~token.is_in(_JOINERS)
    frame = tokens.to_frame("token").lazy().select(marks + wordy.cast(pl.UInt8) * WORDY)
    return frame.collect().to_series().to_numpy().astype(np.uint8)


def is_ordinary(tokens: pl.Series) -> pl.Series:
    """Tokens that are one word as they stand and can only be marked WORDY. Nearly all are."""
    special = tokens.is_in([*_JOINERS, "union", "waitfor"]) | tokens.str.starts_with("www")
    return tokens.str.contains("^[a-z]{1,23}$") & ~special


def navigational(marks: Array) -> Array:
    """An address and nothing else: `amazon.com prime day` is a real query."""
    return np.not_equal(marks & ADDRESS, 0) & np.equal(marks & WORDY, 0)  # type: ignore[no-any-return]


def machine_made(marks: Array) -> Array:
    """Campaign tags, unfilled placeholders, ids and lists of stock numbers, without a word among them."""
    return np.not_equal(marks & (TAG | CODE), 0) & np.equal(marks & WORDY, 0)  # type: ignore[no-any-return]


def probe(marks: Array) -> Array:
    """What vulnerability scanners send."""
    injected = SQL_VERB | SQL_REST
    return np.not_equal(marks & PROBE, 0) | np.equal(marks & injected, injected)  # type: ignore[no-any-return]

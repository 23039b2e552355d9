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
_SQL_VERBS = ["or", "and", "union", "waitfor"]
# Names joined by underscores in a way that people do not type: SummerSale_Shoes, Spring_Sale_2026.
_CAMPAIGN = (
    r"^(?:[A-Z][a-z]+){2,}[A-Z]?(?:_[A-Z0-9][A-Za-z0-9]*)+$|^(?:[A-Z][a-z]+_){3,}[A-Z][a-z]+$"
    r"|^[A-Z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+_20\d\d$|^20\d\d(?:_[A-Z][A-Za-z0-9]*){2,}$"
)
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
    SQL_VERB: f"^(?:{'|'.join(_SQL_VERBS)})$",
    SQL_REST: r"^\(?['\"]?\w+['\"]?=['\"]?\d|['\"]=['\"]|^null,|.--$|^'\d+:\d+:\d+'|^\d+(?:,\d+){3,}",
}
_JOINERS = ["or", "and", "sku", "skus"]


def mark_tokens(typed: pl.Series, folded: pl.Series) -> Array:
    """The marks of each token, as bits."""
    marks = np.zeros(len(folded), np.uint8)
    # Every pattern needs a digit, a sign or a special word, which most tokens in any script lack.
    suspects = (folded.str.contains(r"[0-9[:punct:]]|^www|^[a-f]{24}") | folded.is_in(_SQL_VERBS)).arg_true()
    if len(suspects):
        token, found = pl.col("folded"), pl.col("typed").str.contains(_CAMPAIGN).cast(pl.UInt8) * TAG
        for bit, pattern in _PATTERNS.items():
            found |= token.str.contains(pattern).cast(pl.UInt8) * bit
        marks[suspects] = pl.DataFrame({"typed": typed, "folded": folded})[suspects].select(found).to_series()
    words = (folded.str.contains(r"[\pL\pN]") & ~folded.is_in(_JOINERS)).to_numpy()
    marks[words & (marks & (ADDRESS | TAG | CODE) == 0)] |= WORDY
    return marks


def is_ordinary(tokens: pl.Series) -> pl.Series:
    """Tokens that are one word as they stand and can only be marked WORDY. Nearly all are."""
    special = tokens.is_in([*_JOINERS, *_SQL_VERBS]) | tokens.str.starts_with("www")
    return tokens.str.contains("^[a-z]{1,23}$") & ~special


def navigational(marks: int) -> bool:
    """An address and nothing else: `amazon.com prime day` is a real query."""
    return bool(marks & ADDRESS and not marks & WORDY)


def machine_made(marks: int) -> bool:
    """Campaign tags, unfilled placeholders, ids and lists of stock numbers, without a word among them."""
    return bool(marks & (TAG | CODE) and not marks & WORDY)


def probe(marks: int) -> bool:
    """What vulnerability scanners send."""
    return bool(marks & PROBE or (marks & SQL_VERB and marks & SQL_REST))

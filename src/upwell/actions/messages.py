"""Text for chat and e-mail, in which a query can neither ping, link nor format."""

import re
from typing import NamedTuple

from upwell.feedback import printable

_LONGEST_QUERY = 120
# Chat services read markup even in plain text, and Apprise restores escaped mentions, so the signs are replaced.
_LOOK_ALIKES = str.maketrans("<>[]`*_~|&", "‹›()ʻ∗＿∼¦＆")
_LINK_OR_MENTION = re.compile(r"@|:(?=\S)|(?<=\w)\.(?=[^\W\d]{2})")


class Message(NamedTuple):
    title: str
    body: str


def inert(text: str) -> str:
    """The text as it reads, with nothing left that a chat service or mail reader acts on."""
    text = printable(text if len(text) <= _LONGEST_QUERY else text[: _LONGEST_QUERY - 1] + "…")
    return _LINK_OR_MENTION.sub("\\g<0>\u200b", text.translate(_LOOK_ALIKES))


def forecast_text(forecast: float, low: float, high: float) -> str:
    return f"{forecast:,.0f} ({low:,.0f} to {high:,.0f})"

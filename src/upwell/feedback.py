"""Notes and progress. The library logs them to the `upwell` logger; the command shows them on stderr."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[float], None]
ProgressDisplay = Callable[[str, float | None], AbstractContextManager[Advance]]

logger = logging.getLogger("upwell")

# Escape sequences, line breaks and direction overrides would let a query redraw the terminal.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_displays: list[ProgressDisplay] = [lambda description, total: nullcontext(lambda amount: None)]


def note(text: str) -> None:
    """Tell the user what was found or chosen."""
    logger.info("%s", printable(text))


def warn(text: str) -> None:
    """Tell the user something that they should see even through the library."""
    logger.warning("%s", printable(text))


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Report long work: `with progress("Reading", size) as advance: advance(amount)`."""
    return _displays[-1](description, total)


@contextmanager
def showing_progress(display: ProgressDisplay) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()


def printable(text: str) -> str:
    """Spell out control characters, so that the text stays text in a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"

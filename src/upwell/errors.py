"""The one error that Upwell raises for a mistake in a call or its input."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class UpwellError(ValueError):
    """A mistake that the user can put right. The message names the cause and the fix."""


class TooEarlyError(UpwellError):
    """A workspace has no searches to answer from yet, or is still warming up."""


class NoMatchError(TooEarlyError):
    """A workspace has searches, but none before the time or in the segment that was asked for."""


class CompactedError(UpwellError):
    """An answer needs single searches that have been compacted."""


def choose(options: Mapping[str, T], name: str, what: str) -> T:
    """Look up an option that the user named, or list the ones that exist."""
    if name not in options:
        raise UpwellError(f"There is no {what} {name!r}; choose from {', '.join(options)}.")
    return options[name]

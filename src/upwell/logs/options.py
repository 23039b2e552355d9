"""What a user can say about how to read a log."""

from dataclasses import dataclass
from typing import TypedDict

from upwell.clock import time_zone


@dataclass(frozen=True)
class LogOptions:
    time_column: str | None = None
    query_column: str | None = None
    user_column: str | None = None
    count_column: str | None = None
    click_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    timezone: str | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        time_zone(self.timezone)


class LogKeywords(TypedDict, total=False):
    """`LogOptions` as keyword arguments."""

    time_column: str | None
    query_column: str | None
    user_column: str | None
    count_column: str | None
    click_column: str | None
    format: str | None
    encoding: str | None
    timezone: str | None
    day_first: bool | None

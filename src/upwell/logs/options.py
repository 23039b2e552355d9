"""What a user can say about how to read a log."""

from dataclasses import dataclass
from datetime import date as Date
from typing import TypedDict

from upwell.clock import parse_time, time_zone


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
    date: str | Date | None = None
    query_param: str | None = None
    search_path: str | None = None
    log_format: str | None = None
    user_cookie: str | None = None
    replace: bool = False

    def __post_init__(self) -> None:
        time_zone(self.timezone)
        if self.date is not None:
            parse_time(self.date)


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
    date: str | Date | None
    query_param: str | None
    search_path: str | None
    log_format: str | None
    user_cookie: str | None
    replace: bool

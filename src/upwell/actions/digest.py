"""The regular message: what appeared, grew, fell and ended, and the last forecasts beside what happened."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from upwell.actions.messages import Message, forecast_text
from upwell.clock import format_time
from upwell.feedback import counted
from upwell.topics.labels import UNLABELLED
from upwell.topics.request import LIVE_KINDS

CHANGES = ("appeared", "grew", "fell", "ended", "held")

_MOST_LINES = 8
_CLEAR_CHANGE = 1.2


@dataclass(frozen=True)
class Digest:
    table: pl.DataFrame
    start: int
    end: int
    span: str
    """What the forecasts reach over."""
    timezone: str | None

    def message(self, quote: Callable[[str], str]) -> Message:
        """`quote` makes strangers' text safe for where the message goes."""
        start, end = (format_time(time, self.timezone) for time in (self.start, self.end))
        shown = self.table.filter(pl.col("label") != UNLABELLED)
        sections = [*self._changes(shown, quote), *self._outcomes(shown, quote)]
        if hidden := len(self.table) - len(shown):
            sections.append(f"Not shown: {counted(hidden, 'topic')} with no wording that enough people typed.")
        body = "\n\n".join(sections) or "No topic rose or fell by more than chance explains."
        return Message(f"Search topics from {start} to {end}", body)

    def _changes(self, table: pl.DataFrame, quote: Callable[[str], str]) -> Iterator[str]:
        for change in CHANGES:
            rows = table.filter(change=change).to_dicts()
            if rows and change != "held":
                yield _section(change.capitalize(), [_line(row, self.span, quote) for row in rows])

    def _outcomes(self, table: pl.DataFrame, quote: Callable[[str], str]) -> Iterator[str]:
        table = table.drop_nulls("actual").sort("last_forecast", descending=True, maintain_order=True)
        within = len(table.filter(pl.col("actual").is_between("last_low", "last_high")))
        lines = [
            f"{quote(label)}: forecast {forecast_text(*band)}, actual {actual:,.0f}"
            for label, actual, *band in table["label", "actual", "last_forecast", "last_low", "last_high"].rows()
        ]
        if lines:
            yield _section(f"The last forecasts: {within} of {len(lines)} came out within their 80% range", lines)


def with_changes(topics: pl.DataFrame, horizon: str) -> pl.DataFrame:
    """Topics that are significant now, or that were (and so have an `actual`), by what became of them."""
    searches, before, significant = (pl.col("searches"), pl.col("before"), pl.col("significant").fill_null(False))
    was = pl.col("actual").is_not_null()
    # A few quiet hours do not end a topic.
    live = (pl.col("kind").is_in(LIVE_KINDS) & ((searches > 0) | (pl.col("last_7d") > 0))).fill_null(False)
    clear = (searches - before).abs() > (searches + before).sqrt()
    change = (
        pl.when(significant, pl.col("kind") == "falling").then(pl.lit("fell"))
        .when(was & ~live).then(pl.lit("ended"))
        .when(~was & ~(significant & live & ~pl.col("bursty"))).then(None)
        .when(~was, (pl.col("kind") == "new") | (before == 0)).then(pl.lit("appeared"))
        .when(clear, searches >= _CLEAR_CHANGE * before).then(pl.lit("grew"))
        .when(clear, searches * _CLEAR_CHANGE <= before).then(pl.lit("fell"))
        .otherwise(pl.lit("held"))
    )  # fmt: skip
    table = topics.with_columns(change=change.cast(pl.Enum(CHANGES))).drop_nulls("change")
    return table.sort("change", -(searches - before).abs(), "topic_id").select(
        pl.col("change").cast(pl.String),
        "topic_id", "label",
        pl.col("kind").replace("ended", None),
        "searches", "before",
        *(pl.col(f"{name}_{horizon}").alias(name) for name in ("forecast", "low", "high")),
        "last_forecast", "last_low", "last_high", "actual",
        pl.col("^(products|catalog)$"),
    )  # fmt: skip


def _line(row: Mapping[str, Any], span: str, quote: Callable[[str], str]) -> str:
    line = f"{quote(row['label'])}: {counted(row['searches'], 'search', 'searches')}"
    if row["before"] or row["change"] != "appeared":
        line += f", after {row['before']:,}"
    if row["change"] in ("appeared", "grew"):
        line += f"; next {span} {forecast_text(row['forecast'], row['low'], row['high'])}"
        line += f"; {row['catalog']}" if row.get("catalog") else ""
    return line


def _section(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)
    return "\n".join([title, *(f"- {line}" for line in lines[:_MOST_LINES] + more)])

"""Calls for the volume paper's measures of novel queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import polars as pl

from upwell.api.base import Calls
from upwell.clock import DAY, Duration, parse_duration
from upwell.errors import UpwellError
from upwell.settings import Viewing

if TYPE_CHECKING:
    pass


class NoveltyCalls(Calls):
    def novel(self, **viewing: Unpack[Viewing]) -> pl.DataFrame:
        """Queries first seen after the warm-up and not in the history, in order of first sight."""
        from upwell.pipeline.novelty import novel

        return self._view(novel, viewing)

    def series(
        self,
        query: str | None = None,
        *,
        topic: str | None = None,
        all: bool = False,
        step: Duration = "1m",
        span: Duration | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """The non-empty steps of a query, a topic or all novel queries, counted from first sight.

        `span` limits the series to so long after first sight. For `all` it is the paper's 28 days unless given.
        """
        from upwell.pipeline import novelty

        if (query is not None) + (topic is not None) + all != 1:
            raise UpwellError("Give one of a query, --topic ID and --all.")
        size, limit = parse_duration(step), None if span is None else parse_duration(span)
        if query is not None:
            return self._view(lambda view: novelty.query_series(view, query, size, limit), viewing)
        if topic is not None:
            from upwell.pipeline.inspection import topic_series

            return self._analyse(
                lambda analysis: topic_series(analysis, topic, size, limit), viewing, method=method, semantic=semantic
            )
        return self._view(lambda view: novelty.all_series(view, size, limit or 28 * DAY), viewing)

    def repeats(self, *, first_window: Duration = "5m", **viewing: Unpack[Viewing]) -> pl.DataFrame:
        """The chance that a novel query comes again, by its searches and users in the first window."""
        from upwell.pipeline.novelty import repeats

        length = parse_duration(first_window)
        return self._view(lambda view: repeats(view, length), viewing)

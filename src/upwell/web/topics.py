"""Turns an overview into what the topic templates show."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from upwell.actions.gaps.ranking import worth_showing
from upwell.clock import DAY, to_datetime
from upwell.files.output import to_csv
from upwell.pipeline.overview import Overview, of_row
from upwell.topics.explanation import why_listed
from upwell.topics.labels import UNLABELLED
from upwell.topics.request import LIVE_KINDS

Topic = dict[str, Any]

MOST_TOPICS = 150
_HIGHLIGHTS, _WORTH_A_HEADLINE = 3, 5
_SPARK_PERIODS, _LEAST_TO_DRAW = 28, 3
_DOWNLOADED = ("topic_id", "kind", "label", "queries", "searches", "users", "last_7d", "previous_7d", "significant")


@dataclass(frozen=True)
class Board:
    """The most important topics of an overview, section by section."""

    overview: Overview
    most: int = MOST_TOPICS

    @cached_property
    def rising(self) -> list[Topic]:
        return self._topics(self._live.head(self.most))

    @cached_property
    def falling(self) -> list[Topic]:
        return self._topics(self._labelled.filter(kind="falling").head(self.most // 5))

    @cached_property
    def gaps(self) -> list[Topic]:
        shown = worth_showing(self.overview.gaps).head(self.most // 5).select("topic_id")
        return self._topics(shown.join(self._labelled, on="topic_id", maintain_order="left"))

    @cached_property
    def variants(self) -> list[Topic]:
        return self.overview.variants.filter(pl.col("label") != UNLABELLED).head(self.most).to_dicts()

    @property
    def highlights(self) -> dict[str, Topic]:
        """The few topics to see first, by their headings."""
        sure = [topic for topic in self.rising if topic["significant"] and topic["forecast"] >= _WORTH_A_HEADLINE]
        fallen = [topic for topic in self.falling if topic["significant"] and topic["last_7d"] < topic["previous_7d"]]
        contenders = {
            "Biggest riser": sure,
            "Biggest gap": self.gaps,
            "Brand new": [topic for topic in sure if topic["kind"] == "new"],
            "Biggest fall": sorted(fallen, key=lambda topic: topic["last_7d"] - topic["previous_7d"]),
            "Also rising": sure,
        }
        chosen: dict[str, Topic] = {}
        for heading, topics in contenders.items():
            taken = {topic["row"] for topic in chosen.values()}
            if len(chosen) < _HIGHLIGHTS and (free := [topic for topic in topics if topic["row"] not in taken]):
                chosen[heading] = free[0]
        return chosen

    @property
    def detailed(self) -> list[Topic]:
        return list({topic["row"]: topic for topic in (*self.rising, *self.gaps, *self.falling)}.values())

    @cached_property
    def counts(self) -> dict[str, int]:
        significant = self._live.filter("significant")
        return {
            "rising": len(self._live),
            "new": len(significant.filter(kind="new")),
            "surging": len(significant.filter(kind="surging")),
            "hidden_topics": len(self.overview.topics) - len(self._labelled),
            "hidden_queries": int(self.overview.topics["hidden_queries"].sum()),
        }

    @property
    def segments(self) -> list[str]:
        return sorted({entry["segment"] for topic in self.rising for entry in topic["segments"]})

    @property
    def has_users(self) -> bool:
        return bool(self.overview.topics["users"].count())

    @cached_property
    def download(self) -> list[str]:
        """A header, and a line for each of `rising`, as CSV that is safe in a spreadsheet."""
        first_seen = pl.col("first_seen").cast(pl.Datetime("us", "UTC"))
        table = self._live.head(self.most).select(*_DOWNLOADED, first_seen, "^(forecast|low|high)_.*$")
        table = table.with_columns(pl.col("queries").list.head(5).list.eval(pl.element().str.head(100)))
        header = to_csv(table.clear())
        return [header, *(to_csv(row).removeprefix(header) for row in table.iter_slices(1))]

    def topic(self, row: Mapping[str, Any]) -> Topic:
        """A row of the topics table, with all that is shown of it."""
        overview, number = self.overview, row["row"]
        series = overview.series(number)
        # A day that has only begun would look like a collapse.
        whole = {name: values[: len(values) - overview.is_partial] for name, values in series.items()}
        is_recent = overview.now - row["first_seen"] < 300 * DAY
        return {
            **row,
            **{name: row[f"{name}_{overview.horizon}"] for name in ("forecast", "low", "high")},
            "horizons": [name.removeprefix("forecast_") for name in row if name.startswith("forecast_")],
            "change": row["last_7d"] / row["previous_7d"] - 1 if row["previous_7d"] else None,
            "is_recent": is_recent and to_datetime(overview.now).year == to_datetime(row["first_seen"]).year,
            "why": why_listed(row),
            "series": whole,
            "can_draw": sum(map(bool, whole["searches"])) >= _LEAST_TO_DRAW - 1
            and len(whole["start"]) >= _LEAST_TO_DRAW,
            "spark": series["searches"][-_SPARK_PERIODS:],
            "gap": self._gaps.get(row["topic_id"]),
            **{name: of_row(getattr(overview, name), number) for name in ("members", "clicked", "segments")},
        }

    def _topics(self, table: pl.DataFrame) -> list[Topic]:
        return list(map(self.topic, table.iter_rows(named=True)))

    @cached_property
    def _labelled(self) -> pl.DataFrame:
        return self.overview.topics.filter(pl.col("label") != UNLABELLED)

    @cached_property
    def _live(self) -> pl.DataFrame:
        return self._labelled.filter(pl.col("kind").is_in(LIVE_KINDS))

    @cached_property
    def _gaps(self) -> dict[str, Topic]:
        return {gap["topic_id"]: gap for gap in worth_showing(self.overview.gaps).iter_rows(named=True)}

"""From a workspace to its table of topics."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.feedback import note, warn
from upwell.logs.rules import NOISE_RULES
from upwell.logs.searches import UNKNOWN_USER
from upwell.pipeline.caveats import note_whole_periods
from upwell.pipeline.forecasts import forecast_columns
from upwell.pipeline.recent import Recent, recent_searches
from upwell.pipeline.state import state_at
from upwell.pipeline.view import View
from upwell.text.keys import topic_ids
from upwell.topics import labels
from upwell.topics.bursts import bursty_rows
from upwell.topics.clicks import most_clicked
from upwell.topics.edits import Edited, apply_edits
from upwell.topics.kinds import NEW_FOR_DAYS, by_distinct_users, classify
from upwell.topics.request import KINDS, LIVE_KINDS, Request
from upwell.topics.timeline import NUMBER, Timeline

if TYPE_CHECKING:
    from upwell.actions.catalog import Catalog

_LEAST_USERS = 2
_MUCH_NOISE = 0.2
_LONGEST_CHAIN = 4
"""Of variants that stand for variants, as a typo may for another typo."""
_COLUMNS = (
    "topic_id", "kind", "label", "queries", "first_seen", "last_seen", "searches", "users", "last_7d",
    "previous_7d", "significant", "bursty", "chance", "times_usual", "stands_for", "hidden_queries",
)  # fmt: skip


@dataclass(frozen=True)
class Listing:
    """Topics or variants, with their evidence. Table row `i` counts the keys whose entry in `rows` is `i`."""

    table: pl.DataFrame
    rows: Array
    recent: Recent

    def only(self, condition: pl.Expr) -> "Listing":
        table = self.table.filter(condition)
        renumbered = np.full(len(self.table) + 1, -1, NUMBER)
        renumbered[table["row"].to_numpy()] = np.arange(len(table))
        searches = self.recent.searches.with_columns(
            row=renumbered[self.recent.searches["row"].to_numpy()].astype(np.int64)
        )
        return Listing(
            table.with_columns(row=np.arange(len(table))),
            renumbered[self.rows],
            self.recent._replace(searches=searches.filter(pl.col("row") >= 0)),
        )


@dataclass(frozen=True)
class Analysis:
    view: View
    request: Request
    state: Timeline | None = None
    """The timeline at T, if it is at hand."""

    def __reduce__(self) -> tuple[type["Analysis"], tuple[View, Request]]:
        """Another worker reads the saved state for itself."""
        return Analysis, (self.view, self.request)

    @cached_property
    def edited(self) -> Edited:
        state = self.state or state_at(self.view, self.request.method, self.request.semantic).timeline
        return apply_edits(state, self.view.settings.topics, self.view.manifest.language)

    @property
    def timeline(self) -> Timeline:
        return self.edited.timeline

    @property
    def show_rare(self) -> bool:
        return self.request.show_rare or self.view.manifest.prefiltered

    @cached_property
    def kinds(self) -> pl.DataFrame:
        return self.kinds_among(None)

    def kinds_among(self, suspects: Array | None) -> pl.DataFrame:
        return classify(self.timeline, suspects).filter(~pl.col("topic").is_in(self.edited.muted))

    def topics(self) -> pl.DataFrame:
        """The topics of the kinds asked for, most important first, with labels and forecasts."""
        self.view.require_warmed_up()
        kinds, listings = self.request.kinds, []
        if kinds != ("variant",):
            listings.append(self.listing(self.kinds.filter(pl.col("kind").is_in(kinds))))
        if "variant" in kinds:
            listings.append(self.variants())
        _report_noise(listings[0].recent)
        note_whole_periods(self.view)
        return ranked(pl.concat(map(self.finished, listings), how="diagonal_relaxed"))

    def unclassified(self, topics: Array, kind: str) -> pl.DataFrame:
        """Rows like those of `kinds`, without any evidence."""
        return self.kinds.clear(len(topics)).with_columns(topic=topics.astype(np.int64), kind=pl.lit(kind))

    def listing(
        self, table: pl.DataFrame, rows: Array | None = None, extra: Collection[str] = (), since: int | None = None
    ) -> Listing:
        """Add the counts of the last 28 days to rows of `kinds`, and drop those that too few people searched for."""
        timeline = self.timeline
        rows = timeline.rows_of(table["topic"].to_numpy()) if rows is None else rows
        reach = min(timeline.before(NEW_FOR_DAYS), timeline.before(7, 2))
        if "falling" in table["kind"]:
            # A topic that has fallen silent is labelled by what was typed before.
            reach = timeline.before(NEW_FOR_DAYS, 3 if timeline.period.days > 7 else 2)
        since = reach if since is None else min(since, reach)
        extra = [*extra, *["clicks"] * (self.request.catalog is not None)]
        recent = recent_searches(self.view, timeline, np.flatnonzero(rows >= 0), since, set(extra))
        searches = recent.searches.with_columns(row=rows[recent.searches["number"].to_numpy()].astype(np.int64))
        is_evidence = searches["time"] >= table["evidence_from"].gather(searches["row"])
        table = table.with_columns(row=np.arange(len(table))).join(
            _counts(searches.with_columns(is_evidence=is_evidence), timeline),
            on="row",
            how="left",
            maintain_order="left",
        )
        # Counts by period have no hours to be bursty in.
        bursty = bursty_rows(searches.clear() if timeline.period.counted else searches, recent.site_hours)
        table = by_distinct_users(table).with_columns(bursty=pl.col("row").is_in(bursty.implode()))
        enough = (pl.col("users") >= _LEAST_USERS) | (pl.col("anonymous") >= labels.LEAST_SEARCHES)
        fallen = (pl.col("kind") == "falling") & pl.col("last_seen").is_not_null()
        return Listing(table, rows, recent._replace(searches=searches)).only(enough | fallen)

    def finished(self, listing: Listing) -> pl.DataFrame:
        """The table of topics, in the listing's order."""
        forecasts = forecast_columns(self.view, self.timeline, listing.table, listing.rows, self.request)
        table = self.described(listing).hstack(forecasts)
        if self.catalog is None:
            return table
        return table.hstack(self.catalog.describe(table, self._most_clicked(listing), self.view.manifest.language))

    @cached_property
    def catalog(self) -> "Catalog | None":
        if self.request.catalog is None:
            return None
        from upwell.actions.catalog import Catalog

        return Catalog.read(self.request.catalog)

    def clicked_titles(self, listing: Listing) -> pl.DataFrame:
        """`row, title, clicks` of each topic's most clicked documents. Without a catalog, ids stand for titles."""
        clicked = self._most_clicked(listing)
        if self.catalog is not None:
            clicked = clicked.join(self.catalog.products, on="document", how="left", maintain_order="left")
        return clicked.select("row", "clicks", title=pl.coalesce(pl.col("^title$"), "shown_as"))

    def _most_clicked(self, listing: Listing) -> pl.DataFrame:
        lately = listing.recent.searches.filter(pl.col("time") >= self.timeline.before(NEW_FOR_DAYS))
        return most_clicked(lately, self.show_rare)

    def variants_with_reasons(self) -> pl.DataFrame:
        self.view.require_warmed_up()
        listing = self.variants()
        reasons = self.timeline.latest_changes(listing.table["topic"].to_numpy())["reason"]
        return ranked(self.described(listing).with_columns(reason=reasons.cast(pl.String)))

    def described(self, listing: Listing) -> pl.DataFrame:
        timeline, topics = self.timeline, listing.table["topic"].to_numpy()
        table = listing.table.join(self._labels(listing.recent.searches), on="row", how="left", maintain_order="left")
        renamed = pl.col("topic").replace_strict(self.edited.labels, default=None, return_dtype=pl.String)
        table = table.with_columns(
            topic_id=topic_ids(pl.Series(timeline.keys[topics])),
            label=pl.coalesce(pl.when(pl.col("kind") != "variant").then(renamed), "label"),
            first_seen=timeline.first_seen[topics],
            users=pl.when(bool(timeline.site["users"].sum())).then("users"),
            times_usual=pl.when(pl.col("kind") != "new", pl.col("expected") > 0)
            .then(pl.col("observed") / pl.col("expected"))
            .round(2),
            stands_for=pl.coalesce(pl.col("^stands_for$"), pl.lit(None, pl.String)),
        )
        return table.select(*_COLUMNS, "stake")

    def _labels(self, searches: pl.DataFrame) -> pl.DataFrame:
        recent = pl.col("count") * (pl.col("time") >= self.timeline.before(NEW_FOR_DAYS))
        return labels.describe(labels.phrasings(searches.with_columns(recent=recent), self.show_rare))

    def variants(self) -> Listing:
        timeline = self.timeline
        variants = np.flatnonzero(timeline.variant & ~np.isin(timeline.topics, self.edited.muted))
        rows = np.full(len(timeline.keys), -1, NUMBER)
        rows[variants] = np.arange(len(variants))
        listing = self.listing(self.unclassified(variants, "variant"), rows)

        originals = timeline.via[listing.table["topic"].to_numpy()]
        for _ in range(_LONGEST_CHAIN):
            originals = np.where(timeline.variant[originals], timeline.via[originals], originals)
        typed = recent_searches(self.view, timeline, np.unique(originals), timeline.before(NEW_FOR_DAYS, 2)).searches
        names = self._labels(typed.with_columns(row="number"))
        stands_for = pl.Series(originals).replace_strict(names["row"], names["label"], default=labels.UNLABELLED)
        table = listing.table.with_columns(stands_for=stands_for.cast(pl.String), stake=pl.col("searches").cast(float))
        return Listing(table, listing.rows, listing.recent)


def _counts(searches: pl.DataFrame, timeline: Timeline) -> pl.DataFrame:
    time, count, known = pl.col("time"), pl.col("count"), pl.col("user") != UNKNOWN_USER
    month, week = time >= timeline.before(NEW_FOR_DAYS), time >= timeline.before(7)
    return searches.group_by("row").agg(
        searches=(count * month).sum(),
        users=pl.col("user").filter(month & known).n_unique().cast(pl.Int64),
        anonymous=(count * (month & ~known)).sum(),
        last_7d=(count * week).sum(),
        previous_7d=(count * (~week & (time >= timeline.before(7, 2)))).sum(),
        last_seen=time.max(),
        witnesses=pl.col("user").filter("is_evidence", known).n_unique() + count.filter("is_evidence", ~known).sum(),
    )


def ranked(table: pl.DataFrame) -> pl.DataFrame:
    """Sustained, significant demand first; within that, the demand at stake, discounted by the doubt about it."""
    group = pl.col("kind").replace_strict(dict(zip(KINDS, (0, 0, 1, 2), strict=True)), return_dtype=pl.Int8)
    importance = pl.col("stake") * (1.02 - pl.col("chance").fill_null(0))
    over = pl.col("kind").is_in(LIVE_KINDS) & (pl.col("last_7d") == 0)
    lesser = [over, ~pl.col("significant"), pl.col("bursty"), pl.col("label") == labels.UNLABELLED]
    return table.sort(group, *lesser, -importance.round(6), "topic_id").drop("stake")


def _report_noise(recent: Recent) -> None:
    counts = {rule: rows for rule, rows in recent.set_aside.most_common() if rule in NOISE_RULES}
    if counts:
        listed = ", ".join(
            f"{rows:,} {rule}" for rule, rows in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        )
        note(f"Recent rows set aside: {listed}. --keep RULE counts them.")
    for rule, rows in counts.items():
        if (share := rows / (recent.used_rows + sum(counts.values()))) > _MUCH_NOISE:
            warn(f"The {rule} rule set aside {share:.0%} of recent rows; if they are real searches, use --keep {rule}.")

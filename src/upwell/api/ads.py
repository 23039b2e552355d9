"""Calls for advertisers."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from upwell.api.base import Calls
from upwell.api.topics import TopicCalls
from upwell.errors import UpwellError, choose
from upwell.feedback import counted, note
from upwell.settings import Viewing

if TYPE_CHECKING:
    from upwell.actions.ads.bids import Bids
    from upwell.files.sources import Source
    from upwell.pipeline.view import View

TABLES = ("topics", "words", "terms", "converting", "negatives", "summary", "models", "next", "rising")


class AdCalls(Calls):
    def export_ads(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        campaign: str = "Rising topics",
        match_type: str = "phrase",
        final_url: str | None = None,
        report: Source | None = None,
        negatives: bool = False,
        target_cpa: float | None = None,
        max_keywords: int = 20,
        all: bool = False,
        kind: str | list[str] | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """Paused keywords for Google Ads Editor, in one ad group for each significant rising topic.

        `report` is a search-terms report: what it bids on or excludes is left out, and with `negatives` its waste
        is added as negative keywords. `{query}` in `final_url` stands for the keyword. `all` also takes topics
        that chance could explain.
        """
        from upwell.actions.ads.editor import Campaign, keyword_rows, with_negatives
        from upwell.files.output import write_table

        plan, language = (Campaign(campaign, match_type, final_url, max_keywords), self._store.manifest().language)
        if negatives and report is None:
            raise UpwellError("--negatives takes them from a search-terms report; name one with --report.")
        self._check_output(file, report)
        account = None if report is None else Account([report], language=language, target_cpa=target_cpa).bids
        topics = TopicCalls(self._store.root).topics(
            kind=kind, method=method, semantic=semantic, show_rare=show_rare, **viewing
        )
        chosen = topics if all else topics.filter("significant")
        if doubtful := len(topics) - len(chosen):
            note(f"Left out {counted(doubtful, 'topic')} that chance could explain; --all takes them too.")
        taken = pl.Series(dtype=pl.UInt64) if account is None else account.report.decided_keys(language)
        rows = keyword_rows(chosen, plan, taken, language)
        note(f"{counted(len(rows), 'paused keyword')} in {counted(rows['Ad Group'].n_unique(), 'ad group')}.")
        if account is not None and negatives:
            waste = account.negatives().filter("waste", ~pl.col("added").fill_null(False))
            keywords, rows = len(rows), with_negatives(rows, waste)
            note(f"{counted(len(rows) - keywords, 'negative')} from {len(waste):,} shown to be waste.")
        if file is not None:
            write_table(rows, file)
        return rows

    def _early_series(self, keys: pl.Series, before: int | None) -> pl.DataFrame:
        from upwell.actions.ads.early import early_series

        def answer(view: View) -> pl.DataFrame:
            return early_series(replace(view, settings=replace(view.settings, as_of=before)), keys)

        return self._view(answer, {})


class Account:
    """One or two search-terms reports, read once for any number of tables."""

    def __init__(
        self,
        reports: list[Source],
        *,
        workspace: str | os.PathLike[str] | AdCalls | None = None,
        target_cpa: float | None = None,
        language: str | None = None,
        **reading: Any,
    ) -> None:
        if target_cpa is not None and not 0 < target_cpa < float("inf"):
            raise UpwellError("--target-cpa takes what a conversion is worth, above zero.")
        self._workspace = AdCalls(workspace) if isinstance(workspace, str | os.PathLike) else workspace
        self._reports, self._target_cpa, self._language, self._reading = (reports, target_cpa, language, reading)

    @cached_property
    def bids(self) -> Bids:
        from upwell.actions.ads.bids import Bids, in_date_order
        from upwell.actions.ads.report import read_report
        from upwell.text.words import check_language

        language = check_language(self._language or "english")
        if self._workspace is not None:
            asked, language = self._language and language, self._workspace._store.manifest().language
            if asked and asked != language:
                raise UpwellError(f"The workspace was created with --language {language}, so leave that option out.")
        *earlier, report = in_date_order([read_report(one, language, **self._reading) for one in self._reports])
        series = self._workspace._early_series if self._workspace else None
        return Bids(report, language, next(iter(earlier), None), self._target_cpa, series)

    def offers(self, show: str) -> bool:
        """Whether the inputs that this table needs were given."""
        return {"next": len(self._reports) > 1, "rising": self._workspace is not None}.get(show, True)

    def table(self, show: str) -> pl.DataFrame:
        if choose({name: name for name in TABLES}, show, "table") != "rising":
            return pl.DataFrame(getattr(self.bids, show)())
        if self._workspace is None:
            raise UpwellError("Rising topics come from a workspace; name one with -w.")
        return self.bids.scored(TopicCalls(self._workspace._store.root).topics(show_rare=True))


def bids(
    *reports: Source,
    show: str = "topics",
    workspace: str | os.PathLike[str] | AdCalls | None = None,
    target_cpa: float | None = None,
    language: str | None = None,
    query_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """One table about a Google Ads search-terms report, or about the later of two.

    `show` is topics, words or terms for totals; converting for terms to add; negatives for costly ones; summary;
    models for the AUC of biddedness; next, given two reports; or rising, given a `workspace`.
    """
    reading = {"query_column": query_column, "format": format, "encoding": encoding}
    return Account(list(reports), workspace=workspace, target_cpa=target_cpa, language=language, **reading).table(show)

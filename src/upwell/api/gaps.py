"""Calls about how well rising demand is answered."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from upwell.api.base import Calls
from upwell.clock import Duration
from upwell.errors import choose
from upwell.settings import Viewing

if TYPE_CHECKING:
    from upwell.engines.definitions import DefinitionSource
    from upwell.engines.results import Template
    from upwell.files.sources import Source
    from upwell.relevance.model import Model


class GapCalls(Calls):
    def gaps(
        self,
        *,
        engine: str | None = None,
        template: Template | None = None,
        rate: float = 5,
        title_field: str | None = None,
        relevance: Model | str | os.PathLike[str] | None = None,
        definitions: DefinitionSource | None = None,
        candidates: Source | None = None,
        catalog: Source | None = None,
        horizon: Duration | None = None,
        model: str | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """Rising topics by the searches expected to go unanswered, which is null where nothing can tell.

        `engine` is searched with `template`, at most `rate` times a second. The `relevance` model scores
        `candidates`, or else the engine's results by the signals in `definitions`.
        """
        from upwell.actions.gaps.results import Judges
        from upwell.pipeline.gaps import gaps

        judges = Judges.of(engine, template, rate, title_field, relevance, definitions, candidates)
        asked = {"horizon": horizon, "model": model, "method": method, "semantic": semantic, "catalog": catalog}
        return self._analyse(lambda analysis: gaps(analysis, judges), viewing, show_rare=show_rare, **asked)

    def export_synonyms(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        to: str = "solr",
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> pl.DataFrame:
        """Variants as synonym rules, with their evidence. `file` gets them in the form that `to` names."""
        from upwell.actions.synonyms import WRITERS, synonym_rules
        from upwell.files.output import replacing

        write = choose(WRITERS, to, "engine")
        self._check_output(file)
        rules = self._analyse(
            lambda analysis: synonym_rules(analysis.variants_with_reasons()),
            viewing,
            method=method,
            semantic=semantic,
            show_rare=show_rare,
        )
        if file is not None:
            with replacing(Path(file)) as draft:
                draft.write_text(write(rules), encoding="utf-8", newline="\n")
        return rules

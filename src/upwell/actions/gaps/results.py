"""Judges topics by what their queries find: in the engine itself, or in a table of candidates."""

import os
from dataclasses import dataclass
from inspect import signature
from typing import TYPE_CHECKING, Any

import polars as pl

from upwell.errors import UpwellError
from upwell.files.sources import Source

if TYPE_CHECKING:
    from upwell.engines.definitions import Definitions, DefinitionSource
    from upwell.engines.results import Searcher, Template
    from upwell.relevance.model import Model

_TOP_RESULTS, _TITLES = 5, 3


@dataclass(frozen=True)
class Judges:
    """What there is to ask besides the log."""

    searcher: "Searcher | None" = None
    model: "Model | None" = None
    definitions: "Definitions | None" = None
    candidates: Source | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Judges":
        """Removes the arguments of `of` from `options`."""
        return cls.of(**{name: options.pop(name) for name in signature(cls.of).parameters if name in options})

    @classmethod
    def of(
        cls,
        engine: str | None = None,
        template: "Template | None" = None,
        rate: float = 5,
        title_field: str | None = None,
        relevance: "Model | str | os.PathLike[str] | None" = None,
        definitions: "DefinitionSource | None" = None,
        candidates: Source | None = None,
    ) -> "Judges":
        if engine is None and (template is not None or definitions is not None):
            raise UpwellError("--template and --definitions describe an engine; name it with --engine.")
        if relevance is None and (candidates is not None or definitions is not None):
            raise UpwellError("--candidates and --definitions are for a model; name it with --relevance.")
        if relevance is not None and candidates is None and definitions is None:
            raise UpwellError("--relevance needs signals: a --candidates table, or --engine with --definitions.")
        searcher = model = defined = None
        if engine is not None:
            from upwell.engines.definitions import read_definitions
            from upwell.engines.results import Searcher

            searcher = Searcher(engine, template, rate, title_field)
            defined = None if definitions is None else read_definitions(definitions)
            if defined and searcher.is_solr:
                raise UpwellError("Signals cannot be fetched from Solr; give them in a --candidates table.")
        if relevance is not None:
            from upwell.relevance.model import load

            model = load(relevance)
        return cls(searcher, model, defined, candidates)

    def ask_engine(self, queries: pl.DataFrame) -> pl.DataFrame:
        """`row, query, searches` with each query's `hits`, `titles` and perhaps `none_relevant`."""
        assert self.searcher is not None
        with self.searcher.client as client:
            id_field = self.definitions.id_field if self.definitions else "_id"
            found = queries.hstack(self.searcher.search(queries["query"].to_list(), id_field)).drop_nulls("hits")
            if self.model is None or self.definitions is None:
                return found
            from upwell.engines.signals import fetch_signals

            pairs = found.select("query", doc_id="documents").explode("doc_id").drop_nulls()
            pairs = pairs.unique(maintain_order=True)
            chances = pl.DataFrame(schema={"query": pl.String, "none_relevant": pl.Float64})
            if len(pairs):
                chances = _none_relevant(self.model.predict(fetch_signals(client, self.definitions, pairs)))
        return found.join(chances, on="query", how="left").with_columns(pl.col("none_relevant").fill_null(1))

    def score_candidates(self) -> pl.DataFrame:
        """`query, none_relevant`. A table has no order to rely on, so its best candidates count as the top."""
        assert self.model is not None
        return _none_relevant(self.model.predict(self.candidates).sort("score", descending=True))


def _none_relevant(scored: pl.DataFrame) -> pl.DataFrame:
    """The results are taken to be independent."""
    chance = (1 - pl.col("probability").head(_TOP_RESULTS)).product()
    return scored.group_by(query=pl.col("query_id").cast(pl.String)).agg(none_relevant=chance)


def engine_rates(found: pl.DataFrame, topics: int) -> pl.DataFrame:
    """For each topic's row: the top query's `engine_hits` and `top_titles`, and the share that finds nothing."""
    top = found.unique("row", keep="first").select(
        "row", engine_hits="hits", top_titles=pl.col("titles").list.drop_nulls().list.head(_TITLES)
    )
    shown = _rows(topics).join(top, on="row", how="left", maintain_order="left").drop("row")
    return shown.hstack(rates(found.with_columns(rate=pl.col("hits") == 0), topics, "engine"))


def rates(queries: pl.DataFrame, topics: int, source: str) -> pl.DataFrame:
    """The mean `rate` of each topic's queries, by their `searches`; and of all other queries, as the usual rate."""
    mean = (pl.col("rate") * pl.col("searches")).sum() / pl.col("searches").sum()
    others = queries.filter(~pl.col("row").is_between(0, topics - 1))
    usual = others.select(mean).item() if len(others) else 0.0
    table = _rows(topics).join(queries.group_by("row").agg(rate=mean), on="row", how="left", maintain_order="left")
    return table.select(pl.col("rate").alias(f"{source}_rate"), pl.repeat(usual, topics).alias(f"{source}_usual"))


def _rows(count: int) -> pl.DataFrame:
    return pl.select(row=pl.int_range(count, dtype=pl.Int64))

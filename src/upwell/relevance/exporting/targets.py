"""Exports a portable model to the engine or format that the user names."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upwell.engines.definitions import Definitions, DefinitionSource, read_definitions
from upwell.errors import UpwellError, choose
from upwell.feedback import note, warn
from upwell.files.columns import listing
from upwell.files.output import check_output, replacing
from upwell.relevance.exporting import plugins
from upwell.relevance.exporting.painless import painless_script
from upwell.relevance.exporting.search import search_body, template_text
from upwell.relevance.exporting.thresholds import solr_reach
from upwell.relevance.features.design import Feature
from upwell.relevance.inputs.columns import literal_name
from upwell.relevance.model import Model, load
from upwell.relevance.models.forest import LEAF, Forest

_ZOOKEEPER_BYTES = 1_000_000


@dataclass(frozen=True)
class _Export:
    forest: Forest
    features: tuple[Feature, ...]
    name: str
    score_signal: str | None
    definitions: Definitions | None

    def xgboost(self) -> str:
        return _json(plugins.xgboost_trees(self.forest, self._feature_set("by name")))

    def ranklib(self) -> str:
        self._feature_set("in exactly this order")
        return plugins.ranklib_text(self.forest)

    def elasticsearch(self) -> str:
        return _json(plugins.upload_body(self.name, "model/xgboost+json", self.xgboost()))

    def opensearch(self) -> str:
        # OpenSearch 3.2 to 3.7 send a missing feature the wrong way in XGBoost's format.
        return _json(plugins.upload_body(self.name, "model/ranklib", self.ranklib()))

    def solr(self) -> str:
        thresholds = self.forest.values[self.forest.features != LEAF]
        if (solr_reach(thresholds) != thresholds).any():
            warn("Solr cannot express some thresholds this close to zero; scale the smallest signals up.")
        text = _json(plugins.solr_model(self.forest, self._feature_set("by name"), self.name))
        if len(text) > _ZOOKEEPER_BYTES:
            warn("SolrCloud stores models of up to 1 MB; load this one through DefaultWrapperModel.")
        return text

    def painless(self) -> str:
        if self.definitions:
            return template_text(search_body(self.forest, self.features, self.definitions))
        return _json(painless_script(self.forest, self.features, self.score_signal))

    def featureset(self) -> str:
        if not self.definitions:
            raise UpwellError("A feature set is made from the file that collect read; name it with --definitions.")
        return _json(plugins.feature_set(self.features, self.definitions, self.name))

    def _feature_set(self, how: str) -> list[str]:
        names = [feature.name for feature in self.features]
        note(f"The engine's feature set must have, {how}: {listing(names, most=len(names))}.")
        return names


TARGETS: dict[str, Callable[[_Export], str]] = {
    "elasticsearch": _Export.elasticsearch,
    "opensearch": _Export.opensearch,
    "solr": _Export.solr,
    "painless": _Export.painless,
    "featureset": _Export.featureset,
    "xgboost": _Export.xgboost,
    "ranklib": _Export.ranklib,
}


def export(
    model: Model | str | os.PathLike[str],
    to: str,
    *,
    output: str | os.PathLike[str] | None = None,
    name: str = "upwell",
    score_signal: str | None = None,
    definitions: DefinitionSource | None = None,
) -> str:
    """The text that an engine loads, which then gives the scores of `predict`. Written to `output` if given.

    `name` is the model's name in the engine. `score_signal` is the signal that Painless takes from `_score`.
    With the `definitions` that `collect` read, Painless comes as a whole search that computes every signal.
    """
    render = choose(TARGETS, to.lower().removesuffix("+json"), "engine or format")
    loaded = load(model)
    if not loaded.portable or not isinstance(loaded.scorer, Forest):
        raise UpwellError("An engine scores one document at a time, with trees alone: train with --portable.")
    if score_signal is not None:
        score_signal = literal_name(score_signal)
        choose(loaded.design.kinds, score_signal, "signal")
        if render is not _Export.painless or definitions is not None:
            raise UpwellError("--score-signal is only for --to painless without --definitions.")
    defined = None if definitions is None else _covering(loaded, definitions)
    if output is not None:
        check_output(Path(output), [model, definitions])
    text = render(_Export(loaded.scorer, loaded.design.features, name, score_signal, defined)) + "\n"
    if output is not None:
        with replacing(Path(output)) as draft:
            draft.write_text(text, encoding="utf-8")
    return text


def _covering(model: Model, source: DefinitionSource) -> Definitions:
    definitions = read_definitions(source)
    if absent := [signal for signal in model.signals if signal not in definitions.names]:
        raise UpwellError(f"{definitions.source} does not define {listing(absent)}, which the model needs.")
    return definitions


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)

"""A whole search that reranks by a model, with every signal computed by the engine and no plugin.

A script hears only one score, and a model has a signal for each text query. But trees ask only between which
two thresholds a score lies. So each query scores that step's number times a unit of its own, the engine adds
these up, and the script takes the sum apart like the digits of a number. Nothing is rounded while the sum is
below 2^24; trees that need more steps are split into groups, whose scores the engine adds up in turn.
"""

import json
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from upwell.engines.definitions import Definitions, Query
from upwell.errors import UpwellError
from upwell.relevance.exporting.painless import painless_script
from upwell.relevance.exporting.plugins import digits
from upwell.relevance.features.design import Feature
from upwell.relevance.models.forest import Forest

WINDOW = 100
_EXACT_IN_FLOAT32 = 2**24
_MOST_QUERIES = 200
"""An engine takes 1,024 clauses, and each word of each query is one."""
_STEP = """
int step = 0;
float score = (float) _score;
for (def cut : params.cuts) { if (score <= ((Number) cut).floatValue()) { break; } step++; }
return step * (int) params.unit;
""".strip()

Cuts = dict[int, set[float]]
"""The thresholds of each feature that is a query's score."""


def search_body(forest: Forest, features: Sequence[Feature], definitions: Definitions) -> dict[str, Any]:
    scored = {index for index, feature in enumerate(features) if feature.signal in definitions.queries}
    groups = _groups(forest, scored)
    too_fine = any(_steps(cuts) > _EXACT_IN_FLOAT32 for _, cuts in groups)
    if too_fine or sum(len(cuts) for _, cuts in groups) > _MOST_QUERIES:
        raise UpwellError(
            f"This model's {len(scored)} text scores are too many for a search without a plugin; "
            "train on fewer with --ignore, or export --to opensearch or elasticsearch."
        )
    parts = [_scoring(forest.only(trees), cuts, features, definitions) for trees, cuts in groups]
    model = {"rescore_query": {"bool": {"must": parts}}, "query_weight": 0, "rescore_query_weight": 1}
    return {"query": definitions.retrieve, "rescore": {"window_size": WINDOW, "query": model}}


def template_text(body: dict[str, Any]) -> str:
    """JSON in which the placeholder is the only thing in double braces, whatever a category is called."""
    text = json.dumps(body, separators=(",", ":"), allow_nan=False)
    return re.sub(r'"equals":"(?:[^"\\]|\\.)*"', lambda level: level[0].replace("{", "\\u007b"), text)


def _groups(forest: Forest, scored: Collection[int]) -> list[tuple[list[int], Cuts]]:
    """Each tree joins the group to which it adds the fewest steps, if any has room."""
    groups: list[tuple[list[int], Cuts]] = []
    for tree in range(len(forest.roots)):
        nodes, own = forest.nodes_of(tree), Cuts()
        for feature, threshold in zip(forest.features[nodes].tolist(), forest.values[nodes], strict=True):
            if feature in scored:
                # No score is negative, so a threshold below zero needs no step.
                own.setdefault(feature, set()).update([float(digits(threshold))] if threshold >= 0 else [])
        sizes = [(_steps(_united(cuts, own)), index) for index, (_, cuts) in enumerate(groups)]
        roomy = [(size / _steps(groups[index][1]), index) for size, index in sizes if size <= _EXACT_IN_FLOAT32]
        if roomy:
            index = min(roomy)[1]
            groups[index] = ([*groups[index][0], tree], _united(groups[index][1], own))
        elif len(groups) <= _MOST_QUERIES:
            groups.append(([tree], own))
        else:
            break
    return groups


def _united(one: Cuts, other: Cuts) -> Cuts:
    return one | {feature: cuts | one.get(feature, set()) for feature, cuts in other.items()}


def _steps(cuts: Cuts) -> int:
    return math.prod(len(thresholds) + 1 for thresholds in cuts.values())


def _scoring(forest: Forest, cuts: Cuts, features: Sequence[Feature], definitions: Definitions) -> Query:
    script, steps, unit = painless_script(forest, features, None), [], 1
    for feature, thresholds in sorted(cuts.items()):
        digit = {"cuts": sorted(thresholds), "unit": unit}
        script["params"]["inputs"][feature] |= digit
        query = definitions.queries[features[feature].signal]
        steps.append({"script_score": {"query": query, "script": {"source": _STEP, "params": digit}}})
        unit *= len(thresholds) + 1
    return {"script_score": {"query": {"bool": {"filter": {"match_all": {}}, "should": steps}}, "script": script}}

"""The tree formats of the Elasticsearch and OpenSearch LTR plugins, and of Solr's LTR module."""

from collections.abc import Iterator, Sequence
from typing import Any

from upwell.arrays import Array
from upwell.engines.definitions import Definitions, Query
from upwell.relevance.exporting.thresholds import for_less_than, for_solr
from upwell.relevance.features.design import Feature
from upwell.relevance.models.forest import LEAF, Forest


def digits(value: Array) -> str:
    """Nine significant digits name a float32 exactly."""
    return f"{float(value):.9g}"


def xgboost_trees(forest: Forest, features: Sequence[str]) -> list[dict[str, Any]]:
    """A bare array of trees, which every version of the plugins reads. They add no base score."""
    conditions = for_less_than(forest.values)

    def described(node: int, root: int, depth: int) -> dict[str, Any]:
        if forest.features[node] == LEAF:
            return {"nodeid": node - root, "leaf": float(digits(forest.values[node]))}
        yes, no = (described(child, root, depth + 1) for child in forest.children[node].tolist())
        return {
            "nodeid": node - root,
            "depth": depth,
            "split": features[forest.features[node]],
            "split_condition": float(digits(conditions[node])),
            "yes": yes["nodeid"],
            "no": no["nodeid"],
            # The model learned missing signals as 0.
            "missing": (yes if forest.values[node] >= 0 else no)["nodeid"],
            "children": [yes, no],
        }

    return [described(root, root, 0) for root in forest.roots.tolist()]


def ranklib_text(forest: Forest) -> str:
    """Features go by their position in the feature set, from 1."""

    def split(node: int, opening: str) -> Iterator[str]:
        yield opening
        if forest.features[node] == LEAF:
            yield f"<output>{digits(forest.values[node])}</output>"
        else:
            yield f"<feature>{forest.features[node] + 1}</feature>"
            yield f"<threshold>{digits(forest.values[node])}</threshold>"
            for side, child in zip(("left", "right"), forest.children[node], strict=True):
                yield from split(child, f'<split pos="{side}">')
        yield "</split>"

    lines = ["## LambdaMART", "", "<ensemble>"]
    for number, root in enumerate(forest.roots, start=1):
        lines += [f'<tree id="{number}" weight="1.0">', *split(root, "<split>"), "</tree>"]
    return "\n".join([*lines, "</ensemble>"])


def upload_body(name: str, kind: str, definition: str) -> dict[str, Any]:
    """For `POST _ltr/_featureset/SET/_createmodel`."""
    return {"model": {"name": name, "model": {"type": kind, "definition": definition}}}


def feature_set(features: Sequence[Feature], definitions: Definitions, name: str) -> dict[str, Any]:
    """For `POST _ltr/_featureset/NAME`, in the model's order."""

    def template(feature: Feature) -> Query:
        if feature.signal in definitions.queries:
            return definitions.queries[feature.signal]
        if feature.kind == "equals":
            return {"constant_score": {"filter": {"term": {feature.signal: feature.level}}}}
        return {"function_score": {"field_value_factor": {"field": feature.signal, "missing": 0}}}

    described = [
        {"name": feature.name, "params": ["query"], "template_language": "mustache", "template": template(feature)}
        for feature in features
    ]
    return {"featureset": {"name": name, "features": described}}


def solr_model(forest: Forest, features: Sequence[str], name: str) -> dict[str, Any]:
    """For `PUT /solr/COLLECTION/schema/model-store`, which wants numbers as strings."""
    thresholds = for_solr(forest.values)

    def described(node: int) -> dict[str, Any]:
        if forest.features[node] == LEAF:
            return {"value": digits(forest.values[node])}
        left, right = map(described, forest.children[node])
        feature = features[forest.features[node]]
        return {"feature": feature, "threshold": digits(thresholds[node]), "left": left, "right": right}

    return {
        "class": "org.apache.solr.ltr.model.MultipleAdditiveTreesModel",
        "name": name,
        "features": [{"name": feature} for feature in features],
        "params": {"trees": [{"weight": "1", "root": described(root)} for root in forest.roots]},
    }

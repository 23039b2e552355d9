"""Gradient-boosted trees, grown by LightGBM and kept as a `Forest`."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import lightgbm
import numpy as np

from upwell.arrays import Array
from upwell.relevance.judgements import Judgements
from upwell.relevance.models.forest import LEAF, Forest, Tree

_HIGHEST_GRADE = 10
_HASTE = 4
_TRIAL_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)


@dataclass(frozen=True)
class Recipe:
    leaves: int
    trees: int
    learning_rate: float
    random_thresholds: bool
    sees_query: bool
    """Whether the trees may test the statistics of the query."""
    listwise: bool = False

    @property
    def objective(self) -> str:
        return "rank_xendcg" if self.listwise else "binary"

    def hasty(self) -> "Recipe":
        """Longer steps and as many times fewer trees, for trials and for engines."""
        return replace(self, trees=self.trees // _HASTE, learning_rate=self.learning_rate * _HASTE)

    def __str__(self) -> str:
        return f"{self.trees:,} {self.objective} trees of up to {self.leaves} leaves"


SIZES = (
    Recipe(leaves=4, trees=1200, learning_rate=0.03, random_thresholds=True, sees_query=False),
    Recipe(leaves=12, trees=600, learning_rate=0.03, random_thresholds=False, sees_query=True),
    Recipe(leaves=48, trees=600, learning_rate=0.05, random_thresholds=True, sees_query=True),
)
"""From the most to the least regularised."""


def whole_grades(judgements: Judgements) -> Array:
    """Grades as a ranking loss needs them: small whole numbers from 0."""
    grades = judgements.grades - judgements.grades.min()
    if grades.max() > _HIGHEST_GRADE or (grades % 1 != 0).any():
        return np.asarray(np.round(4 * grades / grades.max()))
    return np.asarray(grades)


def fit_forest(recipe: Recipe, features: Array, judgements: Judgements) -> Forest:
    return forest_of(_boost(recipe, features, judgements))


def try_recipe(recipe: Recipe, features: Array, judgements: Judgements, held_out: Array) -> dict[Recipe, Array]:
    """Scores for the held-out features, under this recipe and under the same one with fewer trees."""
    hasty = recipe.hasty()
    booster = _boost(hasty, features, judgements)
    scores, tried = np.zeros(len(held_out)), {}
    for first, end in pairwise([0, *(round(share * hasty.trees) for share in _TRIAL_SHARES)]):
        if first < booster.current_iteration():
            scores = scores + booster.predict(held_out, first, end - first, raw_score=True, num_threads=1)
        tried[replace(recipe, trees=end * _HASTE)] = scores
    return tried


def _boost(recipe: Recipe, features: Array, judgements: Judgements) -> lightgbm.Booster:
    rows, width = features.shape
    settings = {
        "objective": recipe.objective,
        "num_leaves": recipe.leaves,
        "learning_rate": recipe.learning_rate,
        "extra_trees": recipe.random_thresholds,
        "min_data_in_leaf": int(np.clip(rows // 80, 2, 100)),
        "min_data_in_bin": 1 if rows < 1000 else 3,
        "lambda_l2": float(np.clip(rows / 1000, 1, 30)),
        "feature_fraction": float(np.clip(8 / width, 0.25, 1)),
        "max_bin": 63 if width > 30 else 255,
        "bin_construct_sample_cnt": 20_000,
        "feature_pre_filter": False,
        # Several fits run side by side: OpenMP's own threads crawl as soon as a core is busy with other work.
        "num_threads": 1,
        "force_col_wise": True,
        "deterministic": True,
        "verbose": -1,
    }
    if recipe.listwise:
        rows_of = lightgbm.Dataset(features, whole_grades(judgements), group=np.diff(judgements.starts))
    else:
        rows_of = lightgbm.Dataset(features, judgements.relevant)
    return lightgbm.train(settings | {"metric": "none"}, rows_of, recipe.trees, keep_training_booster=True)


def forest_of(booster: lightgbm.Booster) -> Forest:
    return Forest.of(_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"])


def _tree(root: dict[str, Any]) -> Tree:
    nodes, rows = [root], []
    for node in nodes:
        if "leaf_value" in node:
            rows.append((LEAF, 0.0, 0, 0, node["leaf_value"]))
        else:
            rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0.0))
            nodes += [node["left_child"], node["right_child"]]
    return Tree(*map(np.array, zip(*rows, strict=True)))

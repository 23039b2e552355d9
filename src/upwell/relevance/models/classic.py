"""The paper's four classifiers and those of its future work. A score above 0 means relevant."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from upwell.arrays import Array
from upwell.relevance.metrics import auc
from upwell.relevance.models.forest import LEAF, Forest, Tree
from upwell.relevance.models.scorers import Linear, NaiveBayes, Neighbours, RadialKernel, standardisation

_MOST_ROWS_FOR_A_TREE = 20_000
_MOST_ROWS_FOR_A_KERNEL = 8_000
"""A kernel machine's time grows with the square of its rows."""
_HINGE_ROUNDING = 0.02


def tree(features: Array, relevant: Array, depth: float) -> Forest:
    grown = _grown(features, relevant, int(depth))
    return Forest.of([_exported(grown, _relevant_shares(grown) - 0.5)])


def pruned_tree(features: Array, relevant: Array, complexity: float) -> Forest:
    """As R's rpart: a split must mend this share of the errors that a single leaf makes."""
    grown = _grown(features, relevant, 30)
    shares = _relevant_shares(grown)
    exported = _exported(grown, shares - 0.5)
    costs = np.minimum(shares, 1 - shares) * grown.tree_.n_node_samples
    costs += complexity * costs[0]
    for node in np.flatnonzero(exported.features >= 0)[::-1]:
        below = costs[exported.lefts[node]] + costs[exported.rights[node]]
        if below < costs[node]:
            costs[node] = below
        else:
            exported.features[node] = LEAF
    return Forest.of([exported])


def neighbours(features: Array, relevant: Array, count: float) -> Neighbours:
    return Neighbours(features, relevant.astype(np.uint8), min(int(count), len(features)))


def linear_svm(features: Array, relevant: Array, cost: float) -> Linear:
    """libsvm's objective on standardised features, as R's e1071 has it.

    Rounding the hinge's corner lets L-BFGS solve in a second what takes libsvm minutes at a high cost.
    """
    centre, scale = standardisation(features)
    signed = np.column_stack([(features - centre) / scale, np.ones(len(features))]) * (2 * relevant[:, None] - 1)
    penalties = np.append(np.ones(len(centre)), 0) / (cost * len(features))

    def loss(weights: Array) -> tuple[float, Array]:
        shortfalls = 1 + _HINGE_ROUNDING / 2 - signed @ weights
        slopes = (shortfalls / _HINGE_ROUNDING).clip(0, 1)
        hinges = slopes * (shortfalls - slopes * _HINGE_ROUNDING / 2)
        return hinges.mean() + penalties @ weights**2 / 2, penalties * weights - slopes @ signed / len(signed)

    found = minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", options={"maxiter": 500}).x
    return _unstandardised(found[:-1], found[-1], centre, scale)


def radial_svm(features: Array, relevant: Array, cost: float) -> RadialKernel:
    """With e1071's defaults: standardised features, and a gamma of 1 over their number."""
    kept = np.concatenate([_evenly(np.flatnonzero(side), len(relevant)) for side in (~relevant, relevant)])
    centre, scale = standardisation(features)
    scale = scale * np.sqrt(len(scale))
    machine = SVC(C=cost, gamma=1.0).fit((features[kept] - centre) / scale, relevant[kept])
    return RadialKernel(centre, scale, machine.support_vectors_, machine.dual_coef_[0], float(machine.intercept_[0]))


def naive_bayes(features: Array, relevant: Array) -> NaiveBayes:
    sides = [features[~relevant].astype(np.float64), features[relevant].astype(np.float64)]
    # A floor for each feature, because one for all would let the widest signal drown the rest.
    floors = 1e-3 * standardisation(features)[1] ** 2
    variances = np.maximum([side.var(axis=0) for side in sides], floors)
    prior = float(np.log(len(sides[1]) / len(sides[0])))
    return NaiveBayes(np.array([side.mean(axis=0) for side in sides]), variances, prior)


def logistic(features: Array, relevant: Array, cost: float) -> Linear:
    centre, scale = standardisation(features)
    # Weighing every row by the cost is the same as setting it, whose name differs between scikit-learn's releases.
    fitted = LogisticRegression(max_iter=1000).fit((features - centre) / scale, relevant, np.full(len(relevant), cost))
    return _unstandardised(fitted.coef_[0], fitted.intercept_[0], centre, scale)


def adaboost(features: Array, relevant: Array, trees: float) -> Forest | Linear:
    learner = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=int(trees), random_state=0)
    try:
        boosted = learner.fit(features, relevant)
    except ValueError:  # Not even the first tree beats chance.
        return constant(features, relevant)
    return Forest.of(
        _exported(member, weight * np.where(_relevant_shares(member) > 0.5, 1.0, -1.0))
        for member, weight in zip(boosted.estimators_, boosted.estimator_weights_, strict=False)
    )


def bagging(features: Array, relevant: Array, trees: float) -> Forest:
    return _bagged(features, relevant, int(trees), features_for_a_split=None)


def random_forest(features: Array, relevant: Array, trees: float) -> Forest:
    return _bagged(features, relevant, int(trees), features_for_a_split="sqrt")


def best_signal(features: Array, relevant: Array) -> Linear:
    """The feature with the best AUC either way up, cut where it makes the fewest errors."""
    leads = np.array([auc(column, relevant) - 0.5 for column in features.T])
    best = np.abs(leads).argmax()
    weights = np.zeros(len(leads))
    weights[best] = -1 if leads[best] < 0 else 1
    values, places = np.unique(features[:, best] * weights[best], return_inverse=True)
    errors = np.concatenate([[0], np.cumsum(np.bincount(places, 2.0 * relevant - 1))])
    cuts = np.concatenate([[values[0] - 1], (values[1:] + values[:-1]) / 2, [values[-1] + 1]])
    return Linear(weights, -float(cuts[errors.argmin()]))


def constant(features: Array, relevant: Array) -> Linear:
    """The commoner class."""
    return Linear(np.zeros(features.shape[1]), float(relevant.mean() - 0.5))


def _grown(features: Array, relevant: Array, depth: int) -> Any:
    """With rpart's limits on the size of a node."""
    learner = DecisionTreeClassifier(max_depth=depth, min_samples_split=20, min_samples_leaf=7, random_state=0)
    return learner.fit(features, relevant)


def _bagged(features: Array, relevant: Array, trees: int, features_for_a_split: str | None) -> Forest:
    rows = min(len(features), _MOST_ROWS_FOR_A_TREE)
    forest = RandomForestClassifier(
        trees, max_features=features_for_a_split, max_samples=rows, min_samples_leaf=1 + rows // 1000, random_state=0
    )
    members = forest.fit(features, relevant).estimators_
    return Forest.of(_exported(member, (_relevant_shares(member) - 0.5) / trees) for member in members)


def _relevant_shares(grown: Any) -> Array:
    return np.asarray(grown.tree_.value[:, 0, 1])


def _exported(grown: Any, outputs: Array) -> Tree:
    nodes = grown.tree_
    return Tree(nodes.feature.copy(), nodes.threshold, nodes.children_left, nodes.children_right, outputs)


def _evenly(rows: Array, total: int) -> Array:
    wanted = int(np.ceil(len(rows) * min(_MOST_ROWS_FOR_A_KERNEL / total, 1)))
    return np.asarray(rows[np.linspace(0, len(rows) - 1, wanted).round().astype(int)])


def _unstandardised(weights: Array, intercept: float, centre: Array, scale: Array) -> Linear:
    return Linear(weights / scale, float(intercept - weights / scale @ centre))

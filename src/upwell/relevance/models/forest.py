"""A sum of decision trees, held as flat arrays that no learner's version can outdate."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from upwell.arrays import Array, read_only
from upwell.compiled import kernel

LEAF = -1
_LANES = 64


@dataclass(frozen=True)
class Tree:
    """One tree as a learner gives it. Children come after their parents, and a leaf's are ignored."""

    features: Array
    thresholds: Array
    """A row goes left when its feature is at most this."""
    lefts: Array
    rights: Array
    outputs: Array


@dataclass(frozen=True)
class Forest:
    roots: Array
    features: Array
    """The column that each node tests, or `LEAF`."""
    values: Array
    """In float32: a leaf's output, or the largest value that goes left."""
    children: Array
    """Each node's left and right child. A leaf is its own child."""

    def __post_init__(self) -> None:
        # The kernel checks no bounds, so a damaged file must not get that far.
        nodes, count = np.arange(len(self.features))[:, None], len(self.features)
        leaves = (self.features == LEAF)[:, None]
        sound = (
            all(array.dtype == np.int32 for array in (self.roots, self.features, self.children))
            and (self.values.shape, self.children.shape) == ((count,), (count, 2))
            and np.where(leaves, self.children == nodes, (self.children > nodes) & (self.children < count)).all()
            and ((self.roots >= 0) & (self.roots < count)).all()
            and (self.features >= LEAF).all()
        )
        if not sound:
            raise ValueError("the nodes do not form trees")

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Forest":
        roots, features, values, children = [0], [], [], []
        for tree in trees:
            leaves, nodes = tree.features < 0, np.arange(len(tree.features))
            features.append(np.where(leaves, LEAF, tree.features))
            values.append(np.where(leaves, tree.outputs.astype(np.float32), _rounded_down(tree.thresholds)))
            below = np.where(leaves, nodes, [tree.lefts, tree.rights])
            children.append(roots[-1] + below.T)
            roots.append(roots[-1] + len(nodes))
        return cls(
            np.array(roots[:-1], np.int32),
            np.concatenate(features).astype(np.int32),
            np.concatenate(values),
            np.concatenate(children).astype(np.int32),
        )

    def score(self, features: Array, starts: Array) -> Array:
        if self.features.max() >= features.shape[1]:
            raise ValueError("a tree tests a column that does not exist")
        scores = np.zeros(len(features))
        arrays = (features, self.roots, self.features, self.values, self.children)
        matrix, roots, tests, values, children = map(read_only, arrays)
        _add_leaves(matrix, roots, tests, values, children, np.empty(_LANES, np.int32), scores)
        return scores

    def nodes_of(self, tree: int) -> slice:
        return slice(self.roots[tree], self.roots[tree + 1] if tree + 1 < len(self.roots) else None)

    def only(self, trees: Iterable[int]) -> "Forest":
        def alone(nodes: slice) -> Tree:
            lefts, rights = (self.children[nodes] - nodes.start).T
            return Tree(self.features[nodes], self.values[nodes], lefts, rights, self.values[nodes])

        return Forest.of(alone(self.nodes_of(tree)) for tree in trees)

    def without_negative_leaves(self) -> "Forest":
        """The same order of rows, with each tree raised until its lowest leaf is 0."""
        leaves = self.features == LEAF
        lowest = np.minimum.reduceat(np.where(leaves, self.values, np.inf), self.roots)
        floors = np.repeat(lowest, np.diff(self.roots, append=len(leaves)))
        return replace(self, values=np.where(leaves, self.values - floors, self.values))


def _rounded_down(thresholds: Array) -> Array:
    """For a float32 x, x <= t exactly when x is at most the largest float32 that is not above t."""
    limit = np.finfo(np.float32).max / 2
    near = thresholds.clip(-limit, limit).astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)


@kernel
def _add_leaves(
    matrix: Array, roots: Array, features: Array, values: Array, children: Array, at: Array, scores: Array
) -> None:
    # Rows descend side by side and without branches, which a processor could only guess at.
    for first in range(0, len(matrix), len(at)):
        lanes = min(len(at), len(matrix) - first)
        for root in roots:
            for lane in range(lanes):
                at[lane] = root
            descending = True
            while descending:
                descending = False
                for lane in range(lanes):
                    node = np.uint32(at[lane])
                    value = matrix[np.uint64(first + lane), np.uint32(max(features[node], 0))]
                    child = children[node, np.uint32(value > values[node])]
                    descending |= features[np.uint32(child)] != LEAF
                    at[lane] = child
            for lane in range(lanes):
                scores[first + lane] += values[at[lane]]

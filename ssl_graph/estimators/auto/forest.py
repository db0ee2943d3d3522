"""A fitted scikit-learn forest as plain arrays, so that it is stored without pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees are numbered in one run. A leaf lists the few classes in it."""

    roots: np.ndarray
    features: np.ndarray  # Negative at a leaf.
    thresholds: np.ndarray
    children: np.ndarray  # (nodes, 2)
    leaf_classes: np.ndarray  # (2, entries): a node, and a class in it,
    leaf_shares: np.ndarray  # with its share there.

    @classmethod
    def of(cls, forest: Any) -> Self:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children, places, shares = [], [], []
        for tree, root in zip(trees, roots, strict=True):
            children.append(root + np.c_[tree.children_left, tree.children_right])
            node, label = np.nonzero(tree.value[:, 0] * (tree.feature < 0)[:, None])
            places.append([root + node, label])
            shares.append(tree.value[node, 0, label])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.vstack(children, dtype=np.int32),
            np.hstack(places, dtype=np.int32),
            np.concatenate(shares, dtype=np.float32),
        )

    def __call__(self, x: np.ndarray) -> np.ndarray:
        trees, nodes = len(self.roots), len(self.features)
        values, children = x.astype(np.float32).ravel(), self.children.ravel()
        leaves = np.tile(self.roots, len(x))  # For each row and tree.
        moving = np.flatnonzero(self.features[leaves] >= 0)
        at, row_start = leaves[moving], moving // trees * x.shape[1]
        while len(moving):
            at = children[2 * at + (values[row_start + self.features[at]] > self.thresholds[at])]
            leaves[moving], inner = at, self.features[at] >= 0
            moving, at, row_start = moving[inner], at[inner], row_start[inner]
        starts = np.arange(0, leaves.size + 1, trees)
        reached = sparse.csr_array(
            (np.full(leaves.size, 1 / trees, np.float32), leaves, starts), (len(x), nodes)
        )
        shape = nodes, self.leaf_classes[1].max() + 1
        return (reached @ sparse.csr_array((self.leaf_shares, self.leaf_classes), shape)).toarray()

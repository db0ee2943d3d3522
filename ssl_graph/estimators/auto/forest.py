"""A fitted scikit-learn forest as plain arrays, so that it is stored without pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ssl_graph.errors import InputError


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
        from ssl_graph.estimators.auto.descent import summed_leaves

        nodes, classes = self.leaf_classes
        # Compiled code checks no index, and these may come from a damaged file.
        size, inner = len(self.features), self.features >= 0
        forwards = self.children[inner] > np.flatnonzero(inner)[:, None]
        lengths = (
            len(self.thresholds),
            len(self.children),
            len(self.leaf_shares) - len(nodes) + size,
        )
        indices = np.r_[self.roots, self.children[inner].ravel(), nodes]
        is_within = min(indices.min(), classes.min()) >= 0 and indices.max() < size
        if not (
            is_within
            and forwards.all()
            and set(lengths) == {size}
            and self.features.max() < x.shape[1]
        ):
            raise InputError("the model's trees are corrupt")
        starts = np.searchsorted(nodes, np.arange(size + 1))
        tree = self.roots, self.features, self.thresholds, self.children
        rows = np.ascontiguousarray(x, np.float32)
        return summed_leaves(rows, *tree, starts, classes, self.leaf_shares) / np.float32(
            len(self.roots)
        )

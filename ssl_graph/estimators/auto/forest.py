"""Random forests (Breiman, 2001) and extra trees (Geurts et al., 2006), as plain arrays."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssl_graph.errors import InputError

_ROWS_A_TREE = 10_000
_ROWS_FOR_THREADS = 1000


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees are numbered in one run. A leaf lists the few classes in it."""

    roots: np.ndarray
    features: np.ndarray  # Negative at a leaf.
    thresholds: np.ndarray
    children: np.ndarray  # (nodes, 2)
    leaf_classes: np.ndarray  # (2, entries): each entry is a node, and a class that occurs in it.
    leaf_shares: np.ndarray  # For each entry, the class's share of the node.

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from ssl_graph.estimators.auto.trees import summed_leaves

        # Compiled code checks no index, and these may come from a damaged file.
        if not self._is_sound(x.shape[1]):
            raise InputError("the model's trees are corrupt")
        nodes, classes = self.leaf_classes
        starts = np.searchsorted(nodes, np.arange(len(self.features) + 1))
        trees = self.roots, self.features, self.thresholds, self.children
        rows = np.ascontiguousarray(x, np.float32)
        sums = summed_leaves(rows, *trees, starts, classes, self.leaf_shares)
        return sums / np.float32(len(self.roots))

    def _is_sound(self, width: int) -> bool:
        """Whether every index is in range, and every way down a tree comes to an end."""
        nodes, classes = self.leaf_classes
        size, inner = len(self.features), np.flatnonzero(self.features >= 0)
        if not len(self.thresholds) == len(self.children) == size:
            return False
        indices = np.r_[self.roots, self.children[inner].ravel(), nodes]
        return bool(
            len(self.leaf_shares) == len(nodes)
            and 0 <= indices.min() <= indices.max() < size
            and classes.min() >= 0
            and (self.children[inner] > inner[:, None]).all()
            and self.features.max() < width
        )


class _Tree(NamedTuple):
    """Its nodes count from 0."""

    features: np.ndarray
    thresholds: np.ndarray
    left_children: np.ndarray  # The right child is the next node.
    gains: np.ndarray  # Of each column.
    # The leaf, the label and the weight of each row that it was grown on.
    leaves: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def grow_forest(
    x: np.ndarray, labels: np.ndarray, trees: int, share_tried: float, is_extra: bool, seed: int
) -> tuple[Forest, np.ndarray]:
    """Return a forest, and each column's share of the gain of its splits.

    A split tries `share_tried` of the columns. Extra trees draw their thresholds, and the trees
    of a random forest draw their rows.
    """
    from ssl_graph.estimators.auto.trees import grown

    columns, labels = np.ascontiguousarray(x.T, np.float32), labels.astype(np.int64)
    tried = max(1, int(share_tried * x.shape[1]))

    def grow(seed: int) -> _Tree:
        weights = np.ones(len(x))
        if not is_extra or len(x) > _ROWS_A_TREE:
            drawn = np.random.default_rng(seed).integers(len(x), size=min(len(x), _ROWS_A_TREE))
            weights = np.bincount(drawn, minlength=len(x)).astype(np.float64)
        rows = np.flatnonzero(weights)
        features, thresholds, left_children, leaves, gains = grown(
            columns, labels, weights, rows, tried, is_extra, seed
        )
        return _Tree(
            features, thresholds, left_children, gains, leaves[rows], labels[rows], weights[rows]
        )

    seeds = np.random.default_rng([seed, is_extra]).integers(2**31, size=trees).tolist()
    if len(x) > _ROWS_FOR_THREADS:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            all_trees = list(threads.map(grow, seeds))
    else:
        all_trees = [grow(each) for each in seeds]
    gains = np.zeros(x.shape[1])
    for tree in all_trees:
        if tree.gains.sum() > 0:
            gains += tree.gains / tree.gains.sum()
    return _joined(all_trees, labels.max() + 1), gains / (gains.sum() or 1)


def _joined(trees: list[_Tree], class_count: int) -> Forest:
    roots = np.cumsum([0] + [len(tree.features) for tree in trees[:-1]])
    placed = list(zip(roots, trees, strict=True))
    left = np.concatenate([root + tree.left_children for root, tree in placed])
    leaves = np.concatenate([root + tree.leaves for root, tree in placed])
    labels = np.concatenate([tree.labels for tree in trees])
    entries, entry_of_row = np.unique(leaves * class_count + labels, return_inverse=True)
    sizes = np.bincount(entry_of_row, np.concatenate([tree.weights for tree in trees]))
    nodes, classes = np.divmod(entries, class_count)
    shares = sizes / np.bincount(nodes, sizes)[nodes]
    return Forest(
        roots,
        features=np.concatenate([tree.features for tree in trees], dtype=np.int32),
        thresholds=np.concatenate([tree.thresholds for tree in trees]),
        children=np.c_[left, left + 1].astype(np.int32),
        # An empty entry for the last class gives it a column, should no tree have drawn it.
        leaf_classes=np.c_[[nodes, classes], [nodes[-1], class_count - 1]].astype(np.int32),
        leaf_shares=np.r_[shares, 0].astype(np.float32),
    )

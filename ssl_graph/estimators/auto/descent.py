"""The way of each row down each tree, compiled."""

import numpy as np

from ssl_graph.estimators.linear.compiling import compiled


@compiled()
def summed_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    starts: np.ndarray,
    classes: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    sums = np.zeros((len(x), classes.max() + 1), np.float32)
    for block in range(0, len(x), 256):  # So that a tree and the rows stay in the cache.
        for root in roots:
            for row in range(block, min(block + 256, len(x))):
                node = root
                while features[node] >= 0:
                    node = children[node, int(x[row, features[node]] > thresholds[node])]
                for entry in range(starts[node], starts[node + 1]):
                    sums[row, classes[entry]] += shares[entry]
    return sums

"""Before there is a model: typical and varied rows, the centres of k-means."""

from collections.abc import Sequence

import numpy as np

from ssl_graph.data.dataset import Part
from ssl_graph.estimators.auto.means import smoothed
from ssl_graph.estimators.folds import MAX_UNLABELED
from ssl_graph.estimators.poisson.equations import random_walk
from ssl_graph.estimators.poisson.graph import RowGraph
from ssl_graph.estimators.selection import central_rows
from ssl_graph.labeling.likeness import likeness


def typical_rows(
    x: np.ndarray, parts: Sequence[Part], rows: np.ndarray, count: int, seed: int
) -> np.ndarray:
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:MAX_UNLABELED])
    features, is_table = likeness(x, parts, rows, seed)
    if not is_table:
        # Among few rows, ten neighbours would blur the groups that are sought.
        rows_per_question = len(rows) // max(count, 1)
        graph = RowGraph(features, int(np.clip(rows_per_question - 1, 1, 10)))
        features = smoothed(random_walk(graph.weights), graph.rows)[graph.node]
    return rows[central_rows(features, np.arange(len(rows)), count, seed)]

"""The nearest-neighbour graph that labels spread over."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ssl_graph.estimators.poisson.cells import (
    CELLS_PER_ROW,
    cell_centers,
    nearest,
    nearest_by_cells,
)
from ssl_graph.estimators.poisson.vote import gaussian_weights

EXACT_ROWS = 10_000  # Up to here, comparing all pairs costs no more than searching by cells.


class NeighborGraph(NamedTuple):
    weights: sparse.csr_array  # Symmetric, between the rows `x[order]`.
    order: np.ndarray
    centers: np.ndarray | None = None  # The cells' centres, if the graph is large.
    cells: np.ndarray | None = None  # The nearest cells of each row of x.


def nearest_rows(x: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distances to itself and its nearest others, `k` in all, and their indices."""
    if len(x) <= EXACT_ROWS // 4:
        return nearest(x, x, k)
    cells = nearest(cell_centers(x), x, 2)[1].astype(np.int32)
    return nearest_by_cells(x, cells, x, cells[:, 0], k)


def neighbor_graph(x: np.ndarray, k: int) -> NeighborGraph:
    """Joins each of the distinct rows to its `k` nearest.

    A large graph is laid out cell by cell, so that a pass over it stays in the processor's cache.
    """
    centers = cells = None
    if len(x) <= max(EXACT_ROWS, 100 * k):
        order = np.arange(len(x))
        distances, neighbors = nearest(x, x, k + 1)
    else:
        centers = cell_centers(x)
        cells = nearest(centers, x, CELLS_PER_ROW)[1].astype(np.int32)
        order = np.argsort(cells[:, 0], kind="stable")
        x, ordered = x[order], cells[order]
        distances, neighbors = nearest_by_cells(x, ordered, x, ordered[:, 0], k + 1)
    starts = np.arange(0, neighbors.size + 1, neighbors.shape[1], dtype=neighbors.dtype)
    weights = gaussian_weights(distances).ravel()
    graph = sparse.csr_array((weights, neighbors.ravel(), starts), shape=(len(x), len(x)))
    graph = graph - sparse.diags_array(graph.diagonal())  # Each row found itself.
    return NeighborGraph((graph + graph.T) * np.float32(0.5), order, centers, cells)

"""The nearest-neighbour graph that labels spread over."""

import warnings

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.cluster import KMeans

from ssl_graph.estimators.poisson.vote import gaussian_weights, nearest

EXACT_ROWS = 10_000  # Up to here, comparing all pairs costs no more than searching by cells.
CELL_ROWS = 400
CELLS_PER_ROW = 6


def neighbor_graph(x: np.ndarray, k: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Symmetric weights that join each of the distinct rows `x[order]` to its `k` nearest; `order`.

    A large graph is laid out cell by cell, so that a pass over it stays in the processor's cache.
    """
    if len(x) <= max(EXACT_ROWS, 100 * k):
        order = np.arange(len(x))
        distances, neighbors = nearest(x, x, k + 1)
    else:
        cells = nearest_cells(x)
        order = np.argsort(cells[:, 0], kind="stable")
        distances, neighbors = nearest_by_cells(x[order], cells[order], k + 1)
    starts = np.arange(0, neighbors.size + 1, neighbors.shape[1], dtype=neighbors.dtype)
    weights = gaussian_weights(distances).ravel()
    graph = sparse.csr_array((weights, neighbors.ravel(), starts), shape=(len(x), len(x)))
    graph = graph - sparse.diags_array(graph.diagonal())  # Each row found itself.
    return (graph + graph.T) * np.float32(0.5), order


def nearest_cells(x: np.ndarray) -> np.ndarray:
    """Cuts the space into cells by k-means, and gives each row's few nearest."""
    count = len(x) // CELL_ROWS
    sample = x[np.random.default_rng(0).permutation(len(x))[: 40 * count]]
    with warnings.catch_warnings(action="ignore"):  # Rough cells are enough.
        kmeans = KMeans(count, init="random", n_init=1, max_iter=5, random_state=0).fit(sample)
    centers = kmeans.cluster_centers_  # The tree's order gives near cells near numbers.
    return nearest(centers[leaves_list(linkage(centers, "ward"))], x, CELLS_PER_ROW)[1]


def nearest_by_cells(x: np.ndarray, cells: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Nearly `nearest(x, x, k)`, in about linear time.

    A row is a candidate in all its `cells`, and looks among the candidates of the first.
    """
    order = np.argsort(cells, axis=None, kind="stable")
    distances, neighbors = np.empty((len(x), k), np.float32), np.empty((len(x), k), np.int32)

    for entries in np.split(order, np.cumsum(np.bincount(cells.ravel()))[:-1]):
        candidates, rank = np.divmod(entries, cells.shape[1])
        if len(queries := candidates[rank == 0]):
            candidates = candidates if len(candidates) >= k else np.arange(len(x))
            distances[queries], found = nearest(x[candidates], x[queries], k)
            neighbors[queries] = candidates[found]
    return distances, neighbors

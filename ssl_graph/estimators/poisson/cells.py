"""Nearest neighbours in about linear time: k-means cuts the space into cells.

A row is a candidate in its few nearest cells, and a query looks among those of its own.
"""

import warnings

import numpy as np

CELL_ROWS = 400
CELLS_PER_ROW = 6


def nearest(rows: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to each query's `k` nearest rows (or all there are), and those rows' indices."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=min(k, len(rows)), algorithm="brute")
    return search.fit(rows).kneighbors(queries.astype(rows.dtype, copy=False))


def cell_centers(x: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import leaves_list, linkage
    from sklearn.cluster import KMeans

    count = len(x) // CELL_ROWS
    sample = x[np.random.default_rng(0).permutation(len(x))[: 40 * count]]
    with warnings.catch_warnings(action="ignore"):  # Rough cells are enough.
        kmeans = KMeans(count, init="random", n_init=1, max_iter=5, random_state=0).fit(sample)
    centers = kmeans.cluster_centers_  # The tree's order gives near cells near numbers.
    return centers[leaves_list(linkage(centers, "ward"))]


def nearest_by_cells(
    rows: np.ndarray, cells: np.ndarray, queries: np.ndarray, own: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Nearly `nearest(rows, queries, k)`. `cells` are each row's, and `own` is each query's."""
    count = max(cells.max(), own.max()) + 1
    distances = np.empty((len(queries), k), np.float32)
    neighbors = np.empty((len(queries), k), np.int32)
    for entries, asking in zip(_grouped(cells.ravel(), count), _grouped(own, count), strict=True):
        if len(asking):
            candidates = entries // cells.shape[1] if len(entries) >= k else np.arange(len(rows))
            distances[asking], found = nearest(rows[candidates], queries[asking], k)
            neighbors[asking] = candidates[found]
    return distances, neighbors


def nearest_distinct(
    k: int, distances: np.ndarray, neighbors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best of several searches, which may have found the same rows."""
    queries, order = np.arange(len(neighbors))[:, None], np.argsort(neighbors, axis=1)
    distances, neighbors = distances[queries, order], neighbors[queries, order]
    distances[:, 1:][neighbors[:, 1:] == neighbors[:, :-1]] = np.inf
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return distances[queries, order], neighbors[queries, order]


def _grouped(numbers: np.ndarray, count: int) -> list[np.ndarray]:
    """For each number, the indices that have it."""
    order = np.argsort(numbers.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(numbers, minlength=count))[:-1])

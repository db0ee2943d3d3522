"""Poisson learning on MNIST after PCA to 50: seconds, accuracy and memory.

    python benchmarks/poisson_speed.py compare    # needs: pip install graphlearning annoy
    python benchmarks/poisson_speed.py scale      # 60,000 rows against 600,000
    python benchmarks/poisson_speed.py search     # needs: pip install usearch faiss-cpu

Accuracy is on the training rows.
"""

import argparse
import resource
import time

import numpy as np
from sklearn.decomposition import PCA

from ssl_graph import PoissonClassifier
from ssl_graph.data.files import resolve_data_dir
from ssl_graph.data.mnist import mnist
from ssl_graph.data.split import split_dataset
from ssl_graph.estimators.poisson.cells import (
    CELLS_PER_ROW,
    cell_centers,
    nearest,
    nearest_by_cells,
)

K = 10
SHIFTS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1), (0, 2)]


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def features(dataset, copies=1):
    """Further copies are the images shifted by a pixel or two."""

    def pixels(shift):
        return np.roll(dataset.train.x, shift, (2, 3)).reshape(-1, 784) / np.float32(255)

    pca = PCA(50, random_state=0).fit(pixels((0, 0)))
    return np.vstack([pca.transform(pixels(shift)) for shift in SHIFTS[:copies]])


def labels(dataset, per_class, seed):
    return split_dataset(dataset, per_class, 0, seed).visible_labels()


def ours(x, y):
    return PoissonClassifier(n_neighbors=K).fit(x, y).transduction_


def compare(dataset, seeds):
    import graphlearning

    def theirs(graph, y):
        return graphlearning.ssl.poisson(graph).fit_predict(np.flatnonzero(y >= 0), y[y >= 0])

    x, truth = features(dataset), dataset.train.y
    graph, graph_seconds = timed(graphlearning.weightmatrix.knn, x, K)
    print(f"graphlearning's graph: {graph_seconds:.1f} s, counted in each of its rows below")
    for per_class in (1, 10):
        draws = [labels(dataset, per_class, seed) for seed in seeds]
        for name, fit, data, extra in (
            ("graphlearning", theirs, graph, graph_seconds),
            ("ssl-graph", ours, x, 0),
        ):
            found, seconds = zip(*(timed(fit, data, y) for y in draws), strict=True)
            accuracy = 100 * np.mean(np.array(found) == truth)
            print(f"{per_class} a class, {name}: {extra + np.mean(seconds):.1f} s, {accuracy:.1f}%")


def scale(dataset, seeds):
    x, few = features(dataset, copies=10), labels(dataset, 10, seeds[0])
    for copies in (1, 1, 1, 10):
        y = np.r_[few, np.full((copies - 1) * len(few), -1)]
        found, seconds = timed(ours, x[: len(y)], y)
        accuracy = 100 * np.mean(found == np.tile(dataset.train.y, copies))
        print(f"{len(y):,} rows: {seconds:.1f} s, {accuracy:.1f}%")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def by_cells(x):
    cells = nearest(cell_centers(x), x, CELLS_PER_ROW)[1]
    return nearest_by_cells(x, cells, x, cells[:, 0], K + 1)[1]


def search(dataset, seeds):
    import faiss
    from usearch.index import Index

    def with_usearch(x):
        index = Index(
            ndim=50,
            metric="l2sq",
            dtype="f32",
            connectivity=12,
            expansion_add=32,
            expansion_search=16,
        )
        index.add(np.arange(len(x)), x)
        return index.search(x, K + 1).keys

    def with_faiss(x):
        index = faiss.IndexHNSWFlat(50, 12)
        index.hnsw.efConstruction = 32
        index.add(x)
        return index.search(x, K + 1)[1]

    x = np.ascontiguousarray(features(dataset))
    (_, exact), seconds = timed(nearest, x, x, K + 1)
    print(f"scikit-learn, exact: {seconds:.1f} s")
    searches = {
        "scikit-learn, by cells": by_cells,
        "usearch": with_usearch,
        "faiss": with_faiss,
    }
    for name, find in searches.items():
        found, seconds = timed(find, x)
        recall = (exact[:, 1:, None] == found[:, None].astype(int)).any(axis=2).mean()
        print(f"{name}: {seconds:.1f} s, {100 * recall:.1f}% of the true neighbours")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, scale, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    parts[options.part](mnist(resolve_data_dir(None)), range(100, 100 + options.draws))

"""Time `LogSumExpClassifier.fit` on raw MNIST against scikit-learn's SGD, on one thread each.

    python -m benchmarks.linear_speed

Data comes from $SSL_GRAPH_DATA, else the cache folder.
"""

import argparse
import json
import statistics
import time
import tracemalloc
from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier
from threadpoolctl import threadpool_limits

from ssl_graph import LogSumExpClassifier
from ssl_graph.data.dataset import Dataset
from ssl_graph.data.files import resolve_data_dir
from ssl_graph.data.mnist import mnist
from ssl_graph.data.split import split_dataset
from ssl_graph.features.maps import Raw
from ssl_graph.features.transforms import apply_transforms

SEED = 100


def few_labels(dataset: Dataset, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows as float32, with 32 labels a class."""
    part = Dataset(dataset.train.take(np.arange(n_rows)), None, dataset.classes)
    y = split_dataset(part, labels_per_class=32, validation_size=0, seed=SEED).visible_labels()
    return apply_transforms(Raw().fit(part.train.x, SEED), part.train.x), y


def seconds_to_fit(estimator: Any, x: np.ndarray, y: np.ndarray) -> float:
    start = time.perf_counter()
    estimator.fit(x, y)
    return round(time.perf_counter() - start, 4)


def measure(dataset: Dataset, repeats: int) -> dict[str, Any]:
    whole, tenth = (few_labels(dataset, len(dataset.train.y) // parts) for parts in (1, 10))
    ours = LogSumExpClassifier(n_passes=20, random_state=SEED)
    sgd = SGDClassifier(loss="log_loss", max_iter=20, tol=None, random_state=SEED)
    ours.fit(*tenth)  # Compiles the kernel, or loads it from the cache.

    seconds: dict[str, list[float]] = {"ours": [], "ours_on_a_tenth": [], "sgd": []}
    for _ in range(repeats):
        for _ in range(3):
            seconds["ours"].append(seconds_to_fit(ours, *whole))
            seconds["ours_on_a_tenth"].append(seconds_to_fit(ours, *tenth))
        # SGD has no use for a row without a label, so it gets them all.
        seconds["sgd"].append(seconds_to_fit(sgd, whole[0], dataset.train.y))
    median = {name: statistics.median(times) for name, times in seconds.items()}

    tracemalloc.start()
    ours.fit(*whole)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "seconds": seconds,
        "median_seconds": median,
        "times_faster_than_sgd": round(median["sgd"] / median["ours"], 1),
        "time_for_ten_times_the_rows": round(median["ours"] / median["ours_on_a_tenth"], 1),
        "peak_memory_in_copies_of_the_input": round(peak / whole[0].nbytes, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3, help="fits of SGD; ours gets 3 for each")
    repeats = parser.parse_args().repeats
    with threadpool_limits(1):
        print(json.dumps(measure(mnist(resolve_data_dir(None)), repeats), indent=2))

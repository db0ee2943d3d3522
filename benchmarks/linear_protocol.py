"""Rerun the experiments of Hu and Yu, and write our tables and figures beside theirs.

    python -m benchmarks.linear_protocol OUT

Each finished fit is saved in OUT/linear-runs.csv, so the same command continues a stopped run.
"""

import argparse
import itertools
import os
import sys
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import ssl_graph
from benchmarks.linear_tables import RUNS_FILE, write_report
from ssl_graph.data.coil import coil20, coil100
from ssl_graph.data.dataset import Dataset
from ssl_graph.data.files import resolve_data_dir
from ssl_graph.data.mnist import mnist
from ssl_graph.data.split import split_dataset
from ssl_graph.errors import InputError
from ssl_graph.features.maps import PcaRbf, Raw
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.runs.atomic import write_atomically

EXPERIMENTS = {
    "mnist": (mnist, Raw()),
    "mnist_pca_rbf": (mnist, PcaRbf()),
    "coil20": (coil20, Raw()),
    "coil100": (coil100, Raw()),
}
LEARNERS = {
    "bayes": ssl_graph.BayesClassifier,
    "incremental": ssl_graph.IncrementalClassifier,
    "kmeans": ssl_graph.KMeansClassifier,
    "logsumexp": ssl_graph.LogSumExpClassifier,
}
LABELS_PER_CLASS = (1, 2, 4, 8, 16, 32)
FIRST_SEED = 100  # Lower seeds chose the default settings.
KEYS = ["dataset", "seed", "labels_per_class", "method"]

Job = tuple[str, int, int, str]


def fit_and_score(dataset: Dataset, train: np.ndarray, test: np.ndarray, job: Job) -> tuple:
    _, seed, labels_per_class, method = job
    y = split_dataset(dataset, labels_per_class, validation_size=0, seed=seed).visible_labels()
    start = time.thread_time()
    learner = LEARNERS[method](random_state=seed).fit(train, y)
    seconds = time.thread_time() - start
    return (*job, round(100 * learner.score(test, dataset.test.y), 2), round(seconds, 3))


def run_jobs(jobs: list[Job], data_dir: Path, threads: int) -> Generator[tuple, None, None]:
    """Threads share one copy of the features, and the kernel releases the GIL."""
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for name, of_dataset in itertools.groupby(jobs, key=lambda job: job[0]):
            read, feature_map = EXPERIMENTS[name]
            dataset = read(data_dir)
            for seed, of_seed in itertools.groupby(of_dataset, key=lambda job: job[1]):
                steps = feature_map.fit(dataset.train.x, seed)
                features = (
                    apply_transforms(steps, rows.x) for rows in (dataset.train, dataset.test)
                )
                yield from pool.map(partial(fit_and_score, dataset, *features), of_seed)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a folder for the runs, tables and figures")
    parser.add_argument("--datasets", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--runs", type=int, default=20, help="seeds for each cell")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--data-dir", help="default: $SSL_GRAPH_DATA, else the cache folder")
    options = parser.parse_args(arguments)
    if min(options.runs, options.threads) < 1:
        parser.error("--runs and --threads must be at least 1")

    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / RUNS_FILE
    rows = list(pd.read_csv(path).itertuples(index=False, name=None)) if path.exists() else []
    seeds = range(FIRST_SEED, FIRST_SEED + options.runs)
    datasets = dict.fromkeys(options.datasets)
    jobs = list(itertools.product(datasets, seeds, LABELS_PER_CLASS, LEARNERS))
    done = {row[: len(KEYS)] for row in rows}
    left = [job for job in jobs if job not in done]
    with closing(run_jobs(left, resolve_data_dir(options.data_dir), options.threads)) as results:
        for row in tqdm(results, total=len(jobs), initial=len(jobs) - len(left), unit="fit"):
            rows.append(row)
            table = pd.DataFrame(rows, columns=[*KEYS, "test_accuracy", "train_seconds"])
            write_atomically(path, table.to_csv(index=False).encode())
    write_report(options.out)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command continues.")

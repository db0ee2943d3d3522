"""Peak memory beyond the data itself, at MNIST's size and at ten times it.

python benchmarks/memory.py [overrides]
"""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from ssl_graph.data.dataset import Dataset, Rows

MIB = 2**20


def noise_images(rows):
    def part(count):
        x = np.random.default_rng(0).integers(256, size=(count, 1, 28, 28), dtype=np.uint8)
        return Rows(x, np.arange(count) % 10)

    return Dataset(part(rows), part(10_000), list("0123456789"))


def overhead(rows, overrides):
    """In MiB, for a whole short run with its evaluations and checkpoints."""
    from ssl_graph.config.compose import compose_settings
    from ssl_graph.learners.run import train

    data = ["dataset=mnist", "dataset._target_=memory.noise_images", f"+dataset.rows={rows}"]
    short = ["trainer.max_epochs=2", "steps_per_epoch=20", "trainer.enable_progress_bar=false"]
    with tempfile.TemporaryDirectory() as folder:
        train(compose_settings([*data, *short, "logger=csv", *overrides]), Path(folder))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MIB
    size = (rows + 10_000) * (28 * 28 + 8) / MIB
    print(f"{rows:7,} rows: peak {peak:.0f} MiB, data {size:.0f}, the rest {peak - size:.0f}")
    return peak - size


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        usual, tenfold = fresh.map(overhead, (60_000, 600_000), [sys.argv[1:]] * 2)
    print(f"Ten times the rows take {tenfold / usual:.2f} times the memory beyond the data")

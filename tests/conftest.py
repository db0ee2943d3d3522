import os
from pathlib import Path

import pytest

# Before any import reads them, and for every process that a test starts: no test leaves this
# machine, and parallel tests do not fight over its cores.
os.environ.update(
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    SSL_GRAPH_OFFLINE="1",
    OMP_NUM_THREADS="1",
)


@pytest.fixture(scope="session")
def real_data():
    """`real_data("mnist")` is a data_dir that holds that data set, or skips the test."""

    def data_dir(name):
        folder = os.environ.get("SSL_GRAPH_DATA")
        if not folder or not Path(folder, name).is_dir():
            pytest.skip(f"$SSL_GRAPH_DATA has no {name}")
        return Path(folder)

    return data_dir


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")

"""The 1,797 handwritten digits of 8×8 pixels that ship with scikit-learn."""

from pathlib import Path

import numpy as np

from ssl_graph.data.dataset import Dataset, checked_rows, hold_out_test


def digits(data_dir: Path) -> Dataset:
    from sklearn.datasets import load_digits

    bundle = load_digits()
    images = np.round(bundle.images[:, None] * (255 / 16)).astype(np.uint8)
    return hold_out_test(checked_rows(images, bundle.target, classes=10), list("0123456789"))

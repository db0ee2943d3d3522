"""predictions.npz: what a run predicted for its held-out rows and a sample of the others."""

from pathlib import Path

import numpy as np

from ssl_graph.runs.formats import check_format, read_arrays

_SAMPLE_KEYS = ("labeled_rows", "sample_rows", "sample_features", "sample_probabilities")


def read_predictions(path: Path) -> dict[str, np.ndarray]:
    arrays = read_arrays(path)
    check_format(
        arrays | {"format": arrays.get("format", np.array(0)).tolist()}, path, _SAMPLE_KEYS
    )
    return arrays

"""Reining in a few far values. One would set the scale of all rows, and drag a class with it."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

FAR, KEPT = 20, 2  # In distances of an ordinary row from the centre.
_SAMPLE = 256


def without_far_values(X: Any) -> Any:
    """X itself, or a copy in which they are held near the rest, if at most 1% of rows have any."""
    rows, is_sparse = X.shape[0], sparse.issparse(X)
    values = X.data if is_sparse else X
    if rows < 10 or not values.size:
        return X
    sample = X[:: 1 + rows // _SAMPLE].astype(np.float64)
    centre = np.zeros(1) if is_sparse else np.median(sample, axis=0)
    with np.errstate(over="ignore"):
        squares = sample.multiply(sample) if is_sparse else (sample - centre) ** 2
        radius = np.sqrt(np.quantile(np.asarray(squares.sum(axis=1)), 0.8, method="lower"))
    low, high = centre - FAR * radius, centre + FAR * radius
    if not radius or ((values.min(axis=0) >= low) & (values.max(axis=0) <= high)).all():
        return X
    is_far = (values < low) | (values > high)
    far_rows = np.unique(X.tocoo().row[is_far] if is_sparse else is_far.nonzero()[0])
    if len(far_rows) > max(1, rows // 100):
        return X
    warnings.warn(
        f"X has values far from all others in the row(s) {far_rows[:5].tolist()}, counted from 0. "
        "They are clipped for training. If they stand for missing values, replace them",
        UserWarning,
        stacklevel=4,
    )
    X = X.copy()
    held = values.clip(centre - KEPT * radius, centre + KEPT * radius)
    (X.data if is_sparse else X)[is_far] = held[is_far]
    return X

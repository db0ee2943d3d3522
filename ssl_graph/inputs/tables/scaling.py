"""How columns of numbers are centred and scaled: each by itself, or together as an embedding."""

from typing import NamedTuple

import numpy as np

from ssl_graph.errors import InputError

MAX_DEVIATIONS = 10  # One wild value must not drown a row's other columns.
MAX_NUMBER = 1e150  # Squares must stay finite.
_NO_LIMIT = 1e30
SCALING_IN_WORDS = {"columns": "", "common": ", on one scale as an embedding", "none": ", unscaled"}


class Scales(NamedTuple):
    """A column becomes `(x − mean) / deviation`, held within `± limit`."""

    mean: np.ndarray
    deviation: np.ndarray
    limit: np.ndarray
    scaling: str  # As `dataset.scaling`, but never "auto".


def fit_scales(x: np.ndarray, scaling: str, name: str) -> Scales:
    """`x` is (rows, columns), with NaN for what is missing. `name` is for a refusal."""
    known = np.isfinite(x)
    values, count = np.where(known, x, 0).astype(np.float64), known.sum(axis=0).clip(1)
    if np.abs(values).max() > MAX_NUMBER:
        raise InputError(f"{name} has a number beyond the limit of {MAX_NUMBER:g}")
    mean = values.sum(axis=0) / count
    deviation = np.sqrt((((values - mean) * known) ** 2).sum(axis=0) / count)
    if scaling == "auto":
        scaling = "common" if _is_embedding(values, mean, deviation) else "columns"
    if scaling == "none":
        columns = len(mean)
        return Scales(np.zeros(columns), np.ones(columns), np.full(columns, _NO_LIMIT), scaling)
    divisor = deviation
    if scaling == "common":
        divisor = np.full(len(mean), np.sqrt(np.mean(deviation**2)))
    divisor = np.where(divisor > 0, divisor, 1)
    # On a common scale, a column that varies more than the others keeps its own range.
    return Scales(mean, divisor, MAX_DEVIATIONS * np.maximum(1, deviation / divisor), scaling)


def _is_embedding(x: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> bool:
    """Whether the columns seem to share a unit. Measurements are mostly positive, and unalike."""
    varying = deviation[deviation > 0]
    if len(varying) < 5:
        return False
    is_centred = (np.abs(mean) <= 0.5 * deviation + 1e-9).all()
    is_falling = (varying[1:] <= 1.2 * varying[:-1]).all()
    if is_centred and is_falling:  # These are principal components.
        return True
    usual = np.median(varying)
    if varying.max() > 20 * usual:
        return False
    are_signed = np.mean((x.min(axis=0) < 0) & (x.max(axis=0) > 0)) >= 0.8
    if not are_signed:  # Pixels and rectified features may have columns that hardly vary.
        return len(varying) >= 100
    return len(varying) >= 16 and bool(20 * np.quantile(varying, 0.02, method="lower") >= usual)

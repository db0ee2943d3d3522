"""How columns of numbers are centred and scaled: each by itself, or together as an embedding."""

from typing import NamedTuple

import numpy as np

from ssl_graph.errors import InputError

MAX_DEVIATIONS = 10  # One wild value must not drown a row's other columns.
MAX_NUMBER = 1e150  # Squares must stay finite.
_NO_LIMIT = 1e30
SCALED = {"columns": "", "common": ", on one scale as an embedding", "none": ", unscaled"}


class Scales(NamedTuple):
    """A column becomes `(x − mean) / deviation`, held within `± limit`."""

    mean: np.ndarray
    deviation: np.ndarray
    limit: np.ndarray
    scaling: str  # What "auto" came to.


def fit_scales(x: np.ndarray, scaling: str, name: str) -> Scales:
    """`x` is (rows, columns), with NaN for what is missing."""
    known = np.isfinite(x)
    values, count = np.where(known, x, 0).astype(np.float64), known.sum(axis=0).clip(1)
    if np.abs(values).max() > MAX_NUMBER:
        raise InputError(f"{name} has a number beyond the limit of {MAX_NUMBER:g}")
    mean = values.sum(axis=0) / count
    own = np.sqrt((((values - mean) * known) ** 2).sum(axis=0) / count)
    if scaling == "auto":
        scaling = "common" if _is_embedding(values, mean, own) else "columns"
    ones = np.ones_like(own)
    if scaling == "none":
        return Scales(0 * ones, ones, _NO_LIMIT * ones, scaling)
    deviation = ones * np.sqrt(np.mean(own**2)) if scaling == "common" else own
    deviation = np.where(deviation > 0, deviation, 1)
    limit = MAX_DEVIATIONS * np.maximum(1, own / deviation)
    return Scales(mean, deviation, limit, scaling)


def _is_embedding(x: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> bool:
    """Whether the columns seem to share a unit. Measurements are mostly positive, and unalike."""
    varying = deviation[deviation > 0]
    if len(varying) < 5:
        return False
    is_centred = (np.abs(mean) <= 0.5 * deviation + 1e-9).all()
    if is_centred and (varying[1:] <= 1.2 * varying[:-1]).all():  # Principal components.
        return True
    are_signed = np.mean((x.min(axis=0) < 0) & (x.max(axis=0) > 0)) >= 0.8
    are_alike = varying.max() <= 20 * np.median(varying)
    if are_signed:  # Pixels and rectified features may have columns that hardly vary.
        are_alike &= 20 * np.quantile(varying, 0.02, method="lower") >= np.median(varying)
    return bool(are_alike and (len(varying) >= 100 or (len(varying) >= 16 and are_signed)))

"""Rows as the kernel reads them: centred, scaled and float32, with their zeros left out."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from ssl_graph.estimators.linear.compiling import compiled


class Moments(NamedTuple):
    """Each column's mean and variance over the rows seen so far."""

    n_rows: int
    mean: np.ndarray
    variance: np.ndarray

    @property
    def scale(self) -> float:
        """The root mean square distance of a row from the mean."""
        return float(np.sqrt(self.variance.sum())) or 1.0

    def merge(self, other: "Moments") -> "Moments":
        share = other.n_rows / (self.n_rows + other.n_rows)
        gap = other.mean - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * other.variance
        return Moments(self.n_rows + other.n_rows, self.mean + share * gap, variance)


class PackedRows(NamedTuple):
    """Row i is `values[starts[i]:starts[i + 1]] − centre`.

    `columns` lies beside `values`, or is a single range that all rows share if they are dense.
    """

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    centre: np.ndarray
    dot_centre: np.ndarray  # each row's inner product with `centre`
    squared_norms: np.ndarray


def measure(X: Any) -> Moments:
    if sparse.issparse(X):
        X = _canonical(X)
        mean, variance = _sparse_moments(X.data, X.indices, *X.shape)
    else:
        mean, variance = _dense_moments(X)
    if not (variance.max() < 1e280 and np.abs(mean).max() < 1e140):
        raise ValueError("X holds values so large that sums of their squares may overflow")
    if variance.max() < 1e-280 and 0 < float(abs(X).max()) < 1e-130:
        raise ValueError("X holds only values so small that their squares vanish")
    return Moments(X.shape[0], mean, variance)


def pack(X: Any, moments: Moments) -> PackedRows:
    """`(X − mean) / scale`. A dense X takes no more memory than one float32 copy."""
    mean, scale = moments.mean, moments.scale
    # Centring would fill in the zeros, so it is left to the kernel. But where a column's mean
    # exceeds its deviation, that would lose precision, and most entries are nonzero anyway.
    offset = np.where(mean**2 > moments.variance, mean, 0.0)
    if sparse.issparse(X):
        X = _canonical(X)
        if offset.any():
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(offset[None])
        values = np.divide(X.data, np.float64(scale), out=np.empty(X.nnz, np.float32))
        columns, starts = X.indices.astype(np.uint32), X.indptr.astype(np.int64)
    elif (n_entries := _count_entries(X, offset)) < X.size / 2:
        values, columns, starts = _compress(X, offset, scale, n_entries)
    else:
        offset = mean
        values, columns = _standardise(X, mean, scale), np.arange(X.shape[1], dtype=np.uint32)
        starts = np.arange(len(X) + 1) * X.shape[1]
    centre = (mean - offset) / scale
    return PackedRows(values, columns, starts, centre, *_products(values, columns, starts, centre))


@njit(inline="always")
def entries(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, row: int) -> Any:
    """One row's stored values and their columns."""
    start, stop = starts[row], starts[row + 1]
    first = start if len(columns) == len(values) else 0
    return values[start:stop], columns[first : first + stop - start]


def _canonical(X: Any) -> Any:
    """SciPy lets one cell be stored in several parts, whose squares would not add up."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


@compiled()
def _dense_moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In one pass and without NumPy's temporary copy. Measured from row 0, for precision."""
    origin = X[0].astype(np.float64)
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            gap = X[i, j] - origin[j]
            total[j] += gap
            squares[j] += gap * gap
    mean = total / len(X)
    return origin + mean, np.maximum(squares / len(X) - mean**2, 0.0)


@compiled()
def _sparse_moments(
    values: np.ndarray, columns: np.ndarray, n_rows: int, n_columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """In float64, which scikit-learn's `mean_variance_axis` gives only for a float64 copy."""
    mean, n_zeros = np.zeros(n_columns), np.full(n_columns, n_rows)
    for slot, j in enumerate(columns):
        mean[j] += values[slot]
        n_zeros[j] -= 1
    mean /= n_rows
    squares = n_zeros * mean**2
    for slot, j in enumerate(columns):
        squares[j] += (values[slot] - mean[j]) ** 2
    return mean, squares / n_rows


@compiled()
def _count_entries(X: np.ndarray, offset: np.ndarray) -> int:
    count = 0
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            count += X[i, j] != offset[j]
    return count


def _compress(X: np.ndarray, offset: np.ndarray, scale: float, n_entries: int) -> Any:
    # NumPy allocates, since it asks for huge pages. The spare slot takes the last zeros.
    values, columns = np.empty(n_entries + 1, np.float32), np.empty(n_entries + 1, np.uint32)
    starts = _fill_entries(X, offset, 1 / scale, values, columns)
    return values[:-1], columns[:-1], starts


@compiled()
def _fill_entries(
    X: np.ndarray, offset: np.ndarray, factor: float, values: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    starts = np.zeros(len(X) + 1, np.int64)
    end = np.uint64(0)
    for i in range(X.shape[0]):
        first = end
        for j in range(X.shape[1]):
            # Always write, and overwrite after a zero: a branch here is often mispredicted.
            columns[end] = j
            end += np.uint64(X[i, j] != offset[j])
        for slot in range(first, end):
            values[slot] = (X[i, columns[slot]] - offset[columns[slot]]) * factor
        starts[i + 1] = end
    return starts


def _standardise(X: np.ndarray, mean: np.ndarray, scale: float) -> np.ndarray:
    values = np.empty(X.shape, np.float32)
    batch = max(1, 2**14 // X.shape[1])
    for start in range(0, len(X), batch):
        values[start : start + batch] = (X[start : start + batch] - mean) * (1 / scale)
    return values.ravel()


@compiled(fastmath={"reassoc"})
def _products(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    dot_centre, squared_norms = np.empty(len(starts) - 1), np.empty(len(starts) - 1)
    centre_squared = (centre**2).sum()
    for row in range(len(starts) - 1):
        x, where = entries(values, columns, starts, row)
        dot = squares = 0.0
        for slot in range(len(x)):
            dot += x[slot] * centre[where[slot]]
            squares += np.float64(x[slot]) ** 2
        dot_centre[row] = dot - centre_squared
        squared_norms[row] = squares - 2 * dot + centre_squared
    return dot_centre, squared_norms

"""The fitted transforms that lead from examples to features, and on to class probabilities.

A transform is a dataclass of arrays and JSON values, so that it can be stored without pickle and
outlives the scikit-learn that fitted it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ssl_graph.errors import InputError


class Transform(Protocol):
    def __call__(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Flatten:
    """One float32 row an example, divided by `full_scale`."""

    full_scale: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        # Pixels that were already scaled would be divided twice, and pass for black.
        if self.full_scale != 1 and x.dtype != np.uint8:
            raise InputError(f"the model takes uint8 pixels, not {x.dtype}")
        return np.divide(x.reshape(len(x), -1), self.full_scale, dtype=np.float32)


@dataclass(frozen=True)
class Linear:
    """`x @ weights.T + bias`."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights.T + self.bias


@dataclass(frozen=True)
class Rbf:
    """`exp(−gamma ‖x − landmark‖²)` for each landmark."""

    landmarks: np.ndarray
    gamma: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        return rbf_kernel(x, self.landmarks, gamma=self.gamma)


@dataclass(frozen=True)
class UnitLength:
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)


@dataclass(frozen=True)
class Softmax:
    def __call__(self, x: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        return softmax(x, axis=1)


def apply_transforms(
    transforms: Sequence[Transform], x: np.ndarray, batch_size: int = 2048
) -> np.ndarray:
    """The last transform's output as float32. Batches keep the temporary arrays small."""

    def through_all(batch: np.ndarray) -> np.ndarray:
        for transform in transforms:
            batch = transform(batch)
        return batch

    first = through_all(x[:batch_size])
    output = np.empty((len(x), first.shape[1]), np.float32)
    output[:batch_size] = first
    for start in range(batch_size, len(x), batch_size):
        output[start : start + batch_size] = through_all(x[start : start + batch_size])
    return output

"""The fitted transforms that lead from examples to features, and on to class probabilities.

A transform is a dataclass of arrays and JSON values, so that it can be stored without pickle and
outlives the scikit-learn that fitted it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ssl_graph.data.stores import rows_at_a_time
from ssl_graph.errors import InputError


class Transform(Protocol):
    def __call__(self, x: np.ndarray, /) -> np.ndarray: ...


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

    @classmethod
    def of(cls, weights: ArrayLike, bias: ArrayLike = 0) -> "Linear":
        """In float32. One bias serves every output."""
        matrix = np.array(weights, np.float32)
        return cls(matrix, np.full(len(matrix), bias, np.float32))

    @classmethod
    def widening(cls, columns: np.ndarray, width: int) -> "Linear":
        """It puts its input into these columns, and zeros into the others."""
        return cls(np.eye(width, dtype=np.float32)[:, columns], np.zeros(width, np.float32))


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


@dataclass(frozen=True)
class Sigmoid:
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(x / 2)) / 2


@dataclass(frozen=True)
class Shaped:
    """Flat rows as the images that they were."""

    shape: Sequence[int]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x.reshape(len(x), *self.shape)


@dataclass(frozen=True)
class Span:
    """Some adjacent columns, as `(x − mean) · scale`."""

    start: int
    mean: np.ndarray
    scale: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x[:, self.start : self.start + len(self.mean)] - self.mean) * self.scale


@dataclass(frozen=True)
class Picked:
    """Some columns, each by a factor."""

    columns: np.ndarray
    scale: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x.take(self.columns, axis=1) * self.scale


@dataclass(frozen=True)
class Arcsinh:
    """Like a logarithm far from 0, for the columns that are `chosen`."""

    chosen: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.arcsinh(x, out=x.copy(), where=self.chosen)


@dataclass(frozen=True)
class Rectified:
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x.clip(0)


@dataclass(frozen=True)
class Clipped:
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x.clip(0, 1)


@dataclass(frozen=True)
class Power:
    """Probabilities made surer by an `exponent` above 1, and less sure by one below."""

    exponent: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = x.clip(1e-6) ** self.exponent
        return x / x.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Raised:
    """`|x| ** exponent`."""

    exponent: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.abs(x) ** self.exponent


@dataclass(frozen=True)
class Exp:
    most: float  # Larger values count as this one.

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.exp(x.clip(max=self.most))


@dataclass(frozen=True)
class Interval:
    """Keeps three columns within bounds: a number, an end below it and an end above it."""

    least: float
    most: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        ordered = np.c_[x[:, 0], x.min(axis=1), x.max(axis=1)]
        return ordered.clip(self.least, self.most)


@dataclass(frozen=True)
class Branches:
    """Several chains of transforms on one input. Their weighted results are joined, or `added`."""

    chains: list[list[Transform]]
    weights: list[float]
    added: bool = False

    def __call__(self, x: np.ndarray) -> np.ndarray:
        pairs = zip(self.weights, self.chains, strict=True)
        results = [np.float32(weight) * through(chain, x) for weight, chain in pairs]
        return np.sum(results, axis=0) if self.added else np.hstack(results)


def within(transforms: Sequence[Transform]) -> Iterator[Transform]:
    """Each of them, and those in their branches."""
    for transform in transforms:
        yield transform
        for chain in getattr(transform, "chains", ()):
            yield from within(chain)


def through(transforms: Sequence[Transform], x: np.ndarray) -> np.ndarray:
    for transform in transforms:
        x = transform(x)
    return x


def apply_transforms(
    transforms: Sequence[Transform], x: np.ndarray, batch_size: int | None = None
) -> np.ndarray:
    """The last transform's output as float32. Batches keep the temporary arrays small."""
    # Narrow rows go in large ones, or a search by cells would have few queries for each.
    is_narrow = len(x.shape) == 2 and x.shape[1] <= 128 and len(x) > 20_000
    batch_size = batch_size or (32_768 if is_narrow else rows_at_a_time(x.shape, 2048))
    first = through(transforms, x[:batch_size])
    output = np.empty((len(x), first.shape[1]), np.float32)
    output[:batch_size] = first
    for start in range(batch_size, len(x), batch_size):
        output[start : start + batch_size] = through(transforms, x[start : start + batch_size])
    return output

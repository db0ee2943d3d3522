"""The choices of `features=`. Each is fitted on training rows, and returns its transforms."""

from typing import Annotated, Protocol

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from ssl_graph.errors import InputError
from ssl_graph.features.gradients import GradientHistograms
from ssl_graph.features.patches import SIDE, PatchResponses, learn_filters
from ssl_graph.features.transforms import (
    Flatten,
    Linear,
    Rbf,
    Transform,
    UnitLength,
    apply_transforms,
)
from ssl_graph.features.upright import Upright
from ssl_graph.settings import checked

_PCA_SAMPLE = 10_000


class FeatureMap(Protocol):
    def fit(self, x: np.ndarray, seed: int) -> list[Transform]:
        """`x` holds the training examples, as `Rows.x` does. No label is given."""


class Raw:
    """Pixels between 0 and 1, or a table's columns as they are."""

    def fit(self, x: np.ndarray, seed: int) -> list[Transform]:
        return [Flatten(255.0 if x.dtype == np.uint8 else 1.0)]


class Pca:
    """The leading principal components: `components`, or as many as the data has."""

    @checked
    def __init__(self, components: PositiveInt = 50) -> None:
        self.components = components

    def fit(self, x: np.ndarray, seed: int) -> list[Transform]:
        from sklearn.decomposition import PCA

        transforms = Raw().fit(x, seed)
        rows = apply_transforms(transforms, x)
        # PCA's fast solver would centre after squaring, which float32 is too coarse for.
        mean = rows.mean(axis=0, dtype=np.float64)
        rows -= mean
        pca = PCA(min(self.components, *rows.shape), copy=False, random_state=seed).fit(rows)
        weights = pca.components_.astype(np.float64)
        return [*transforms, Linear(weights, -weights @ mean)]


class Gradients:
    """The leading principal components of the images' gradient histograms, at length 1."""

    @checked
    def __init__(
        self,
        upright: bool = False,
        cells: PositiveInt = 7,
        directions: Annotated[int, Field(ge=2)] = 12,
        components: PositiveInt = 60,
    ) -> None:
        histograms = GradientHistograms(cells, directions)
        self.transforms: list[Transform] = [Upright(), histograms] if upright else [histograms]
        self.pca = Pca(components)

    def fit(self, x: np.ndarray, seed: int) -> list[Transform]:
        if x.ndim != 4:
            raise InputError(f"gradient features need images, not rows of the shape {x.shape[1:]}")
        return _half_whitened(self.transforms, self.pca, _sample(x, seed), seed)


class Patches:
    """As `Gradients`, of the responses to a dictionary of patches joined to the histograms."""

    @checked
    def __init__(self, filters: PositiveInt = 128, components: PositiveInt = 200) -> None:
        self.filters, self.pca = filters, Pca(components)

    def fit(self, x: np.ndarray, seed: int) -> list[Transform]:
        if x.ndim != 4 or min(x.shape[2:]) < SIDE:
            raise InputError(
                f"patch features need images of at least {SIDE}×{SIDE} pixels, "
                f"not rows of the shape {x.shape[1:]}"
            )
        sample = _sample(x, seed)
        responses = PatchResponses(learn_filters(sample[:1000], self.filters, seed))
        return _half_whitened([responses], self.pca, sample, seed)


class PcaRbf:
    """PCA, then Nyström's map, whose inner products approximate an RBF kernel.

    The kernel is `exp(−gamma ‖a − b‖² / v)`, where v is the components' total variance.
    """

    @checked
    def __init__(
        self, components: PositiveInt = 50, landmarks: PositiveInt = 500, gamma: PositiveFloat = 1.0
    ) -> None:
        self.pca = Pca(components)
        self.landmarks = landmarks
        self.gamma = gamma

    def fit(self, x: np.ndarray, seed: int) -> list[Transform]:
        from sklearn.kernel_approximation import Nystroem

        transforms = self.pca.fit(x, seed)
        rows = apply_transforms(transforms, x).astype(np.float64)
        gamma = self.gamma / (float(rows.var(axis=0).sum()) or 1.0)
        size = min(self.landmarks, len(rows))
        nystroem = Nystroem(gamma=gamma, n_components=size, random_state=seed).fit(rows)
        whiten = Linear(nystroem.normalization_, np.zeros(size))
        return [*transforms, Rbf(nystroem.components_, gamma), whiten]


def _sample(x: np.ndarray, seed: int) -> np.ndarray:
    return x[np.random.default_rng(seed).permutation(len(x))[:_PCA_SAMPLE]]


def _half_whitened(first: list[Transform], pca: Pca, x: np.ndarray, seed: int) -> list[Transform]:
    """Half, since the leading components tell styles apart as much as classes."""
    described = apply_transforms(first, x)
    components = pca.fit(described, seed)
    scale = np.diag(apply_transforms(components, described).std(axis=0).clip(1e-6) ** -0.5)
    return [*first, *components, Linear(scale, np.zeros(len(scale))), UnitLength()]

"""The ways of looking at the rows that the blend chooses among."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ssl_graph.data.dataset import Part
from ssl_graph.features.maps import FeatureMap, Gradients, Pca
from ssl_graph.features.transforms import (
    Arcsinh,
    Branches,
    Shaped,
    Span,
    Transform,
    UnitLength,
    apply_transforms,
    through,
)

_WIDEST = 512  # A wider embedding is reduced, if it has more values than
_MOST_VALUES = 10_000_000
_SAMPLE = 5000
_LONG_TAILS = 5  # Kurtosis. A normal distribution has 3.
_MANY_COLUMNS = 48
BOTH = "columns and text"  # The name of the view that joins two others.


@dataclass(frozen=True, eq=False)
class View:
    name: str
    is_table: bool  # Its columns mean something one by one. An embedding has only its distances.
    transforms: list[Transform]
    x: np.ndarray  # The training rows after those.
    names: Sequence[str] = ()
    handicap: float = 0.0  # How much better than the others it must seem, to count as much.


def views_of(x: np.ndarray, parts: Sequence[Part], shape: tuple[int, ...], seed: int) -> list[View]:
    """`x` is flat, and `shape` that of one example."""
    if images := _image_shape(x, shape):
        return _image_views(x, images, seed)
    views = []
    for part in parts or [Part("columns", "columns", [(0, x.shape[1])])]:
        if part.kind != "columns":
            view = _embedding_view(part.name, [_centred(x, part.spans)], x, seed)
            views.append(replace(view, handicap=0.1) if part.kind == "wording" else view)
            continue
        views.append(_table_view(x, part))
        if _may_be_embedding(x[:, slice(*part.spans[0])]) and len(parts) < 2:
            views.append(_embedding_view("vectors", [_centred(x, part.spans)], x, seed))
    if len(parts) > 1 and views[0].is_table:  # Each may hold what the other lacks.
        sizes = [(float(view.x.var(axis=0).sum()) or 1) ** -0.5 for view in views[:2]]
        both = Branches([view.transforms for view in views[:2]], sizes)
        views.append(View(BOTH, False, [both], apply_transforms([both], x)))
    return views


def side_by_side(views: Sequence[View]) -> Branches:
    """Each is as large as the others, and a row has about the length 1."""
    spreads = (float(view.x.var(axis=0).sum()) or 1 for view in views)
    return Branches([v.transforms for v in views], [(len(views) * s) ** -0.5 for s in spreads])


def _may_be_embedding(x: np.ndarray) -> bool:
    """Many columns of numbers may as well be measurements, so both are tried."""
    ordered = np.sort(x[:: 1 + len(x) // 200], axis=0)
    return bool(((np.diff(ordered, axis=0) > 0).sum(axis=0) > 2).sum() >= _MANY_COLUMNS)


def _table_view(x: np.ndarray, part: Part) -> View:
    """Long tails are drawn in, or a few large values would decide every distance."""
    ((start, stop),) = part.spans
    sample = x[:: 1 + len(x) // _SAMPLE, start:stop].astype(np.float64)
    median = np.median(sample, axis=0)
    is_flag = np.isin(sample, (0, 1)).all(axis=0)
    spread = np.abs(sample - median).mean(axis=0)
    is_fixed = is_flag | (spread == 0)
    scale = 1 / np.where(is_fixed, 1, spread)
    z = (sample - median) * scale
    first = Span(start, median.astype(np.float32), scale.astype(np.float32))
    shrink = Arcsinh(~is_fixed & ((z**4).mean(axis=0) > _LONG_TAILS * (z**2).mean(axis=0) ** 2))
    deviation = np.where(is_fixed, 1, shrink(z).std(axis=0))
    last = Span(0, shrink(z).mean(axis=0).astype(np.float32), (1 / deviation).astype(np.float32))
    transforms: list[Transform] = [first, shrink, last]
    return View(part.name, True, transforms, apply_transforms(transforms, x), part.names)


def _centred(x: np.ndarray, spans: Sequence[tuple[int, int]]) -> Transform:
    """Each span by itself, and at length 1."""
    means = [x[:, a:b].mean(axis=0, dtype=np.float64).astype(np.float32) for a, b in spans]
    chains: list[list[Transform]] = [
        [Span(start, mean, np.ones_like(mean)), UnitLength()]
        for (start, _), mean in zip(spans, means, strict=True)
    ]
    return Branches(chains, [len(spans) ** -0.5] * len(spans))


def _embedding_view(name: str, transforms: list[Transform], x: np.ndarray, seed: int) -> View:
    rows = apply_transforms(transforms, x)
    if rows.shape[1] > _WIDEST and rows.size > _MOST_VALUES:
        reduced = [*Pca(_WIDEST // 2).fit(rows[:: 1 + len(rows) // _SAMPLE], seed), UnitLength()]
        transforms, rows = [*transforms, *reduced], apply_transforms(reduced, rows)
    return View(name, False, transforms, rows)


def _image_shape(x: np.ndarray, shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """Flat rows are square images if each value is like the one a side's length further on."""
    if len(shape) == 3:
        return shape if min(shape[1:]) >= 4 else None
    side = round(x.shape[1] ** 0.5)
    if len(shape) != 1 or side < 16 or side**2 != x.shape[1]:
        return None
    sample = x[:: 1 + len(x) // 200] - x[:: 1 + len(x) // 200].mean(axis=0)
    below, halfway = (
        np.abs(sample[:, lag:] - sample[:, :-lag]).mean() for lag in (side, side // 2)
    )
    return (1, side, side) if below < 0.7 * halfway else None


def _image_views(x: np.ndarray, shape: tuple[int, ...], seed: int) -> list[View]:
    sample = x[np.random.default_rng(seed).permutation(len(x))[:_SAMPLE]]
    first: list[Transform] = [Shaped(shape)]
    if sample.min() < 0:  # Columns that were centred: their least is black.
        first.insert(0, Span(0, sample.min(axis=0), np.ones(x.shape[1], np.float32)))
    images = through(first, sample)
    maps: dict[str, FeatureMap] = {"pixels": Pca()}
    if min(shape[1:]) >= 8 and shape[0] in (1, 3):
        maps["gradients"] = Gradients(cells=min(7, min(shape[1:]) // 2))
        if np.median(images) <= 0.1 * images.max() and min(shape[1:]) >= 16:  # Strokes on black.
            maps["upright gradients"] = Gradients(upright=True)
    views = []
    for name, feature_map in maps.items():
        rows = apply_transforms(transforms := first + feature_map.fit(images, seed), x)
        centred = _centred(rows, [(0, rows.shape[1])])
        views.append(View(name, False, [*transforms, centred], centred(rows)))
    return views

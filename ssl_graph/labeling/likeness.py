"""The features by which rows are alike, whatever their labels."""

from collections.abc import Sequence

import numpy as np

from ssl_graph.data.dataset import Part
from ssl_graph.estimators.auto.views import views_of


def likeness(
    x: np.ndarray, parts: Sequence[Part], rows: np.ndarray, seed: int, wording: float = 0
) -> tuple[np.ndarray, bool]:
    """The rows' features, and whether they are a table's columns.

    `wording` is how much a text's words count beside its meaning.
    """
    flat = x[rows].reshape(len(rows), -1).astype(np.float32)
    without_wording = [part for part in parts if part.kind not in ("wording", "probe")]
    views = views_of(flat, without_wording or parts, x.shape[1:], seed)
    # The last view is the richest: all layers, upright strokes, or the columns with the text.
    # But it does not see an image's color, so such images need all views.
    has_color = len(x.shape) == 4 and x.shape[1] == 3
    features = [view.x for view in (views if has_color else views[-1:])]
    words = [part for part in parts if part.kind == "wording"]
    if wording and words and without_wording:
        features.append(wording * views_of(flat, words, x.shape[1:], seed)[0].x)
    return np.hstack(features), views[-1].is_table

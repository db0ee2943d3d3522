"""Out-of-fold predictions of any of our classifiers."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ssl_graph.estimators.folds import (
    HeldOut,
    out_of_fold,
    pool_of,
    renumbered,
    stratified_folds,
    widened,
)


def cross_validate(
    estimator: Any, x: np.ndarray, labels: np.ndarray, seed: int, groups: np.ndarray | None = None
) -> HeldOut | None:
    """Return the estimator's out-of-fold predictions, or None if the labels are too few."""
    pool = pool_of(labels, seed)
    x, labels, class_count = x[pool], labels[pool], labels.max() + 1
    folds = stratified_folds(labels, pool if groups is None else groups[pool], seed)
    if folds is None:
        return None

    def predict(visible: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        visible, classes = renumbered(visible)
        twin = clone(estimator)
        if isinstance(getattr(twin, "class_shares", None), list):
            twin.class_shares = np.asarray(twin.class_shares)[classes]
        ours = twin.fit(x, visible).predict_proba(x[rows])
        return {"ours": widened(ours, classes, class_count)}

    predictions, rows = out_of_fold(folds, labels, predict), folds.labeled
    hidden, compared = np.split(predictions["ours"], [len(rows)])
    held_out = HeldOut(rows, labels[rows], hidden, None, "", compared, folds.compared)
    return held_out.among(pool)

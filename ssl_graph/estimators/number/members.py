"""The members of the blend for numbers. Each maps a row to the moments of a standardised label.

To add one, add its line to `NumberLearners.fit`.
"""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor

from ssl_graph.estimators.auto.forest import Forest
from ssl_graph.estimators.auto.views import View, probes_of, views_of
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.blending import Member
from ssl_graph.estimators.number.kernel import fit_kernel
from ssl_graph.estimators.number.moments import MEAN, certain
from ssl_graph.estimators.ridge import ridge_regression
from ssl_graph.features.transforms import Linear, Transform

TREES, STAGES, _RATE = 80, 100, 0.08
_MOST_ROWS_OF_A_TREE = 3000
_NUDGE = 1e-5  # A new row may lie just midway between two others, where rounding would decide.


class NumberLearners:
    """Ridge regression on every view. For a table's columns, trees and kernel regression too."""

    def __init__(self, x: np.ndarray, context: Context) -> None:
        self._seed = context.seed
        self.views = views_of(x, context.parts, context.shape, context.seed)
        self._probes = probes_of(x, context.parts)

    def fit(self, y: np.ndarray) -> dict[str, Member]:
        """NaN means unlabeled."""
        known, members = np.flatnonzero(~np.isnan(y)), {}
        for view in (*self.views, *self._probes):
            x, own = view.x[known], {}
            ridge = ridge_regression(x, y[known], view.variance)
            own["ridge regression"] = Member(_ridge_prior(view), [ridge, certain()])
            if view.is_table:
                own |= self._on_table(view, x, y[known])
            for name, member in own.items():
                transforms = [*view.transforms, *member.transforms]
                members[f"{name} on {view.name}"] = member._replace(transforms=transforms)
        return members

    def _on_table(self, view: View, x: np.ndarray, y: np.ndarray) -> dict[str, Member]:
        tried = min(1.0, 6 / np.sqrt(x.shape[1]))
        is_large = len(y) > _MOST_ROWS_OF_A_TREE
        extra = ExtraTreesRegressor(
            TREES,
            max_features=tried,
            bootstrap=is_large,
            max_samples=_MOST_ROWS_OF_A_TREE if is_large else None,
            random_state=self._seed,
        ).fit(x, y)
        gains = extra.feature_importances_
        forest = _as_forest(extra.estimators_)
        members = {
            "extra trees": Member(1.0, [forest], importances=view.by_column(gains)),
            "kernel regression": Member(2.0, fit_kernel(x, y, gains)),
        }
        if len(y) >= 10:
            members["boosting"] = Member(0.5, self._boosted(x, y, tried))
        return members

    def _boosted(self, x: np.ndarray, y: np.ndarray, tried: float) -> list[Transform]:
        boosting = GradientBoostingRegressor(
            n_estimators=STAGES,
            learning_rate=_RATE,
            max_depth=3 if len(y) < 500 else 5,
            subsample=min(0.7, _MOST_ROWS_OF_A_TREE / len(y)),
            max_features=tried / 2,
            random_state=self._seed,
        ).fit(x, y)
        summed = Linear.of([[STAGES * _RATE]], y.mean())  # A forest gives its trees' mean.
        return [_as_forest(boosting.estimators_[:, 0]), MEAN, summed, certain()]


def _ridge_prior(view: View) -> float:
    return 2.0 if view.is_probe else 0.5


def _as_forest(estimators: Any) -> Forest:
    """scikit-learn's trees as plain arrays, in which a leaf holds a number and its square."""
    trees = [estimator.tree_ for estimator in estimators]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [
        root + np.c_[tree.children_left, tree.children_right]
        for root, tree in zip(roots, trees, strict=True)
    ]
    features = np.concatenate([tree.feature for tree in trees], dtype=np.int32)
    leaves = np.flatnonzero(features < 0)
    values = np.concatenate([tree.value.ravel() for tree in trees])[leaves]
    return Forest(
        roots,
        features,
        thresholds=np.concatenate([tree.threshold for tree in trees]) + _NUDGE,
        children=np.concatenate(children, dtype=np.int32),
        leaf_classes=np.array([leaves.repeat(2), np.tile([0, 1], len(leaves))], np.int32),
        leaf_shares=np.c_[values, values**2].ravel().astype(np.float32),
    )

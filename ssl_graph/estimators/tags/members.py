"""The learners of a blend for tags. Each gives a score of about 0 to 1 for every row and tag."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ssl_graph.data.dataset import UNLABELED, Part
from ssl_graph.data.votes import Votes
from ssl_graph.estimators.auto.forest import grow_forest
from ssl_graph.estimators.auto.views import BOTH, View, side_by_side, views_of
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.tags.hints import Hints
from ssl_graph.estimators.tags.ridge import CUT, Ridge, lacking_noes
from ssl_graph.features.transforms import Branches, Linear, Rbf, Transform, apply_transforms

_LANDMARKS, _TREES = 800, 150


class Member(NamedTuple):
    prior: float  # Its weight before any evidence.
    transforms: list[Transform]
    scores: np.ndarray  # Of the rows that were asked for.


class Members:
    """Ridge regression for embeddings. For a table's columns, kernel regression and trees."""

    def __init__(self, x: np.ndarray, context: Context, votes: Votes | None) -> None:
        parts: Sequence[Part] = context.parts
        views = views_of(x, parts, context.shape, context.seed)
        if views[0].is_table and len(views) == 2 and len(parts) < 2:  # They may be an embedding.
            views, self._trust = views[::-1], 0.2
        else:
            views, self._trust = [v for v in views if v.name != BOTH], 1.0
        self._table, self._seed = next((v for v in views if v.is_table), None), context.seed
        self.to_features, self._hints = side_by_side(views), Hints(x, parts, votes)
        self._linear = self._kernel = None
        if embedded := [view for view in views if not view.is_table]:
            joined: Transform = side_by_side(embedded)
            self._linear = [joined], Ridge(apply_transforms([joined], x), penalty=0.3)
        if self._table:
            chain = _kernel_features(self._table.x, context.seed)
            ridge = Ridge(apply_transforms(chain, self._table.x), penalty=1.0)
            self._kernel = [*self._table.transforms, *chain], ridge
        self.importances: dict[str, float] = {}

    def fit(self, tags: np.ndarray, rows: np.ndarray) -> dict[str, Member]:
        least, members = self._hints.least(tags), {}
        if self._linear:
            to_prior, prior = self._hints.prior(tags)
            chain, ridge = self._linear
            last, scores = ridge.fit(tags, prior, least, rounds=3)
            chains = [[*chain, last], *[to_prior] * bool(to_prior)]
            both: list[Transform] = [Branches(chains, [1.0] * len(chains), added=True)]
            members["ridge regression"] = Member(2 * self._trust, both, scores[rows])
        if self._table and self._kernel:
            chain, ridge = self._kernel
            last, scores = ridge.fit(tags, np.zeros(tags.shape, np.float32), least, rounds=1)
            members["kernel regression"] = Member(1.0, [*chain, last], scores[rows])
            known = (tags != UNLABELED).any(axis=1)
            if known.sum() >= 10 and not lacking_noes(tags).any():
                filled = np.where(tags == UNLABELED, scores > CUT, tags)[known]
                members["extra trees"] = self._trees(self._table, known, filled, rows)
        return members

    def _trees(self, view: View, known: np.ndarray, tags: np.ndarray, rows: np.ndarray) -> Member:
        """They tell the sets of tags apart, and a leaf then counts for each tag of its sets."""
        sets, labels = np.unique(tags, axis=0, return_inverse=True)
        tried = min(0.4, (1 if view.x.shape[1] > 100 else 3) / np.sqrt(view.x.shape[1]))
        forest, gains = grow_forest(view.x[known], labels, _TREES, tried, True, self._seed)
        leaves = sparse.csr_array((forest.leaf_shares, tuple(forest.leaf_classes)))
        leaves = (leaves @ sparse.csr_array(sets.astype(np.float32))).tocoo()
        last = [len(forest.features) - 1, tags.shape[1] - 1]  # It gives the last tag a column.
        forest = replace(
            forest,
            leaf_classes=np.c_[leaves.coords, last].astype(np.int32),
            leaf_shares=np.r_[leaves.data, 0].astype(np.float32),
        )
        self.importances = dict.fromkeys(view.names, 0.0)
        for name, gain in zip(view.names, gains.tolist(), strict=False):
            self.importances[name] += gain
        return Member(1.0, [*view.transforms, forest], forest(view.x[rows]))


def _kernel_features(x: np.ndarray, seed: int) -> list[Transform]:
    """Nyström's, on which ridge regression is kernel regression. They are centred and scaled."""
    landmarks = x[np.random.default_rng(seed).permutation(len(x))[:_LANDMARKS]]
    kernel = Rbf(landmarks, 1 / (float(x.var(axis=0).sum()) or 1.0))
    sizes, axes = np.linalg.eigh(among := kernel(landmarks).astype(np.float64))
    axes = axes[:, sizes > 1e-3] / np.sqrt(sizes[sizes > 1e-3])
    axes /= np.sqrt((among @ axes).var(axis=0).sum()) or 1
    return [kernel, Linear(*(a.astype(np.float32) for a in (axes.T, -among.mean(axis=0) @ axes)))]

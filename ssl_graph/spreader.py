"""Labels spread over the whole training set, again and again as a network learns.

The first propagation runs on fixed features. Later ones add the averaged network's, but keep the
fixed ones: alone, the network's features only give back the labels that it was trained on.
"""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor
from torch.nn import functional as F

from ssl_graph.data.dataset import Dataset, Part
from ssl_graph.data.split import Split
from ssl_graph.data.stores import OnDisk, RowStore, in_chunks, rows_at_a_time
from ssl_graph.errors import RunError
from ssl_graph.estimators.auto.classifier import AutoClassifier
from ssl_graph.estimators.base import Context, fit_storable
from ssl_graph.estimators.poisson.classifier import PoissonClassifier
from ssl_graph.features.choice import suited_features
from ssl_graph.features.maps import FeatureMap
from ssl_graph.features.transforms import Transform, apply_transforms
from ssl_graph.hooks import Run
from ssl_graph.ranks import gather_objects, is_first_rank, shared_among_ranks

_CHUNK = 1024


@dataclass
class Spreader:
    store: RowStore
    num_classes: int
    feature_map: FeatureMap | None  # None is chosen by the labels.
    poisson: PoissonClassifier
    fixed_weight: float
    seed: int
    fit_rows: int | None = None  # How many the feature map is fitted on; None for all.
    _fixed: np.ndarray | None = None

    def probabilities(self, run: Run) -> Tensor:
        """(pool, classes). Every rank must call this, but only the first gets more than zeros.

        The ranks share the work on the features. One solves for all, so that they cannot disagree.
        """
        pool, labels = _pool_and_labels(run)
        features, learned = self._fixed_features(pool, labels), _learned_features(run)
        result = np.zeros((len(pool), self.num_classes), np.float32)
        if is_first_rank():
            poisson = clone(self.poisson)
            if learned is not None:
                features = np.hstack([learned, self.fixed_weight * features])
                # Shares that are a little off would now cost more than they gain.
                poisson.class_shares = None
            poisson.fit(features, labels)
            result[:, poisson.classes_] = poisson.predict_proba(features)
            result[labels >= 0] = labels[labels >= 0, None] == np.arange(self.num_classes)
        return torch.from_numpy(result)

    def _fixed_features(self, pool: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """With a mean square length of 1. A resumed run computes them again."""
        if self._fixed is None:
            fitted = self._fit_transforms(pool, labels) if is_first_rank() else None
            transforms = gather_objects(fitted)[0]

            def transformed(rows: np.ndarray) -> np.ndarray:
                chunks = in_chunks(self.store, rows, _CHUNK)
                return np.concatenate([apply_transforms(transforms, chunk) for chunk in chunks])

            features = shared_among_ranks(transformed, pool)
            self._fixed = features / (float(np.sqrt(features.var(axis=0).sum())) or 1.0)
        return self._fixed

    def _fit_transforms(self, pool: np.ndarray, labels: np.ndarray) -> list[Transform]:
        known = np.flatnonzero(labels >= 0)
        known = known[:: 1 + len(known) // _CHUNK]
        chosen = self.feature_map or suited_features(self.store.take(pool[known]), labels[known])
        most = self.fit_rows
        if isinstance(self.store, OnDisk):
            most = 4 * rows_at_a_time(self.store.shape, 2500)
        sample = np.sort(np.random.default_rng(self.seed).permutation(pool)[:most])
        return chosen.fit(np.concatenate([*in_chunks(self.store, sample, _CHUNK)]), self.seed)


@dataclass
class BlendSpreader:
    """The blend of `method=auto`, on a pretrained model's frozen vectors."""

    frozen: Dataset
    num_classes: int
    blend: AutoClassifier
    fixed_weight: float

    def probabilities(self, run: Run) -> Tensor:
        """As for `Spreader`."""
        learned = _learned_features(run)
        result = np.zeros((len(run.pool), self.num_classes), np.float32)
        if is_first_rank():
            pool, labels = _pool_and_labels(run)
            x, blend = self.frozen.train.store.take(pool), clone(self.blend)
            found = fit_storable(blend, x, labels, Context(self.frozen.parts))
            if learned is not None:
                # As one view: the network has seen the labels, so cross-validation would favour it.
                chosen = apply_transforms(found.embedding, x)
                x = np.hstack([learned, self.fixed_weight * chosen])
                both = Part("both", "embedding", [(0, x.shape[1])])
                fit_storable(blend, x, labels, Context([both]))
            result[:, blend.classes_] = blend.predict_proba(x)
            result[labels >= 0] = labels[labels >= 0, None] == np.arange(self.num_classes)
        return torch.from_numpy(result)

    def frozen_errors(self, split: Split) -> dict[str, float]:
        """What the blend alone scores on the held-out rows, by their name."""
        if not (held_out := split.held_out()):
            return {}
        store, blend = self.frozen.train.store, clone(self.blend)
        labels = split.visible_labels()[split.pool]
        fit_storable(blend, store.take(split.pool), labels, Context(self.frozen.parts))
        parts = {"val": store.take(split.validation)}
        if (test := split.dataset.test) is not None and self.frozen.test is not None:
            parts["test"] = self.frozen.test.x[test.y >= 0]
        return {
            name: 100 * (1 - blend.score(parts[name], rows.y)) for name, rows in held_out.items()
        }


def _pool_and_labels(run: Run) -> tuple[np.ndarray, np.ndarray]:
    return run.pool.cpu().numpy(), run.labels[run.pool].cpu().numpy()


def _learned_features(run: Run) -> np.ndarray | None:
    if not run.step:
        return None

    def embedded(rows: np.ndarray) -> np.ndarray:
        return F.normalize(run.predict(torch.from_numpy(rows))[0]).cpu().numpy()

    features = shared_among_ranks(embedded, run.pool.cpu().numpy())
    if not np.isfinite(features).all():
        raise RunError("the network's features became non-finite. Try a lower optimizer.lr.")
    return features

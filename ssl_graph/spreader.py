"""Labels spread over the whole training set, again and again as a network learns.

The first propagation runs on fixed features. Later ones add the averaged network's, but keep the
fixed ones: alone, the network's features only give back the labels that it was trained on.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor
from torch.nn import functional as F

from ssl_graph.data.stores import RowStore, in_chunks
from ssl_graph.errors import RunError
from ssl_graph.estimators.poisson.classifier import PoissonClassifier
from ssl_graph.features.choice import suited_features
from ssl_graph.features.maps import FeatureMap
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.ranks import is_first_rank

if TYPE_CHECKING:
    from ssl_graph.methods.method import Run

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

    def probabilities(self, run: "Run") -> Tensor:
        """(pool, classes). Every rank must call this, but only the first gets more than zeros.

        One rank solves for all, so that they cannot disagree.
        """
        learned = run.predict(run.pool)[0] if run.step else None
        if learned is not None and not learned.isfinite().all():
            raise RunError("the network's features became non-finite. Try a lower optimizer.lr.")
        result = np.zeros((len(run.pool), self.num_classes), np.float32)
        if is_first_rank():
            labels = run.labels[run.pool].numpy()
            features = self._fixed_features(run.pool.numpy(), labels)
            poisson = clone(self.poisson)
            if learned is not None:
                learned_features = F.normalize(learned).cpu().numpy()
                features = np.hstack([learned_features, self.fixed_weight * features])
                # Shares that are a little off would now cost more than they gain.
                poisson.class_shares = None
            poisson.fit(features, labels)
            result[:, poisson.classes_] = poisson.predict_proba(features)
            result[labels >= 0] = labels[labels >= 0, None] == np.arange(self.num_classes)
        return torch.from_numpy(result)

    def _fixed_features(self, pool: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """With a mean square length of 1. A resumed run computes them again."""
        if self._fixed is None:
            known = np.flatnonzero(labels >= 0)
            known = known[:: 1 + len(known) // _CHUNK]
            chosen = self.feature_map or suited_features(
                self.store.take(pool[known]), labels[known]
            )
            sample = np.sort(np.random.default_rng(self.seed).permutation(pool)[: self.fit_rows])
            x = np.concatenate([*in_chunks(self.store, sample, _CHUNK)])
            transforms = chosen.fit(x, self.seed)
            chunks = in_chunks(self.store, pool, _CHUNK)
            features = np.concatenate([apply_transforms(transforms, chunk) for chunk in chunks])
            self._fixed = features / (float(np.sqrt(features.var(axis=0).sum())) or 1.0)
        return self._fixed

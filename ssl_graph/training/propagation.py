"""Labels spread over the whole training set, as targets for the unlabeled rows of each batch.

The first propagation runs on fixed features. Later ones add the averaged network's, but keep the
fixed ones: alone, the network's features only give back the labels that it was trained on.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.data.split import Split
from ssl_graph.data.stores import in_chunks
from ssl_graph.errors import RunError
from ssl_graph.estimators.poisson.classifier import PoissonClassifier
from ssl_graph.features.maps import FeatureMap
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.settings import PropagationSettings
from ssl_graph.training.predictor import Predictor

_CHUNK = 4096


class Propagation(nn.Module):
    classes: Tensor  # for each training row

    def __init__(
        self, settings: PropagationSettings, split: Split, feature_map: FeatureMap, seed: int
    ) -> None:
        super().__init__()
        self.settings, self.split, self.feature_map, self.seed = settings, split, feature_map, seed
        self.register_buffer("classes", torch.zeros(len(split.dataset.train.y), dtype=torch.long))

    def from_fixed_features(self) -> None:
        # Only here: shares that are a little off would cost more than they gain later on.
        self._spread(self._fixed_features, self.settings.class_shares)

    def from_network(self, predictor: Predictor) -> None:
        chunks = in_chunks(self.split.dataset.train.store, self.split.pool, _CHUNK)
        learned = torch.cat([predictor.evaluate(torch.from_numpy(x))[0] for x in chunks])
        if not learned.isfinite().all():
            raise RunError("the network's features became non-finite. Try a lower optimizer.lr.")
        fixed = self.settings.fixed_weight * self._fixed_features
        self._spread(np.hstack([F.normalize(learned).cpu().numpy(), fixed]), class_shares=None)

    @cached_property
    def _fixed_features(self) -> np.ndarray:
        """Of the pool, with a mean square length of 1. A resumed run computes them again."""
        x = self.split.dataset.train.store.take(self.split.pool)
        features = apply_transforms(self.feature_map.fit(x, self.seed), x)
        return features / (float(np.sqrt(features.var(axis=0).sum())) or 1.0)

    def _spread(self, features: np.ndarray, class_shares: str | list[float] | None) -> None:
        poisson = PoissonClassifier(
            n_neighbors=self.settings.n_neighbors, class_shares=class_shares
        )
        poisson.fit(features, self.split.visible_labels()[self.split.pool])
        self.classes[self.split.pool] = torch.from_numpy(poisson.transduction_).to(self.classes)

"""Labels spread over the whole training set, as targets for the unlabeled rows of each batch.

The first propagation runs on fixed features. Later ones add the averaged network's, but keep the
fixed ones: alone, the network's features only give back the labels that it was trained on.

L = the method's own losses + weight · CE(unlabeled rows, propagated labels)
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from ssl_graph.data.split import Split
from ssl_graph.errors import RunError
from ssl_graph.estimators.poisson.classifier import PoissonClassifier
from ssl_graph.features.maps import FeatureMap
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.methods.method import Outcome, Run, Step, with_losses
from ssl_graph.methods.row_state import RowState
from ssl_graph.methods.wrapper import Wrapper
from ssl_graph.ranks import copy_from_first_rank, is_first_rank
from ssl_graph.settings import PropagationSettings


class Propagation(Wrapper):
    def __init__(
        self,
        inner: nn.Module,
        settings: PropagationSettings,
        split: Split,
        feature_map: FeatureMap,
        seed: int,
    ) -> None:
        super().__init__(inner)
        self.settings, self.split, self.feature_map, self.seed = settings, split, feature_map, seed
        self.classes = RowState(torch.zeros(len(split.dataset.train.y), dtype=torch.long))

    @property
    def loss_weights(self) -> dict[str, Any]:
        return {**getattr(self.inner, "loss_weights", {}), "propagation": self.settings.weight}

    def forward(self, step: Step) -> Outcome:
        losses, nodes, watched = self.inner_outcome(step)
        unlabeled = slice(len(step.labels), None)
        targets = step.estimates["propagation"] = self.classes[step.rows[unlabeled]]
        logits = nodes.student.logits[unlabeled]
        loss = F.cross_entropy(logits, targets, label_smoothing=self.settings.smoothing)
        return Outcome(with_losses(losses, propagation=loss), nodes, watched)

    def before_step(self, run: Run) -> None:
        super().before_step(run)
        if run.step % self.settings.every:
            return
        learned = run.predict(run.pool)[0] if run.step else None
        if learned is not None and not learned.isfinite().all():
            raise RunError("the network's features became non-finite. Try a lower optimizer.lr.")
        # One rank solves for all, so that they cannot disagree.
        if is_first_rank() and learned is None:
            # Only here: shares that are a little off would cost more than they gain later on.
            self._spread(self._fixed_features, self.settings.class_shares)
        elif is_first_rank() and learned is not None:
            fixed = self.settings.fixed_weight * self._fixed_features
            self._spread(np.hstack([F.normalize(learned).cpu().numpy(), fixed]), class_shares=None)
        copy_from_first_rank(self.classes)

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
        values = self.classes.values
        values[self.split.pool] = torch.from_numpy(poisson.transduction_).to(values)

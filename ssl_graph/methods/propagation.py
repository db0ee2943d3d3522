"""Labels spread over the whole training set, as targets for the unlabeled rows of each batch.

L = the method's own losses + weight · CE(unlabeled rows, propagated labels)
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from ssl_graph.data.split import Split
from ssl_graph.estimators.poisson.classifier import PoissonClassifier
from ssl_graph.features.maps import FeatureMap
from ssl_graph.methods.method import Outcome, Run, Step, with_losses
from ssl_graph.methods.row_state import RowState
from ssl_graph.methods.wrapper import Wrapper
from ssl_graph.ranks import copy_from_first_rank
from ssl_graph.settings import PropagationSettings
from ssl_graph.spreader import Spreader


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
        keys = {"n_neighbors", "class_shares", "linear_weight", "sharpening"}
        poisson = PoissonClassifier(**settings.model_dump(include=keys))
        store, classes = split.dataset.train.store, len(split.dataset.classes)
        self.settings = settings
        self.spreader = Spreader(store, classes, feature_map, poisson, settings.fixed_weight, seed)
        self.classes = RowState(torch.zeros(len(store), dtype=torch.long))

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
        if run.step % self.settings.every == 0:
            values = self.classes.values
            values[run.pool] = self.spreader.probabilities(run).argmax(1).to(values)
            copy_from_first_rank(self.classes)

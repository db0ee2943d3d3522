"""The LogSumExp learner of Hu and Yu as a graph builder: its update, a batch at a time.

With x a teacher feature of unit length, and q = softmax(W x / temperature):
    labeled:    w_k ← w_k + η · Σ (1[k = y] − q_k) x
    unlabeled:  n_k' = decay · n_k + Σ q_k;   w_k ← (decay · n_k w_k + Σ q_k x) / n_k'
The counts decay because the features move as the classifier learns.
"""

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.graphs.builder import Estimate, Evidence
from ssl_graph.ranks import mean_over_ranks
from ssl_graph.settings import ProperShare, checked


class LogSumExpGraph(nn.Module):
    weights: Tensor
    counts: Tensor

    @checked
    def __init__(
        self,
        num_features: int,
        num_classes: int,
        step_size: PositiveFloat = 0.1,
        decay: ProperShare = 0.9,
        temperature: PositiveFloat = 0.05,
    ) -> None:
        super().__init__()
        self.step_size, self.decay, self.temperature = step_size, decay, temperature
        self.register_buffer("weights", torch.zeros(num_classes, num_features))
        self.register_buffer("counts", torch.ones(num_classes, 1))

    def forward(self, evidence: Evidence) -> Estimate:
        features = evidence.teacher_features
        x = F.normalize(features - features.mean(0), dim=1)
        labeled, unlabeled = x[: len(evidence.labels)], x[len(evidence.labels) :]

        error = F.one_hot(evidence.labels, len(self.weights)) - self._softmax(labeled)
        self.weights.add_(mean_over_ranks(error.T @ labeled), alpha=self.step_size)

        q = self._softmax(unlabeled)
        kept = self.decay * self.counts
        self.counts.copy_((kept + mean_over_ranks(q.sum(0)[:, None])).clamp(min=1e-6))
        self.weights.copy_((kept * self.weights + mean_over_ranks(q.T @ unlabeled)) / self.counts)
        return Estimate((x @ self.weights.T).argmax(1), losses={})

    def _softmax(self, x: Tensor) -> Tensor:
        return (x @ self.weights.T / self.temperature).softmax(1)

"""The graph of Kang et al. (2020): an autoencoder completes the matrix [features, labels].

L(ϕ) = MSE(label part, labeled rows) + μ(t) · MSE(feature part, all rows)
"""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import nn
from torch.nn import functional as F

from ssl_graph.graphs.builder import Estimate, Evidence
from ssl_graph.networks.autoencoder import BasisAutoencoder
from ssl_graph.settings import Share, checked


class AutoencoderGraph(nn.Module):
    @checked
    def __init__(
        self,
        num_features: int,
        num_classes: int,
        with_student: bool = False,
        hidden: tuple[PositiveInt, ...] = (300, 300),
        code: PositiveInt | None = None,
        input_dropout: Share = 0.9,
        lr: PositiveFloat = 1e-3,
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.with_student = with_student
        self.input_dropout = input_dropout
        self.lr = lr
        width = num_features * (2 if with_student else 1) + num_classes
        # A linear decoder needs a code of one dimension a class at least; the paper has 15 for 10.
        self.autoencoder = BasisAutoencoder(width, hidden, code or num_classes + 5)

    def forward(self, evidence: Evidence) -> Estimate:
        features = evidence.teacher_features
        if self.with_student:
            features = torch.cat([features, evidence.student_features], dim=1)
        labeled = len(evidence.labels)
        one_hot = F.one_hot(evidence.labels, self.num_classes).float()
        shown = one_hot * (torch.rand(labeled, 1, device=one_hot.device) >= self.input_dropout)
        shown = F.pad(shown, (0, 0, 0, len(features) - labeled))

        completed = self.autoencoder(torch.cat([features, shown], dim=1))
        feature_part, label_part = completed.split([features.shape[1], self.num_classes], dim=1)
        label_error = F.mse_loss(label_part[:labeled], one_hot)
        feature_error = F.mse_loss(feature_part, features)
        return Estimate(
            classes=label_part.argmax(1),
            losses={"autoencoder_labels": label_error, "autoencoder_features": feature_error},
            total=label_error + evidence.mu * feature_error,
        )

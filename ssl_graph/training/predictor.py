"""A classifier with its preprocessing, for evaluation and for use."""

import numpy as np
import torch
from torch import Tensor, nn

from ssl_graph.augment.views import Views
from ssl_graph.networks.statistics import evaluating

_CHUNK = 256


class Predictor(nn.Module):
    """Maps rows as stored to (features, class probabilities), in float32."""

    def __init__(self, views: Views, network: nn.Module) -> None:
        super().__init__()
        self.views, self.network = views, network

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features, logits = self.network(self.views.clean(x))
        return features, logits.softmax(1)

    @torch.no_grad()
    def evaluate(self, x: Tensor) -> tuple[Tensor, Tensor]:
        device = self.views.normalize.mean.device
        with evaluating(self.network), torch.autocast(device.type, enabled=False):
            outputs = (self(part.to(device)) for part in x.split(_CHUNK))
            features, probabilities = zip(*outputs, strict=True)
        return torch.cat(features), torch.cat(probabilities)

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, probabilities = self.evaluate(torch.from_numpy(x))
        return features.cpu().numpy(), probabilities.cpu().numpy()

"""What training asks of a classifier."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ssl_graph.networks.layers import MeanOnlyBatchNorm


class Output(NamedTuple):
    features: Tensor  # (rows, features)
    logits: Tensor  # (rows, classes)

    def rows(self, which: slice) -> "Output":
        return Output(self.features[which], self.logits[which])


class Classifier(nn.Module):
    """A body that makes features and a head that makes logits of them.

    Any module serves in its place that is built from `input_shape` and `num_classes`, and
    returns the pair (features, logits).
    """

    def __init__(self, body: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.head = head
        # Convolutions are faster with the channels last, on CPUs and GPUs alike.
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> Output:
        features = self.body(x)
        return Output(features, self.head(features))


class CenteredLogits(nn.Module):
    """Mean-only batch normalisation of the logits, which pulls each batch towards equal classes."""

    def __init__(self, network: nn.Module, num_classes: int) -> None:
        super().__init__()
        self.network, self.center = network, MeanOnlyBatchNorm(num_classes)

    def forward(self, x: Tensor) -> Output:
        features, logits = self.network(x)
        return Output(features, self.center(logits[:, :, None, None]).flatten(1))


def image_shape(input_shape: tuple[int, ...], smallest: int) -> tuple[int, int]:
    """The channels and the shorter side, for a network that needs images of a certain size."""
    if len(input_shape) != 3 or min(input_shape[1:]) < smallest:
        raise ValueError(
            f"needs images of at least {smallest}×{smallest} pixels, "
            f"but the rows have the shape {input_shape}"
        )
    return input_shape[0], min(input_shape[1:])

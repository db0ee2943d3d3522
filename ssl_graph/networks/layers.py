"""Layers that torch lacks, or has in a form that does not suit us."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEAK = 0.1


class GlobalAveragePool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        # The gradient of `mean` comes back channels-first, which slows the layers before it.
        return F.avg_pool2d(x, x.shape[2:]).flatten(1)


class MeanOnlyBatchNorm(nn.Module):
    """Subtracts the batch's mean and adds a bias (Salimans and Kingma, 2016).

    It follows `nn.BatchNorm2d` in the meaning of `track_running_stats` and `momentum`.
    """

    running_mean: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.track_running_stats = True
        self.momentum = 0.1

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean((0, 2, 3), dtype=torch.float32) if self.training else self.running_mean
        if self.training and self.track_running_stats:
            self.running_mean.lerp_(mean.detach(), self.momentum)
        return x + (self.bias - mean).to(x.dtype)[:, None, None]


class WeightNormalized(nn.Module):
    """A layer with the weight `gain · direction / ‖direction‖`, He-initialised.

    Computed here because copies of torch's own parametrization share state with the original.
    """

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.direction = nn.Parameter(nn.init.kaiming_normal_(torch.empty(shape), a=LEAK))
        self.gain = nn.Parameter(torch.ones(shape[0]))

    @property
    def weight(self) -> Tensor:
        others = tuple(range(1, self.direction.ndim))
        norm = self.direction.square().sum(others, keepdim=True).sqrt()
        return self.direction * (self.gain.view_as(norm) / norm)


class NormalizedConv(WeightNormalized):
    def __init__(self, inputs: int, outputs: int, size: int, padding: int) -> None:
        super().__init__(outputs, inputs, size, size)
        self.padding = padding

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.weight, padding=self.padding)


class NormalizedLinear(WeightNormalized):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(outputs, inputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight, self.bias)


@torch.no_grad()
def initialize_gains(network: nn.Module, first_batch: Callable[[], Tensor]) -> None:
    """Scale each weight-normalised layer, in order, to unit variance on the first batch.

    Gains that are no longer 1 have been trained or loaded, and stay.
    """

    def rescale(layer: WeightNormalized, _: object, output: Tensor) -> Tensor:
        std = output.std([0, *range(2, output.ndim)], correction=0, keepdim=True)
        std = torch.where(std > 1e-6, std, 1.0)
        layer.gain.div_(std.flatten())
        return output / std

    layers = [layer for layer in network.modules() if isinstance(layer, WeightNormalized)]
    hooks = [layer.register_forward_hook(rescale) for layer in layers if (layer.gain == 1).all()]
    if hooks:
        network(first_batch())
    for hook in hooks:
        hook.remove()

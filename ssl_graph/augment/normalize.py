"""The preprocessing that training and prediction share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def to_unit_range(x: Tensor) -> Tensor:
    """Bytes become floats in [0, 1]. Floats, such as a table's, are kept."""
    return x.to(torch.get_default_dtype()).div_(255) if x.dtype == torch.uint8 else x


class Normalize(nn.Module):
    """Mean 0 and variance 1, for each row or for each channel (of a table: each column)."""

    mean: Tensor
    std: Tensor

    def __init__(self, mode: str, input_shape: tuple[int, ...]) -> None:
        super().__init__()
        self.mode = mode
        shape = (input_shape[0], *[1] * (len(input_shape) - 1))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("std", torch.ones(shape))

    def fit(self, chunks: Iterable[Tensor]) -> None:
        """Take the channel statistics from these rows."""
        if self.mode != "per_channel":
            return
        sums, rows = torch.zeros(2, len(self.mean), dtype=torch.float64), 0
        for chunk in chunks:
            values = to_unit_range(chunk).double().transpose(0, 1).flatten(1)
            sums += torch.stack([values.mean(1), values.square().mean(1)]) * len(chunk)
            rows += len(chunk)
        mean, mean_square = sums / rows
        std = (mean_square - mean**2).clamp(min=0).sqrt()
        self.mean.copy_(mean.view_as(self.mean))
        self.std.copy_(torch.where(std > 1e-6 * mean.abs(), std, 1.0).view_as(self.std))

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_floating_point():
            return x
        if self.mode == "per_image":
            return nn.functional.layer_norm(x, x.shape[1:], eps=1e-6)
        return (x - self.mean).div_(self.std)

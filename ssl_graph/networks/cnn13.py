"""The 13-layer network of Laine and Aila (2017), as Kang et al. (2020) use it."""

from typing import Literal

from torch import nn

from ssl_graph.networks.classifier import Classifier, image_shape
from ssl_graph.networks.layers import (
    LEAK,
    GlobalAveragePool,
    MeanOnlyBatchNorm,
    NormalizedConv,
    NormalizedLinear,
)
from ssl_graph.settings import ProperShare, checked


class CNN13(Classifier):
    @checked
    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        dropout: ProperShare = 0.5,
        last_kernel: Literal[1, 3] = 3,
    ) -> None:
        channels, _ = image_shape(input_shape, smallest=12)
        body = nn.Sequential(
            *_conv(channels, 128),
            *_conv(128, 128),
            *_conv(128, 128),
            nn.MaxPool2d(2),
            nn.Dropout(dropout),
            *_conv(128, 256),
            *_conv(256, 256),
            *_conv(256, 256),
            nn.MaxPool2d(2),
            nn.Dropout(dropout),
            *_conv(256, 512, same=False),
            *_conv(512, 256, last_kernel),
            *_conv(256, 128, last_kernel),
            GlobalAveragePool(),
        )
        super().__init__(body, NormalizedLinear(128, num_classes))


def _conv(inputs: int, outputs: int, size: int = 3, same: bool = True) -> list[nn.Module]:
    conv = NormalizedConv(inputs, outputs, size, padding=size // 2 if same else 0)
    return [conv, MeanOnlyBatchNorm(outputs), nn.LeakyReLU(LEAK, inplace=True)]

"""Four convolutions: a network that trains in minutes on a CPU."""

import math

from pydantic import PositiveInt
from torch import nn

from ssl_graph.networks.classifier import Classifier, image_shape
from ssl_graph.networks.layers import LEAK, GlobalAveragePool
from ssl_graph.settings import ProperShare, checked


class SmallCNN(Classifier):
    """Strides bring any image down to a map of 3 to 5 pixels, from which 128 features are made."""

    @checked
    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        width: PositiveInt = 24,
        dropout: ProperShare = 0.3,
    ) -> None:
        channels, side = image_shape(input_shape, smallest=8)
        halvings = math.ceil(math.log2(side / 5))
        layers = _conv(channels, width, 5, 2, 2) if halvings > 2 else _conv(channels, width)
        layers += _conv(width, 2 * width, stride=2)
        for _ in range(halvings - 3):
            layers += _conv(2 * width, 2 * width, stride=2)
        layers += [
            nn.Dropout(dropout),
            *_conv(2 * width, 4 * width, stride=2 if halvings > 1 else 1),
            nn.Dropout(dropout),
            *_conv(4 * width, 128, padding=0),
            GlobalAveragePool(),
        ]
        super().__init__(nn.Sequential(*layers), nn.Linear(128, num_classes))


def _conv(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, padding: int = 1
) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.LeakyReLU(LEAK, inplace=True)]

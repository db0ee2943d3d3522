"""Four convolutions: a network that trains in minutes on a CPU."""

from pydantic import PositiveInt
from torch import nn

from ssl_graph.networks.classifier import Classifier, image_shape
from ssl_graph.networks.layers import LEAK, GlobalAveragePool
from ssl_graph.settings import ProperShare, checked


class SmallCNN(Classifier):
    """Strides bring any image down to a map of 4 to 8 pixels. There are 4 × `width` features."""

    @checked
    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        width: PositiveInt = 32,
        dropout: ProperShare = 0.2,
    ) -> None:
        channels, side = image_shape(input_shape, smallest=8)
        layers = _conv(channels, width, stride=2 if side > 16 else 1)
        layers += _conv(width, 2 * width, stride=2)
        while side > 32:
            layers += _conv(2 * width, 2 * width, stride=2)
            side = (side + 1) // 2
        layers += [
            nn.Dropout(dropout),
            *_conv(2 * width, 2 * width),
            *_conv(2 * width, 4 * width, padding=0),
            GlobalAveragePool(),
        ]
        super().__init__(nn.Sequential(*layers), nn.Linear(4 * width, num_classes))


def _conv(inputs: int, outputs: int, stride: int = 1, padding: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.LeakyReLU(LEAK, inplace=True)]

"""Wide ResNet (Zagoruyko and Komodakis, 2016), with the leaky ReLU that FixMatch gives it."""

from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from ssl_graph.networks.classifier import Classifier, image_shape
from ssl_graph.networks.layers import LEAK, GlobalAveragePool
from ssl_graph.settings import checked


class WideResNet(Classifier):
    @checked
    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        depth: Annotated[int, Field(ge=10)] = 28,
        width: PositiveInt = 2,
    ) -> None:
        if (depth - 4) % 6:
            raise ValueError(f"depth={depth} is not 6n + 4")
        channels, _ = image_shape(input_shape, smallest=8)
        layers: list[nn.Module] = [_conv(channels, 16)]
        inputs = 16
        for stage in range(3):
            outputs = 16 * width * 2**stage
            for block in range((depth - 4) // 6):
                layers.append(_Block(inputs, outputs, stride=2 if stage and not block else 1))
                inputs = outputs
        body = nn.Sequential(*layers, _activation(inputs), GlobalAveragePool())
        super().__init__(body, nn.Linear(inputs, num_classes))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activation = _activation(inputs)
        self.residual = nn.Sequential(
            _conv(inputs, outputs, stride), _activation(outputs), _conv(outputs, outputs)
        )
        self.projection = _conv(inputs, outputs, stride, size=1) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activation(x)
        shortcut = x if self.projection is None else self.projection(activated)
        return shortcut + self.residual(activated)


def _conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, a=LEAK, mode="fan_out")
    return conv


def _activation(channels: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.LeakyReLU(LEAK, inplace=True))

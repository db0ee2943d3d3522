"""Four unpadded convolutions with max pooling: quick on a CPU, for images of 28 to 32 px."""

from pydantic import PositiveInt
from torch import nn

from ssl_graph.networks.classifier import Classifier, image_shape
from ssl_graph.networks.layers import LEAK, GlobalAveragePool
from ssl_graph.settings import checked


class PooledCNN(Classifier):
    @checked
    def __init__(
        self, input_shape: tuple[int, ...], num_classes: int, width: PositiveInt = 16
    ) -> None:
        channels, _ = image_shape(input_shape, smallest=28)
        # Pooling comes first, so that normalisation and activation see a quarter of the pixels.
        body = nn.Sequential(
            *_block(nn.Conv2d(channels, width, 5, bias=False), nn.MaxPool2d(2)),
            *_block(nn.Conv2d(width, 2 * width, 3, bias=False), nn.MaxPool2d(2)),
            *_block(nn.Conv2d(2 * width, 4 * width, 3, bias=False)),
            *_block(nn.Conv2d(4 * width, 128, 3, bias=False)),
            GlobalAveragePool(),
        )
        super().__init__(body, nn.Linear(128, num_classes))


def _block(conv: nn.Conv2d, *pool: nn.Module) -> list[nn.Module]:
    return [conv, *pool, nn.BatchNorm2d(conv.out_channels), nn.LeakyReLU(LEAK, inplace=True)]

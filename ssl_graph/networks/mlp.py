"""A multi-layer perceptron, for tables and embeddings."""

import math
from itertools import pairwise

from pydantic import PositiveInt
from torch import nn

from ssl_graph.networks.classifier import Classifier
from ssl_graph.networks.layers import LEAK
from ssl_graph.settings import ProperShare, checked


class MLP(Classifier):
    @checked
    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        widths: tuple[PositiveInt, ...] = (256, 128),
        dropout: ProperShare = 0.2,
    ) -> None:
        sizes = [math.prod(input_shape), *widths]
        layers: list[nn.Module] = [nn.Flatten()]
        for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
            layers += [
                nn.Dropout(dropout if depth else 0.0),
                nn.Linear(inputs, outputs, bias=False),
                nn.BatchNorm1d(outputs),
                nn.LeakyReLU(LEAK, inplace=True),
            ]
        super().__init__(nn.Sequential(*layers), nn.Linear(sizes[-1], num_classes))

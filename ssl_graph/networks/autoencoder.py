"""The basis-learning autoencoder of Kang et al. (2020)."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from ssl_graph.networks.layers import LEAK


class BasisAutoencoder(nn.Module):
    """A non-linear encoder, and a decoder so plain that the codes must form a basis of the data."""

    def __init__(self, width: int, hidden: Sequence[int], code: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([width, *hidden, code]):
            layers += [nn.Linear(inputs, outputs), nn.LeakyReLU(LEAK)]
        self.encoder = nn.Sequential(*layers[:-1], nn.Tanh())
        self.decoder = nn.Linear(code, width, bias=False)
        for parameter in self.parameters():
            (nn.init.xavier_uniform_ if parameter.ndim == 2 else nn.init.zeros_)(parameter)

    def forward(self, x: Tensor) -> Tensor:
        return self.decoder(self.encoder(x))

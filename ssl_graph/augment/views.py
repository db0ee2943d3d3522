"""What a network gets to see of a batch."""

import torch
from torch import Tensor, nn

from ssl_graph.augment.geometry import random_geometry
from ssl_graph.augment.normalize import Normalize, to_unit_range
from ssl_graph.augment.strong import cutout, rand_augment
from ssl_graph.settings import AugmentSettings


class Views(nn.Module):
    """Turns stored rows into network inputs. Each call of `weak` or `strong` draws afresh."""

    def __init__(self, settings: AugmentSettings, input_shape: tuple[int, ...]) -> None:
        super().__init__()
        self.settings = settings
        self.normalize = Normalize(settings.normalize, input_shape)

    def clean(self, x: Tensor) -> Tensor:
        return self.normalize(to_unit_range(x))

    def weak(self, x: Tensor) -> Tensor:
        return self._with_noise(random_geometry(to_unit_range(x), self.settings))

    def strong(self, x: Tensor) -> Tensor:
        settings = self.settings
        x = random_geometry(to_unit_range(x), settings)
        if x.ndim == 4:
            x = rand_augment(x, settings.strong, settings.strong_operations)
        return cutout(self._with_noise(x), settings.cutout)

    def _with_noise(self, x: Tensor) -> Tensor:
        x = self.normalize(x)
        return x.add(torch.randn_like(x), alpha=self.settings.noise) if self.settings.noise else x

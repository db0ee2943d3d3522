"""What a network gets to see of a batch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ssl_graph.augment.geometry import random_geometry
from ssl_graph.augment.normalize import Normalize, to_unit_range
from ssl_graph.augment.strong import cutout, rand_augment
from ssl_graph.settings import AugmentSettings

View = Callable[[Tensor], Tensor]


class Views(nn.Module):
    """Turns stored rows into network inputs. Each call of `weak` or `strong` draws afresh.

    Integers, such as tokens, get no normalisation and no noise.
    """

    def __init__(
        self,
        settings: AugmentSettings,
        input_shape: tuple[int, ...],
        own_weak: View | None = None,
        own_strong: View | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.own_weak, self.own_strong = settings, own_weak, own_strong
        self.normalize = Normalize(settings.normalize, input_shape)
        self.requires_grad_(False)

    def clean(self, x: Tensor) -> Tensor:
        return self.normalize(to_unit_range(x))

    def weak(self, x: Tensor) -> Tensor:
        if self.own_weak is not None:
            return self._through(self.own_weak, x)
        if _are_tokens(x) and self.settings.token_dropout:
            return drop_tokens(x, self.settings.token_dropout / 4)
        return self._with_noise(random_geometry(to_unit_range(x), self.settings))

    def strong(self, x: Tensor) -> Tensor:
        if self.own_strong is not None:
            return self._through(self.own_strong, x)
        settings = self.settings
        if _are_tokens(x) and settings.token_dropout:
            return drop_tokens(x, settings.token_dropout)
        x = random_geometry(to_unit_range(x), settings)
        if x.ndim == 4 and x.is_floating_point():
            x = rand_augment(x, settings.strong, settings.strong_operations)
        return cutout(self._with_noise(x), settings.cutout)

    def _through(self, view: View, x: Tensor) -> Tensor:
        return self.normalize(view(to_unit_range(x).clone()))  # A view may work in place.

    def _with_noise(self, x: Tensor) -> Tensor:
        x, noise = self.normalize(x), self.settings.noise  # A copy, which may be changed.
        return x.add_(torch.randn_like(x), alpha=noise) if noise and x.is_floating_point() else x


def drop_tokens(x: Tensor, share: float) -> Tensor:
    """0 stands for no token. The first stays, as models sum a text up there."""
    kept = torch.rand(x.shape, device=x.device) >= share
    kept[:, 0] = True
    return x * kept


def _are_tokens(x: Tensor) -> bool:
    return x.ndim == 2 and x.dtype == torch.int64

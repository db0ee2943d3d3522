"""RandAugment (Cubuk et al., 2020) and Cutout (DeVries and Taylor, 2017) for whole batches."""

import torch
from torch import Tensor

from ssl_graph.augment import operations as op

_SHARED = (op.identity, op.rotate, op.shear_x, op.shear_y, op.sharpness)
OPERATIONS = {
    # A digit may not lose a stroke at the border, nor be inverted.
    "digits": (*_SHARED, op.zoom),
    "photographs": (
        *_SHARED,
        *(op.translate_x, op.translate_y, op.brightness, op.color, op.contrast),
        *(op.solarize, op.posterize, op.autocontrast, op.equalize),
    ),
}


def rand_augment(x: Tensor, kind: str, rounds: int) -> Tensor:
    """In each round, every image gets one operation at a level of its own.

    The images are dealt at random into equal groups, one for each operation. So each pixel is
    touched once a round, and no shape depends on chance.
    """
    operations = OPERATIONS[kind]
    rows, group = len(x), -(-len(x) // len(operations))
    for _ in range(rounds):
        dealt = torch.rand(group * len(operations), device=x.device).argsort()
        levels = torch.rand(len(dealt), 1, 1, 1, device=x.device)
        # Spare places are filled with copies, which are dropped again.
        images = x.index_select(0, dealt % rows)
        groups = zip(operations, images.split(group), levels.split(group), strict=True)
        changed = torch.cat([operation(part, level) for operation, part, level in groups])
        x = changed.index_select(0, dealt.argsort()[:rows])
    return x


def cutout(x: Tensor, largest: float) -> Tensor:
    """Zero a patch of each normalised image, or a stretch of each signal.

    Of a table's row, zero as large a share of its columns as a patch would cover.
    """
    side = torch.rand(len(x), 1, device=x.device) * largest
    if x.ndim == 2:
        return x * (torch.rand_like(x, dtype=side.dtype) >= side**2)

    def within(length: int) -> Tensor:
        places = (torch.arange(length, device=x.device) + 0.5) / length
        return (places - torch.rand_like(side)).abs() < side / 2

    if x.ndim == 3:
        return x.masked_fill(within(x.shape[2])[:, None], 0)
    patch = within(x.shape[2])[:, :, None] & within(x.shape[3])[:, None, :]
    return x.masked_fill(patch[:, None], 0)

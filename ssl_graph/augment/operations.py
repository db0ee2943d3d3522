"""RandAugment's operations, on batches of images in [0, 1].

Each takes the images and one `level` in [0, 1) for each of them, shaped (rows, 1, 1, 1). The
ranges are FixMatch's.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from ssl_graph.augment.geometry import affine_maps, warp


def identity(x: Tensor, level: Tensor) -> Tensor:
    return x


def rotate(x: Tensor, level: Tensor) -> Tensor:
    return _move(x, degrees=_signed(level, 30))


def shear_x(x: Tensor, level: Tensor) -> Tensor:
    return _move(x, shear_x=_signed(level, 0.3))


def shear_y(x: Tensor, level: Tensor) -> Tensor:
    return _move(x, shear_y=_signed(level, 0.3))


def translate_x(x: Tensor, level: Tensor) -> Tensor:
    return _move(x, dx=_signed(level, 0.3 * x.shape[3]).round())


def translate_y(x: Tensor, level: Tensor) -> Tensor:
    return _move(x, dy=_signed(level, 0.3 * x.shape[2]).round())


def zoom(x: Tensor, level: Tensor) -> Tensor:
    return _move(x, zoom=1 + _signed(level, 0.3))


def brightness(x: Tensor, level: Tensor) -> Tensor:
    return x * _factor(level)


def color(x: Tensor, level: Tensor) -> Tensor:
    return _grey(x).lerp(x, _factor(level))


def contrast(x: Tensor, level: Tensor) -> Tensor:
    return _grey(x).mean((2, 3), keepdim=True).lerp(x, _factor(level))


def sharpness(x: Tensor, level: Tensor) -> Tensor:
    # Pillow's smoothing kernel: 5 at the centre, 1 around it.
    around = F.avg_pool2d(F.pad(x, (1, 1, 1, 1), mode="replicate"), 3, stride=1)
    return ((9 * around + 4 * x) / 13).lerp(x, _factor(level))


def solarize(x: Tensor, level: Tensor) -> Tensor:
    return torch.where(x > level, 1 - x, x)


def posterize(x: Tensor, level: Tensor) -> Tensor:
    step = 2 ** (level * 5).floor()  # Keeps 4 to 8 bits.
    return ((x * 255).round() / step).floor() * step / 255


def autocontrast(x: Tensor, level: Tensor) -> Tensor:
    low, high = x.amin((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
    return torch.where(high > low, (x - low) / (high - low), x)


def equalize(x: Tensor, level: Tensor) -> Tensor:
    bins = (x.flatten(2) * 255).round().long().clamp(0, 255)
    counts = x.new_zeros(*x.shape[:2], 256).scatter_add(2, bins, torch.ones_like(x).flatten(2))
    darker = (counts.cumsum(2) - counts).gather(2, bins).view(x.shape)
    most = darker.amax((2, 3), keepdim=True)
    return torch.where(most > 0, darker / most, x)


def _signed(level: Tensor, limit: float) -> Tensor:
    return (2 * level.flatten() - 1) * limit


def _factor(level: Tensor) -> Tensor:
    return 0.05 + 0.9 * level


def _grey(x: Tensor) -> Tensor:
    if x.shape[1] != 3:
        return x.mean(1, keepdim=True)
    return 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]


def _move(x: Tensor, **changed: Tensor) -> Tensor:
    still = dict.fromkeys(("degrees", "shear_x", "shear_y", "dx", "dy"), x.new_zeros(len(x)))
    return warp(x, affine_maps(**still | {"zoom": x.new_ones(len(x))} | changed))

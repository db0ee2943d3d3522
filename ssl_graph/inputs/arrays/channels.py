"""The encoder of signals, and of images that are no pictures: floats, a scale for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Encoded, Encoder, Exportable, Source
from ssl_graph.reading.array_files import SIGNALS, channels_first


@dataclass(frozen=True)
class Channels(Encoder):
    """`(x − offset) / scale`, with the channels first. A missing value becomes the offset."""

    name = "channels"

    shape: Sequence[int]  # Of one example, as it came.
    layout: str
    offset: list[float]
    scale: list[float]

    def __call__(self, source: Source) -> Encoded:
        if source.has_columns or source.as_array().shape[1:] != tuple(self.shape):
            raise InputError(
                f"this model takes an array of the shape {tuple(self.shape)}, as {self.layout}"
            )
        x = np.moveaxis(channels_first(source.as_array(), self.layout), 1, -1)
        x = np.nan_to_num((x - np.array(self.offset)) / self.scale, posinf=0, neginf=0)
        return Encoded(np.ascontiguousarray(np.moveaxis(x, -1, 1), np.float32), {})

    def exportable(self) -> Exportable:
        import torch

        example = channels_first(np.zeros((2, *self.shape), np.float32), self.layout)
        # Without its own parameters, batch normalization is just this offset and scale.
        kind = torch.nn.BatchNorm1d if example.ndim == 3 else torch.nn.BatchNorm2d
        module = kind(len(self.scale), eps=1e-30, affine=False).eval()
        module.running_mean = torch.tensor(self.offset)
        module.running_var = torch.tensor(self.scale) ** 2
        return Exportable(module, {"x": np.ascontiguousarray(example)}, {})


def fit_channels(raw: np.ndarray, layout: str, scaling: str) -> Channels:
    """Signals get mean 0 and variance 1. Images lie from 0 to 1, as augmentation expects."""
    x = channels_first(raw, layout)
    values = [channel[np.isfinite(channel)].astype(np.float64) for channel in x.swapaxes(0, 1)]
    values = [channel if channel.size else np.zeros(1) for channel in values]
    offset_of, scale_of = (np.mean, np.std) if layout in SIGNALS else (np.min, np.ptp)
    offset = np.array([offset_of(channel) for channel in values])
    scale = np.array([scale_of(channel) for channel in values])
    if scaling == "common":
        scale[:] = scale.max()
    if scaling == "none":
        offset[:], scale[:] = 0, 1
    return Channels(raw.shape[1:], layout, offset.tolist(), np.where(scale > 0, scale, 1).tolist())


def has_one_range(x: np.ndarray) -> bool:
    """Whether each channel spans more than a tenth of the whole range, as a picture's do."""
    if not np.isfinite(x).all():
        return False
    spans = x.max(axis=(0, 2, 3)).astype(float) - x.min(axis=(0, 2, 3))
    return bool(10 * spans.min() > float(x.max()) - float(x.min()))

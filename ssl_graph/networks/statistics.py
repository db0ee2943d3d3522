"""When batch normalisation's running statistics are taken.

Training uses each batch's own statistics and records none: they would describe noisy or mixed
views, the student's weights rather than the averaged ones, and one rank's rows. They are measured
on clean rows just before an evaluation instead. A layer in eval mode is frozen, and keeps its own.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


def stop_tracking_statistics(network: nn.Module) -> None:
    for layer in _normalization_layers(network):
        layer.track_running_stats = not layer.training  # It marks the frozen ones.


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Afterwards each layer has its own mode again, which `train()` would lose."""
    modes = [(layer, layer.training) for layer in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for layer, mode in modes:
            layer.training = mode


@torch.no_grad()
def measure_statistics(
    network: nn.Module, batches: Iterable[Tensor], only: list[Any] | None = None
) -> None:
    """Set the running statistics to their mean over `batches`, with dropout off."""
    layers = only or [
        each for each in _normalization_layers(network) if not each.track_running_stats
    ]
    momenta = [layer.momentum for layer in layers]
    with evaluating(network):
        for layer in layers:
            layer.train().track_running_stats = True
            # Start afresh, so that the result depends on the weights and the rows alone.
            for buffer in layer.buffers(recurse=False):
                buffer.zero_()
        for count, batch in enumerate(batches if layers else (), start=1):
            for layer in layers:
                layer.momentum = 1 / count
            network(batch)
    for layer, momentum in zip(layers, momenta, strict=True):
        # Or a compiled step would see a change, and compile again.
        layer.momentum, layer.track_running_stats = momentum, False


def frozen_without_statistics(network: nn.Module) -> list[Any]:
    """Layers that were put in eval mode after training without records."""
    layers = _normalization_layers(network)
    unmarked = (each for each in layers if not each.training and not each.track_running_stats)
    return [layer for layer in unmarked if not layer.running_mean.any()]


def _normalization_layers(network: nn.Module) -> list[Any]:
    return [m for m in network.modules() if getattr(m, "running_mean", None) is not None]

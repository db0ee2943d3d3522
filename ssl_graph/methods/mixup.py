"""MixUp (Zhang et al., 2018), as ICT and MixMatch use it."""

import numpy as np
import torch
from scipy.special import betaincinv
from torch import Tensor

from ssl_graph.methods.method import require_continuous


def beta_quantiles(alpha: float) -> Tensor:
    """Of Beta(α, α), to draw from, so that a draw is one look-up on the device."""
    return torch.tensor(betaincinv(alpha, alpha, (np.arange(4096) + 0.5) / 4096)).float()


def mix(values: Tensor, partner: Tensor, share: Tensor) -> Tensor:
    """share · row + (1 − share) · its partner."""
    weights = share.view(-1, *[1] * (values.ndim - 1))
    return require_continuous(values)[partner].lerp(values, weights)

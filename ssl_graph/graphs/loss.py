"""The graph loss: pull the features of joined rows together, and push the others apart.

L = mean over pairs of  W·D + (1 − W) · max(0, margin − √D)²
D = mean over the features of (h_i − h_j)²
"""

import torch
from torch import Tensor

# √D has an infinite gradient at 0, which duplicate rows reach.
_SMALLEST_DISTANCE = 1e-8


def graph_loss(features: Tensor, classes: Tensor, margin: float, pairs: str) -> Tensor:
    """`features` is (rows, features), `classes` (rows,), and `pairs` "half" or "all"."""
    rows, width = features.shape
    if pairs == "half":
        first, second = slice(rows // 2), slice(rows // 2, rows // 2 * 2)
        distance = (features[first] - features[second]).square().mean(1)
        return _pair_loss(distance, classes[first] == classes[second], margin).mean()

    centred = features - features.mean(0)  # The same distances, with less cancellation below.
    norms = centred.square().sum(1)
    distance = (norms[:, None] + norms - 2 * centred @ centred.T) / width
    losses = _pair_loss(distance, classes[:, None] == classes, margin)
    return losses.triu(1).sum() / (rows * (rows - 1) / 2)


def _pair_loss(distance: Tensor, joined: Tensor, margin: float) -> Tensor:
    distance = distance.clamp(min=_SMALLEST_DISTANCE)
    return torch.where(joined, distance, (margin - distance.sqrt()).relu().square())

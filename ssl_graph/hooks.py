"""What the hooks of methods, graph builders and label spreaders get from training."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn


class Run(NamedTuple):
    """What the `before_step` of a method or a graph builder has to work with.

    Its tensors are on the networks' device.
    """

    step: int  # the number of finished steps
    total_steps: int
    pool: Tensor  # the indices of the rows that batches draw from, the labeled ones included
    labels: Tensor  # for each row of the training set; −1 unless its label is given
    student: nn.Module
    averaged: nn.Module
    predict: Callable[[Tensor], tuple[Tensor, Tensor]]  # rows → clean features and probabilities

"""The decay of a running average that has to serve runs of any length."""

import torch
from torch import Tensor


def early_decay(decay: float, steps: Tensor, warm_up: float = 10) -> Tensor:
    """At most (1 + n)/(warm_up + n) after n steps, so the average forgets how it began."""
    return torch.clamp((1 + steps) / (warm_up + steps), max=decay)

"""What FixMatch and FreeMatch share: one pass over both views, and the loss on accepted rows."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ssl_graph.methods.method import Step
from ssl_graph.networks.classifier import Output


def weak_and_strong(step: Step) -> tuple[Output, Tensor]:
    """The outputs for weak views of all rows, and the logits for strong views of the unlabeled."""
    rows = len(step.x)
    both = step.student(torch.cat([step.weak(step.x), step.strong(step.x[len(step.labels) :])]))
    return both.rows(slice(rows)), both.logits[rows:]


def pseudo_label_loss(logits: Tensor, guesses: Tensor, accepted: Tensor) -> Tensor:
    """A mean over all rows, of which those not accepted count as 0. No shape varies."""
    return (F.cross_entropy(logits, guesses, reduction="none") * accepted).mean()

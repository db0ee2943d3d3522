"""What FixMatch and its kin share: one pass over both views, a guess, and the loss on it."""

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


def guess(step: Step, logits: Tensor, temperature: float = 1.0) -> Tensor:
    """Class probabilities for the unlabeled rows, without gradient or logit adjustment."""
    return ((logits[len(step.labels) :].detach() - step.logit_shift) / temperature).softmax(1)


def pseudo_label_loss(logits: Tensor, guesses: Tensor, accepted: Tensor) -> Tensor:
    """A mean over all rows, of which those not accepted count as 0. No shape varies."""
    return (F.cross_entropy(logits, guesses, reduction="none") * accepted).mean()

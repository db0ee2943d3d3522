"""What training asks of a method, and the losses that most of them share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from ssl_graph.errors import InputError
from ssl_graph.hooks import Run as Run  # Users import it from here.
from ssl_graph.networks.classifier import Output


@dataclass
class Step:
    """What a method has to work with. A batch's labeled rows come first."""

    x: Tensor  # (rows, ...) as stored; pass it through a view
    labels: Tensor  # (labeled rows,)
    weak: Callable[[Tensor], Tensor]
    strong: Callable[[Tensor], Tensor]
    student: Callable[[Tensor], Output]
    averaged: Callable[[Tensor], Output]  # the moving average of the student; no gradient
    needs_nodes: bool  # whether a graph or propagated labels will act on the unmixed rows
    # (rows,), each row's index in the training set
    rows: Tensor = field(default_factory=lambda: torch.zeros(0, dtype=torch.long))
    progress: Tensor = field(default_factory=lambda: torch.zeros(()))  # of the run, from 0 to 1
    logit_shift: Tensor | float = 0.0  # what `loss.logit_adjustment` has added to all logits
    # For the log: classes of the unlabeled rows, by their source, and the pseudo-labels' weights.
    estimates: dict[str, Tensor] = field(default_factory=dict)
    accepted: Tensor | None = None

    def log_pseudo_labels(self, classes: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """Have their accuracy logged. Returns their share, for `Outcome.watched`."""
        self.estimates["accepted"], self.accepted = classes, weights
        return {"accepted": weights.mean()}


class Nodes(NamedTuple):
    """The outputs for every row of the batch, unmixed, from which the graph is built."""

    student: Output
    teacher: Output


class Outcome(NamedTuple):
    losses: dict[str, Tensor]  # all are minimised; "consistency" gets its weight from the config
    nodes: Nodes | None  # may be None unless `Step.needs_nodes`
    watched: dict[str, Tensor] | None = None  # further numbers for the log


class Method(Protocol):
    """An `nn.Module` that is built from its keys in conf/method/, and the sizes that it asks for.

    Its parameters are trained with the classifier's. It may also have `loss_weights`, a dict with
    the weights of those losses that should not count once, `before_step(run: Run)`, and
    `needs_float32`, which keeps its networks out of bf16.
    """

    def __call__(self, step: Step) -> Outcome: ...


def supervised_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the labeled rows, which lead the batch."""
    return F.cross_entropy(logits[: len(labels)], labels)


def probability_error(logits: Tensor, target_probabilities: Tensor) -> Tensor:
    """Squared error between class probabilities, averaged over rows and classes."""
    return F.mse_loss(logits.softmax(1), target_probabilities)


def kl_divergence(target_probabilities: Tensor, logits: Tensor) -> Tensor:
    """KL(target ‖ softmax(logits)), for each row."""
    return F.kl_div(logits.log_softmax(1), target_probabilities, reduction="none").sum(1)


def require_continuous(x: Tensor) -> Tensor:
    if not x.is_floating_point():
        raise InputError("this method mixes or perturbs its inputs, which cannot be integers")
    return x


def with_losses(losses: dict[str, Tensor], **further: Tensor) -> dict[str, Tensor]:
    for name in further:
        if name in losses:
            raise InputError(f"the loss {name!r} exists already: give the method's another name")
    return {**losses, **further}

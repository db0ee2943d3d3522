"""What training asks of a consistency method, and the loss that most of them share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torch import Tensor
from torch.nn import functional as F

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


class Nodes(NamedTuple):
    """The outputs for every row of the batch, unmixed, from which the graph is built."""

    student: Output
    teacher: Output


class Outcome(NamedTuple):
    losses: dict[str, Tensor]  # "supervised" and, if the method has one, "consistency"
    nodes: Nodes | None  # may be None unless `Step.needs_nodes`
    watched: dict[str, Tensor] | None = None  # further numbers for the log


class Method(Protocol):
    """An `nn.Module` that is built from `num_classes` (if it asks) and its keys in conf/method/."""

    def __call__(self, step: Step) -> Outcome: ...


def supervised_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the labeled rows, which lead the batch."""
    return F.cross_entropy(logits[: len(labels)], labels)


def probability_error(logits: Tensor, target_probabilities: Tensor) -> Tensor:
    """Squared error between class probabilities, averaged over rows and classes."""
    return F.mse_loss(logits.softmax(1), target_probabilities)

"""Logit adjustment (Menon et al., 2021) for long-tailed data, around any method.

The losses see logits + τ·log π, so the network's own logits need not favour the common classes.
Predictions and pseudo-labels use the network's own. π is the running mean prediction on the
unlabeled rows, so that their class shares need not be known.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ssl_graph.methods.method import Outcome, Step
from ssl_graph.methods.wrapper import Wrapper
from ssl_graph.networks.classifier import Output
from ssl_graph.ranks import mean_over_ranks

_DECAY = 0.99


class LogitAdjustment(Wrapper):
    shares: Tensor

    def __init__(self, inner: nn.Module, num_classes: int, strength: float) -> None:
        super().__init__(inner)
        self.strength = strength
        self.register_buffer("shares", torch.full((num_classes,), 1 / num_classes))

    def forward(self, step: Step) -> Outcome:
        shift = self.strength * self.shares.clamp(min=1e-6).log()

        def shifted(network: Callable[[Tensor], Output]) -> Callable[[Tensor], Output]:
            def run(x: Tensor) -> Output:
                features, logits = network(x)
                return Output(features, logits + shift)

            return run

        step.student, step.averaged = shifted(step.student), shifted(step.averaged)
        step.logit_shift = shift
        losses, nodes, watched = self.inner_outcome(step)
        mean = nodes.teacher.logits[len(step.labels) :].softmax(1).mean(0)
        self.shares.lerp_(mean_over_ranks(mean), 1 - _DECAY)
        return Outcome(losses, nodes, watched)

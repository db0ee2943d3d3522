"""Virtual adversarial training (Miyato et al., 2018): withstand the worst small change of a row.

g = ∇_r KL(p(x) ‖ p(x + r)) at r = ξ·d, for a random d of length 1
L = KL(p(x) ‖ p(x + ε·g/‖g‖)), with no gradient through p(x)

It was compared with takerum/vat_tf, and differs in this. ξ is 0.01, since 1e-6 is lost to rounding.
The weight follows `w(t)`. All passes share one dropout mask. `compile=true` leaves it eager.
`method.epsilon` must suit your inputs.
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.methods.method import (
    Nodes,
    Outcome,
    Step,
    kl_divergence,
    require_continuous,
    supervised_loss,
)
from ssl_graph.networks.classifier import Output
from ssl_graph.settings import checked


class VAT(nn.Module):
    # Every pass is a side of the KL, and bf16 would round the effect of ξ·d away.
    needs_float32 = True

    @checked
    def __init__(
        self,
        epsilon: PositiveFloat = 2.0,
        xi: PositiveFloat = 0.01,
        iterations: PositiveInt = 1,
        entropy: NonNegativeFloat = 0.0,
    ) -> None:
        super().__init__()
        self.epsilon, self.xi, self.iterations, self.entropy = epsilon, xi, iterations, entropy

    @torch.compiler.disable  # A compiled graph cannot take a gradient inside itself.
    def forward(self, step: Step) -> Outcome:
        x = require_continuous(step.weak(step.x))
        direction = torch.randn_like(x)

        def with_the_same_dropout(x: Tensor) -> Output:
            """Or the dropout's noise would drown the effect of ξ·d."""
            devices = [] if x.is_cpu else [x.device]
            with torch.random.fork_rng(devices, device_type=x.device.type):
                return step.student(x)

        clean = with_the_same_dropout(x)
        p = clean.logits.detach().softmax(1)
        for _ in range(self.iterations):
            r = (self.xi * _unit(direction)).requires_grad_()
            distance = kl_divergence(p, with_the_same_dropout(x + r).logits).sum()
            (direction,) = torch.autograd.grad(distance, r)
        attacked = step.student(x + self.epsilon * _unit(direction))

        log_p = clean.logits[len(step.labels) :].log_softmax(1)
        entropy = -(log_p.exp() * log_p).sum(1).mean()
        losses = {
            "supervised": supervised_loss(clean.logits, step.labels),
            "consistency": kl_divergence(p, attacked.logits).mean() + self.entropy * entropy,
        }
        return Outcome(losses, Nodes(clean, clean))


def _unit(d: Tensor) -> Tensor:
    # Two norms, since the squares of a sure row's gradient would underflow.
    largest_is_one = F.normalize(d.flatten(1), torch.inf, eps=1e-30)
    return F.normalize(largest_is_one).view_as(d)

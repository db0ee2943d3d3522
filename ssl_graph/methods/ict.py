"""Interpolation consistency training (Verma et al., 2019).

The prediction for a mix of two rows should be the same mix of their targets: of the labels for
labeled rows, and of the averaged network's predictions for the others. As in the paper, the student
gets a mix of the very views that the teacher saw, unless `same_views` is false.
"""

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.methods.method import Nodes, Outcome, Step, probability_error
from ssl_graph.methods.mixup import beta_quantiles, mix
from ssl_graph.settings import checked


class ICT(nn.Module):
    shares: Tensor

    @checked
    def __init__(
        self, num_classes: int, alpha: PositiveFloat = 0.2, same_views: bool = True
    ) -> None:
        super().__init__()
        self.num_classes, self.same_views = num_classes, same_views
        self.register_buffer("shares", beta_quantiles(alpha), persistent=False)

    def forward(self, step: Step) -> Outcome:
        rows, labeled = len(step.x), len(step.labels)
        view = step.weak(step.x)
        teacher = step.averaged(view)
        one_hot = F.one_hot(step.labels, self.num_classes).float()
        targets = torch.cat([one_hot, teacher.logits[labeled:].softmax(1)])

        # Rows arrive shuffled, so the previous row of the same kind is a random partner.
        order = torch.arange(rows, device=step.x.device)
        partner = torch.cat([order[:labeled].roll(1), order[labeled:].roll(1)])
        share = self.shares[torch.randint_like(order, len(self.shares))]

        view = view if self.same_views else step.weak(step.x)
        logits, targets = (
            step.student(mix(view, partner, share)).logits,
            mix(targets, partner, share),
        )
        losses = {
            "supervised": F.cross_entropy(logits[:labeled], targets[:labeled]),
            "consistency": probability_error(logits[labeled:], targets[labeled:]),
        }
        # Mixed rows belong to no class, so the graph needs a pass over the unmixed ones.
        student = step.student(view) if step.needs_nodes else teacher
        return Outcome(losses, Nodes(student, teacher))

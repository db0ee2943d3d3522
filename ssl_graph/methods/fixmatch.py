"""FixMatch (Sohn et al., 2020): a confident guess on a weak view is the label of a strong view."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import nn

from ssl_graph.methods.alignment import DistributionAlignment
from ssl_graph.methods.method import Nodes, Outcome, Step, supervised_loss
from ssl_graph.methods.pseudo_labels import guess, pseudo_label_loss, weak_and_strong
from ssl_graph.settings import ProperShare, Share, checked


class FixMatch(nn.Module):
    @checked
    def __init__(
        self,
        num_classes: int,
        threshold: Share = 0.95,
        align_to: Literal["equal"] | list[PositiveFloat] | None = None,
        align_decay: ProperShare = 0.99,
    ) -> None:
        super().__init__()
        self.threshold = threshold
        self.align: nn.Module = nn.Identity()
        if align_to is not None:
            shares = [1.0] * num_classes if align_to == "equal" else align_to
            if len(shares) != num_classes:
                raise ValueError(f"align_to has {len(shares)} shares for {num_classes} classes")
            self.align = DistributionAlignment(torch.tensor(shares), align_decay)

    def forward(self, step: Step) -> Outcome:
        weak, strong_logits = weak_and_strong(step)
        q = self.align(guess(step, weak.logits))
        confidence, guesses = q.max(1)
        accepted = (confidence >= self.threshold).float()
        losses = {
            "supervised": supervised_loss(weak.logits, step.labels),
            "consistency": pseudo_label_loss(strong_logits, guesses, accepted),
        }
        return Outcome(losses, Nodes(weak, weak), step.log_pseudo_labels(guesses, accepted))

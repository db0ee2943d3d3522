"""FreeMatch (Wang et al., 2023): FixMatch with a threshold that follows each class's progress.

The paper's averages suit a million steps. With `warm_up`, their decay is lower at first, or a short
run would never leave the threshold of 1/C, which accepts every row.
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.methods.method import Nodes, Outcome, Step, supervised_loss
from ssl_graph.methods.pseudo_labels import guess, pseudo_label_loss, weak_and_strong
from ssl_graph.methods.running_average import early_decay
from ssl_graph.ranks import mean_over_ranks
from ssl_graph.settings import ProperShare, checked


class FreeMatch(nn.Module):
    averages: Tensor
    steps: Tensor

    @checked
    def __init__(
        self,
        num_classes: int,
        decay: ProperShare = 0.999,
        fairness: NonNegativeFloat = 0.001,
        warm_up: PositiveInt | None = 10,
    ) -> None:
        super().__init__()
        self.num_classes, self.decay, self.fairness = num_classes, decay, fairness
        # The mean confidence τ, the mean prediction p and the histogram h, end to end.
        self.register_buffer("averages", torch.full((1 + 2 * num_classes,), 1 / num_classes))
        self.warm_up = warm_up
        self.register_buffer("steps", torch.zeros(()), persistent=warm_up is not None)

    def forward(self, step: Step) -> Outcome:
        weak, strong_logits = weak_and_strong(step)
        q = guess(step, weak.logits)
        confidence, guesses = q.max(1)

        observed = torch.cat([confidence[:, None], q, self._one_hot(guesses)], dim=1).mean(0)
        decay = early_decay(self.decay, self.steps, self.warm_up) if self.warm_up else self.decay
        self.steps.add_(1)
        self.averages.lerp_(mean_over_ranks(observed), 1 - decay)
        tau, p, h = self.averages.split([1, self.num_classes, self.num_classes])
        accepted = (confidence >= (tau * p / p.max())[guesses]).float()

        strong_p = accepted @ strong_logits.softmax(1)
        strong_h = accepted @ self._one_hot(strong_logits.argmax(1))
        # The paper's sign: the negative of the cross-entropy between the two ratios.
        fairness = (_ratio(p, h) * (_ratio(strong_p, strong_h) + 1e-12).log()).sum()
        fairness = fairness * accepted.amax()

        consistency = pseudo_label_loss(strong_logits, guesses, accepted)
        losses = {
            "supervised": supervised_loss(weak.logits, step.labels),
            "consistency": consistency + self.fairness * fairness,
        }
        watched = step.log_pseudo_labels(guesses, accepted)
        watched |= {"threshold": tau.sum(), "fairness": fairness}
        return Outcome(losses, Nodes(weak, weak), watched)

    def _one_hot(self, classes: Tensor) -> Tensor:
        return F.one_hot(classes, self.num_classes).float()


def _ratio(p: Tensor, h: Tensor) -> Tensor:
    """p / h, scaled to sum to 1, with 0 for a class that was never predicted."""
    ratio = p * torch.where(h > 0, 1 / h.clamp(min=1e-12), 0)
    return ratio / ratio.sum().clamp(min=1e-12)

"""The Π model (Laine and Aila, 2017): two stochastic passes of one network should agree."""

import torch
from torch import nn

from ssl_graph.methods.method import Nodes, Outcome, Step, probability_error, supervised_loss


class PiModel(nn.Module):
    def forward(self, step: Step) -> Outcome:
        rows = len(step.x)
        # Both views have one distribution, so they can share a pass and its batch statistics.
        both = step.student(step.weak(torch.cat([step.x, step.x])))
        student, teacher = both.rows(slice(rows)), both.rows(slice(rows, None))
        losses = {
            "supervised": supervised_loss(student.logits, step.labels),
            "consistency": probability_error(student.logits, teacher.logits.softmax(1)),
        }
        return Outcome(losses, Nodes(student, teacher))

"""The labels-only baseline."""

from torch import nn

from ssl_graph.methods.method import Nodes, Outcome, Step, supervised_loss


class Supervised(nn.Module):
    # Without a graph, unlabeled rows must not even lend their statistics to the baseline.
    labels_only = True

    def forward(self, step: Step) -> Outcome:
        labeled = step.student(step.weak(step.x[: len(step.labels)]))
        losses = {"supervised": supervised_loss(labeled.logits, step.labels)}
        if not step.needs_nodes:
            return Outcome(losses, None)
        student, teacher = step.student(step.weak(step.x)), step.averaged(step.weak(step.x))
        return Outcome(losses, Nodes(student, teacher))

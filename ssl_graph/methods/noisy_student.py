"""Mean Teacher with a harder task: the student sees a strong view, and its average a weak one.

The asymmetry is that of Noisy Student (Xie et al., 2020). Only one view needs a backward pass.
"""

from torch import nn

from ssl_graph.methods.method import Nodes, Outcome, Step, probability_error, supervised_loss


class NoisyStudent(nn.Module):
    def forward(self, step: Step) -> Outcome:
        student = step.student(step.strong(step.x))
        teacher = step.averaged(step.weak(step.x))
        losses = {
            "supervised": supervised_loss(student.logits, step.labels),
            "consistency": probability_error(student.logits, teacher.logits.softmax(1)),
        }
        return Outcome(losses, Nodes(student, teacher))

"""Mean Teacher (Tarvainen and Valpola, 2017): the student should agree with its own average."""

from torch import nn

from ssl_graph.methods.method import Nodes, Outcome, Step, probability_error, supervised_loss


class MeanTeacher(nn.Module):
    def forward(self, step: Step) -> Outcome:
        student = step.student(step.weak(step.x))
        teacher = step.averaged(step.weak(step.x))
        losses = {
            "supervised": supervised_loss(student.logits, step.labels),
            "consistency": probability_error(student.logits, teacher.logits.softmax(1)),
        }
        return Outcome(losses, Nodes(student, teacher))

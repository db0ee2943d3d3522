"""The graph of SNTG (Luo et al., 2018): a row's class is the teacher's prediction."""

from torch import nn

from ssl_graph.graphs.builder import Estimate, Evidence


class TeacherGraph(nn.Module):
    def forward(self, evidence: Evidence) -> Estimate:
        return Estimate(evidence.teacher_logits.argmax(1), losses={})

"""The losses of one step, for any method with any graph.

L(θ) = supervised + consistency_weight · consistency + graph_weight · graph
       + propagation.weight · CE(unlabeled rows, propagated labels)
L(ϕ) = the graph builder's own loss
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.augment.views import Views
from ssl_graph.graphs.builder import Evidence
from ssl_graph.graphs.loss import graph_loss
from ssl_graph.methods.method import Step
from ssl_graph.networks.classifier import Output
from ssl_graph.networks.statistics import stop_tracking_statistics
from ssl_graph.settings import Settings


class Weights(NamedTuple):
    """Tensors rather than numbers, or a compiled step would recompile as the ramps move."""

    consistency: Tensor
    graph: Tensor
    mu: Tensor


class Losses(NamedTuple):
    total: Tensor  # L(θ) + L(ϕ): they share no weight, so one backward pass serves both
    metrics: dict[str, Tensor]  # each term, by its name in the log
    estimates: dict[str, Tensor]  # the classes by the teacher, the graph and the propagation


class Objective(nn.Module):
    def __init__(
        self,
        settings: Settings,
        views: Views,
        student: nn.Module,
        averaged: nn.Module,
        method: nn.Module,
        graph: nn.Module | None,
    ) -> None:
        super().__init__()
        self.views, self.method, self.graph = views, method, graph
        self.student, self.averaged = student, averaged.requires_grad_(False)
        self.margin, self.pairs = settings.margin, settings.loss.pairs
        self.labeled_nodes = settings.loss.graph_rows == "all"
        self.propagation = settings.propagation
        self.bf16 = False
        stop_tracking_statistics(self)

    def forward(
        self, x: Tensor, labels: Tensor, weights: Weights, propagated: Tensor | None = None
    ) -> Losses:
        step = Step(
            x=x,
            labels=labels,
            weak=self.views.weak,
            strong=self.views.strong,
            student=partial(self.run, self.student),
            averaged=partial(self.run, self.averaged),
            needs_nodes=self.graph is not None or propagated is not None,
        )
        terms, nodes, watched = self.method(step)
        total = terms["supervised"] + weights.consistency * terms.get("consistency", 0)
        estimates = {} if nodes is None else {"teacher": nodes.teacher.logits.argmax(1)}

        if self.graph is not None:
            evidence = Evidence(
                student_features=nodes.student.features.detach(),
                teacher_features=nodes.teacher.features.detach(),
                teacher_logits=nodes.teacher.logits.detach(),
                labels=labels,
                mu=weights.mu,
            )
            classes, builder_terms, builder_total = self.graph(evidence)
            rows = slice(0 if self.labeled_nodes else len(labels), None)
            loss = graph_loss(nodes.student.features[rows], classes[rows], self.margin, self.pairs)
            total = total + weights.graph * loss + (0 if builder_total is None else builder_total)
            terms = {**terms, "graph": loss, **builder_terms}
            estimates["graph"] = classes
        if propagated is not None and self.propagation:
            logits = nodes.student.logits[len(labels) :]
            loss = F.cross_entropy(logits, propagated, label_smoothing=self.propagation.smoothing)
            total = total + self.propagation.weight * loss
            terms = {**terms, "propagation": loss}
            estimates["propagation"] = torch.cat([labels, propagated])
        metrics = {f"loss/{name}": term.detach() for name, term in terms.items()}
        metrics |= {f"method/{name}": value.detach() for name, value in (watched or {}).items()}
        return Losses(total, metrics, estimates)

    def run(self, network: nn.Module, x: Tensor) -> Output:
        """Only the classifier runs in bf16: distances, thresholds and averages need float32."""
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.bf16):
            features, logits = network(x)
        return Output(features.float(), logits.float())

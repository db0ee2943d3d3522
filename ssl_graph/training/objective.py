"""The losses of one step, for any method with any graph.

L(θ) = supervised + consistency_weight · consistency + graph_weight · graph
       + the method's further losses
L(ϕ) = the graph builder's own loss
"""

from functools import partial, reduce
from inspect import signature
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ssl_graph.augment.views import View, Views
from ssl_graph.errors import InputError
from ssl_graph.graphs.builder import Evidence
from ssl_graph.graphs.loss import graph_loss
from ssl_graph.methods.method import Step, with_losses
from ssl_graph.networks.classifier import Output
from ssl_graph.networks.statistics import stop_tracking_statistics
from ssl_graph.settings import Settings


class LossWeights(NamedTuple):
    """Tensors rather than numbers, or a compiled step would recompile as the ramps move."""

    consistency: Tensor
    graph: Tensor
    mu: Tensor


class Losses(NamedTuple):
    total: Tensor  # L(θ) + L(ϕ): they share no weight, so one backward pass serves both
    metrics: dict[str, Tensor]  # each term, by its name in the log
    estimates: dict[str, Tensor]  # the unlabeled rows' classes: by the teacher, the graph and so on
    accepted: Tensor | None  # the weights of the method's pseudo-labels

    @property
    def names(self) -> list[str]:
        return [name.removeprefix("loss/") for name in self.metrics if name.startswith("loss/")]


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
        self.bf16 = False
        self.needs_float32 = any(getattr(m, "needs_float32", False) for m in method.modules())
        self._graph_takes_rows = graph is not None and "rows" in signature(graph.forward).parameters
        stop_tracking_statistics(self)

    def forward(
        self, x: Tensor, labels: Tensor, weights: LossWeights, rows: Tensor, progress: Tensor
    ) -> Losses:
        step = Step(
            x=x,
            labels=labels,
            weak=partial(self._seen, self.views.weak),
            strong=partial(self._seen, self.views.strong),
            student=partial(self.run, self.student),
            averaged=partial(self.run, self.averaged),
            needs_nodes=self.graph is not None,
            rows=rows,
            progress=progress,
        )
        terms, nodes, watched = self.method(step)
        total = self._weighted_sum(terms, weights.consistency)
        unlabeled = slice(len(labels), None)
        estimates = {} if nodes is None else {"teacher": nodes.teacher.logits[unlabeled].argmax(1)}

        if self.graph is not None:
            if nodes is None:
                raise InputError("the method gave no nodes for the graph: add graph=none")
            evidence = Evidence(
                student_features=nodes.student.features.detach(),
                teacher_features=nodes.teacher.features.detach(),
                teacher_logits=nodes.teacher.logits.detach(),
                labels=labels,
                mu=weights.mu,
            )
            asked = {"rows": rows} if self._graph_takes_rows else {}
            classes, builder_terms, builder_total = self.graph(evidence, **asked)
            kept = slice(None) if self.labeled_nodes else unlabeled
            loss = graph_loss(nodes.student.features[kept], classes[kept], self.margin, self.pairs)
            total = total + weights.graph * loss + (0 if builder_total is None else builder_total)
            terms = with_losses(terms, graph=loss, **builder_terms)
            estimates["graph"] = classes[unlabeled]
        metrics = {f"loss/{name}": term.detach() for name, term in terms.items()}
        metrics |= {f"method/{name}": value.detach() for name, value in (watched or {}).items()}
        if shaped := [name for name, value in metrics.items() if value.ndim]:
            raise InputError(f"{shaped[0]} must be a single number, such as the mean over the rows")
        return Losses(total, metrics, estimates | step.estimates, step.accepted)

    def _seen(self, view: View, x: Tensor) -> Tensor:
        """A network of tokens may offer a `continuous` form of them, for the methods that mix."""
        continuous: Any = getattr(self.student, "continuous", None)
        return continuous(view(x)) if continuous else view(x)

    def _weighted_sum(self, terms: dict[str, Tensor], consistency_weight: Tensor) -> Tensor:
        own = getattr(self.method, "loss_weights", {})
        if unknown := [name for name in own if name not in terms]:
            raise InputError(f"the method's loss_weights has {unknown[0]!r}, but its losses do not")
        weighted = {name: own[name] * term if name in own else term for name, term in terms.items()}
        if "consistency" in weighted:
            weighted["consistency"] = consistency_weight * weighted["consistency"]
        return reduce(torch.add, weighted.values())

    def run(self, network: nn.Module, x: Tensor) -> Output:
        """Only the classifier runs in bf16: distances, thresholds and averages need float32."""
        bf16 = self.bf16 and not self.needs_float32
        with torch.autocast(x.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
            features, logits = network(x)
        return Output(features.float(), logits.float())

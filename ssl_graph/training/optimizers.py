"""One optimizer for the classifier θ, and an Adam of its own for the graph builder's ϕ."""

from typing import Any

from torch import nn
from torch.optim import SGD, Adam, Optimizer

from ssl_graph.settings import OptimizerSettings
from ssl_graph.training.schedule import Schedule


def make_optimizers(settings: OptimizerSettings, student: nn.Module, graph: Any) -> list[Optimizer]:
    weights = [p for p in student.parameters() if p.requires_grad]
    # Gains and biases are not decayed.
    groups = [
        {"params": [p for p in weights if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in weights if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizers: list[Optimizer] = [
        Adam(groups, settings.lr, decoupled_weight_decay=True, fused=True)
        if settings.name == "adam"
        else SGD(groups, settings.lr, settings.momentum, nesterov=settings.nesterov, foreach=True)
    ]
    if graph is not None and list(graph.parameters()):
        optimizers.append(Adam(graph.parameters(), graph.lr, fused=True))
    return optimizers


def apply_schedule(optimizer: Optimizer, schedule: Schedule) -> None:
    for group in optimizer.param_groups:
        group["lr"] = schedule.lr
        if "betas" in group:
            group["betas"] = (schedule.momentum, group["betas"][1])
        else:
            group["momentum"] = schedule.momentum

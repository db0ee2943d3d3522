"""A small network fitted to another model's output. It holds no training row."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ssl_graph.estimators.auto.views import View, side_by_side
from ssl_graph.features.transforms import (
    Branches,
    Clipped,
    Linear,
    Picked,
    Rectified,
    Sigmoid,
    Softmax,
    Span,
    Transform,
    apply_transforms,
)
from ssl_graph.models.centres import LEAST_ROWS
from ssl_graph.models.made_rows import MOST_NUMBERS, number_columns

_HIDDEN, _BATCH = 256, 256
_LEAST_STEPS, _MOST_STEPS = 400, 2500
_RAMPS = 16  # For each column of numbers.
Objective = tuple[nn.Module, Callable[[Tensor], Tensor]]  # A loss, and the last step's inverse.
_OF_PROBABILITIES: dict[type[Transform], Objective] = {
    Softmax: (nn.CrossEntropyLoss(), torch.log),
    Sigmoid: (nn.BCEWithLogitsLoss(), torch.logit),
}


class Lessons(NamedTuple):
    x: np.ndarray
    probabilities: np.ndarray  # The teacher's.
    weights: np.ndarray  # How often each row is drawn.


class Student(nn.Module):
    """Two hidden layers, beside a linear path that can copy a linear teacher."""

    def __init__(self, features: int, start: Tensor) -> None:
        super().__init__()
        self.deep = nn.Sequential(
            *(nn.Linear(features, _HIDDEN), nn.ReLU()),
            *(nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU()),
            nn.Linear(_HIDDEN, len(start)),
        )
        self.direct = nn.Linear(features, len(start))
        nn.init.zeros_(self.direct.weight)
        self.direct.bias.data = start

    def forward(self, x: Tensor) -> Tensor:
        return self.deep(x) + self.direct(x)

    def as_transform(self) -> Transform:
        chains = [list(map(_as_transform, layers)) for layers in (self.deep, [self.direct])]
        return Branches(chains, [1.0, 1.0], added=True)


def fit_student(
    views: Sequence[View], lessons: Lessons, last_step: Transform
) -> tuple[Transform, list[Transform]]:
    """The transform from a row to its features, and those from the features to its output."""
    to_features = side_by_side(views)
    chain: list[Transform] = []
    if views[0].is_table:
        chain = _with_ramps(to_features.weights[0] * views[0].x)
    x = apply_transforms([to_features, *chain], lessons.x)
    scale = 1 / (np.sqrt(x.var(axis=0).mean()) or 1)
    standardize = Span(0, x.mean(axis=0), np.full(x.shape[1], scale, np.float32))
    lessons, ending = lessons._replace(x=standardize(x)), [last_step]
    objective = _OF_PROBABILITIES.get(type(last_step))
    if objective is None:  # Any other output is learned in standard units, by its squared error.
        centre, unit = lessons.probabilities.mean(axis=0), lessons.probabilities.std(axis=0).mean()
        lessons = lessons._replace(probabilities=(lessons.probabilities - centre) / (unit or 1))
        ending.insert(0, Linear.of(unit * np.eye(len(centre)), centre))
        objective = nn.MSELoss(), torch.zeros_like
    student = _trained(lessons, objective)
    return to_features, [*chain, standardize, student.as_transform(), *ending]


def _with_ramps(table: np.ndarray) -> list[Transform]:
    """Adds ramps from 0 to 1 along each column of numbers, with which to copy a tree's steps."""
    numbers = number_columns(table)
    if len(numbers) > MOST_NUMBERS:
        return []
    columns, starts, widths = [], [], []
    for column in numbers:
        edges = _edges(np.sort(table[:, column]))
        columns += [column] * (len(edges) - 1)
        starts += edges[:-1].tolist()
        widths += np.diff(edges).tolist()
    if not columns:
        return []
    ramps: list[Transform] = [
        Picked(np.array(columns), np.ones(len(columns), np.float32)),
        Span(0, np.array(starts, np.float32), 1 / np.array(widths, np.float32)),
        Clipped(),
    ]
    return [Branches([[], ramps], [8.0, 1.0])]


def _edges(ordered: np.ndarray) -> np.ndarray:
    """At quantiles and at even steps. Each quantile is a mean of rows, and so no one row's."""
    places = np.linspace(0, max(0, len(ordered) - LEAST_ROWS), _RAMPS + 1).astype(int)
    quantiles = [ordered[place : place + LEAST_ROWS].mean() for place in places]
    edges = np.sort([*quantiles, *np.linspace(quantiles[0], quantiles[-1], _RAMPS // 2 + 1)])
    return edges[np.r_[True, np.diff(edges) > 1e-4]]


def _trained(lessons: Lessons, objective: Objective) -> Student:
    x, targets = torch.from_numpy(lessons.x), torch.from_numpy(lessons.probabilities)
    shares = targets.mean(0).clamp(1e-4, 1 - 1e-4)
    loss, inverse = objective
    steps = int(np.clip(len(x) // 16, _LEAST_STEPS, _MOST_STEPS))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        student = Student(x.shape[1], inverse(shares))
        batches = torch.multinomial(torch.tensor(lessons.weights), steps * _BATCH, True)
    groups = [
        {"params": student.deep.parameters(), "weight_decay": 0.5},
        {"params": student.direct.parameters(), "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, steps, pct_start=0.1)
    for batch in batches.split(_BATCH):
        optimizer.zero_grad()
        loss(student(x[batch]), targets[batch]).backward()
        optimizer.step()
        schedule.step()
    return student


def _as_transform(layer: nn.Module) -> Transform:
    if isinstance(layer, nn.Linear):
        return Linear(layer.weight.detach().numpy(), layer.bias.detach().numpy())
    return Rectified()

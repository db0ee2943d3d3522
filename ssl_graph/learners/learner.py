"""What every kind of learner offers."""

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ssl_graph.data.split import Split
from ssl_graph.models.model import Model
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.metrics import MetricsLog
from ssl_graph.settings import Settings
from ssl_graph.settings.targets import is_estimator
from ssl_graph.tasks.task import task_called

if TYPE_CHECKING:
    from ssl_graph.estimators.base import Context, Findings

# By the kind that result.json stores. Imported on demand, since a network needs torch.
_LEARNERS = {
    "fixed": "ssl_graph.learners.fixed.FixedLearner",
    "network": "ssl_graph.learners.network.NetworkLearner",
}


@dataclass(frozen=True)
class Trained:
    model: Model
    model_file: Path | None
    steps: int = 0
    seconds: float = 0
    device: str = "cpu"
    processes: int = 1
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # Its own, for predictions.npz.
    facts: dict[str, Any] = field(default_factory=dict)  # Its own, for result.json.
    findings: "Findings | None" = None  # Of an estimator that this process has fitted.
    context: "Context | None" = None  # What that estimator was told of its features.
    # Training rows that stand for the classes with few labels, where voters teach those.
    exemplars: np.ndarray = field(default_factory=lambda: np.zeros(0, int))


@dataclass
class Learner(ABC):
    """Constructing one checks all its input, so that a refused run has changed nothing."""

    settings: Settings
    split: Split
    folder: RunFolder | None
    metrics: MetricsLog

    @property
    def workers(self) -> int:
        """How many processes must be started for this run; 0 if it trains in this one."""
        return 0

    @classmethod  # noqa: B027
    def rehearse(cls, settings: Settings, rows: int, classes: int) -> None:
        """Refuse what can be refused without the data."""

    @abstractmethod
    def describe(self) -> None:
        """Log the start-up lines."""

    @abstractmethod
    def fit(self) -> Trained:
        """Train, and save the model in the folder. A network is saved as it goes."""

    def refit(self, earlier: Trained | None, is_quick: bool) -> Trained:
        """As `fit`, with the help of one on the same rows. A quick one keeps that one's choices."""
        return self.fit()


def kind_for(settings: Settings) -> str:
    return "fixed" if is_estimator(settings.method) else "network"


def learner_for(settings: Settings) -> type[Learner]:
    return pkgutil.resolve_name(_LEARNERS[kind_for(settings)])


def make_learner(
    settings: Settings, split: Split, folder: RunFolder | None, metrics: MetricsLog
) -> Learner:
    task_called(split.dataset.task).require_method(settings.method)
    return learner_for(settings)(settings, split, folder, metrics)

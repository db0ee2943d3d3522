"""What every kind of learner offers, and the model that it gives."""

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ssl_graph.config.construct import is_estimator
from ssl_graph.data.split import Split
from ssl_graph.errors import InputError
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.metrics import MetricsLog
from ssl_graph.settings import Settings

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from torch import nn

    from ssl_graph.inputs.pretrained.hub import Weights

# By the kind that result.json stores. Imported on demand, since a network needs torch.
_LEARNERS = {
    "fixed": "ssl_graph.learners.fixed.FixedLearner",
    "network": "ssl_graph.learners.network.NetworkLearner",
}


class Model(ABC):
    """Takes examples in the form of `Rows.x`, and needs no training data."""

    classes: list[str]
    input_shape: tuple[int, ...]
    # Just after training: what was fitted on `embed`'s features, if that is quick to repeat.
    estimator: "BaseEstimator | None" = None

    @abstractmethod
    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features and class probabilities, from one pass."""

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self.predict(x)[0]

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.predict(x)[1]

    @abstractmethod
    def save(self, path: Path) -> None:
        """All that `predict` needs, as its learner's `load` reads it."""

    def exportable(self) -> "nn.Module | None":
        """`predict` as a torch module, if it has one."""
        return None

    @property
    def remembered_rows(self) -> int:
        """Of how many training rows it holds the features."""
        return 0

    @property
    def weights(self) -> "Weights | None":
        """The pretrained model that is a part of it."""
        return None

    def to_cpu(self) -> Self:
        return self


@dataclass(frozen=True)
class Trained:
    model: Model
    model_file: Path | None
    steps: int
    seconds: float
    device: str = "cpu"
    processes: int = 1
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # Its own, for predictions.npz.
    scores: dict[str, float] = field(default_factory=dict)  # Its own, for result.json.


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

    @abstractmethod
    def describe(self) -> None:
        """Log the start-up lines."""

    @abstractmethod
    def fit(self) -> Trained:
        """Train, and save the model in the folder. A network is saved as it goes."""

    @staticmethod
    @abstractmethod
    def load(folder: RunFolder, allow_custom_code: bool, pretrained: str | None) -> Model: ...


def kind_for(settings: Settings) -> str:
    return "fixed" if is_estimator(settings.method) else "network"


def stored_kind(result: dict[str, Any]) -> str:
    # A result without the key: only a method on fixed features runs without a lambda.
    return result.get("learner", "fixed" if result["config"]["lambda"] is None else "network")


def make_learner(
    settings: Settings, split: Split, folder: RunFolder | None, metrics: MetricsLog
) -> Learner:
    return pkgutil.resolve_name(_LEARNERS[kind_for(settings)])(settings, split, folder, metrics)


def load_model(folder: RunFolder, allow_custom_code: bool, pretrained: Any = None) -> Model:
    """`pretrained` is where its pretrained model has moved."""
    result = folder.read_result()
    if not pretrained and result.get("holds_pretrained"):
        pretrained = folder.pretrained
    pretrained = str(pretrained) if pretrained else result.get("backbone")
    if (kind := stored_kind(result)) not in _LEARNERS:
        raise InputError(f"the learner {kind!r} is from a later release. Upgrade ssl-graph.")
    return pkgutil.resolve_name(_LEARNERS[kind]).load(folder, allow_custom_code, pretrained)

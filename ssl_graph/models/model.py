"""What every trained model offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ssl_graph.embedding.hub import Weights

if TYPE_CHECKING:
    from torch import nn


class Model(ABC):
    """Takes examples in the form of `Rows.x`, and needs no training data."""

    classes: list[str]
    input_shape: tuple[int, ...]
    fitted: Mapping[str, Any] = {}  # What its task needs to decide, as `Task.learn` gave it.

    @abstractmethod
    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features and class probabilities, from one pass."""

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self.predict(x)[0]

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.predict(x)[1]

    @abstractmethod
    def save(self, path: Path) -> None:
        """All that `predict` needs, as `load_model` reads it."""

    def exportable(self) -> "nn.Module | None":
        """`predict` as a torch module, if it has one."""
        return None

    @property
    def holds_rows(self) -> bool:
        """Whether training rows could be read from it."""
        return False

    @property
    def remembered_rows(self) -> int:
        """Of how many training rows it holds the features."""
        return 0

    @property
    def weights(self) -> Weights | None:
        """The pretrained model that is a part of it."""
        return None

    def to_cpu(self) -> Self:
        return self

"""From a model's output to labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ssl_graph.features.transforms import Softmax, Transform
from ssl_graph.tasks.fidelity import ClassFidelity, Fidelity

Costs = Sequence[float] | None  # Of missing a row of each class.


def decided(probabilities: np.ndarray, costs: Costs) -> np.ndarray:
    """The class whose miss would cost most."""
    return (probabilities if costs is None else probabilities * np.asarray(costs)).argmax(axis=1)


def confidence(probabilities: np.ndarray, costs: Costs) -> np.ndarray:
    """The probability that the decided class is right."""
    return probabilities[np.arange(len(probabilities)), decided(probabilities, costs)]


@dataclass(frozen=True)
class Decision(ABC):
    """`p` is a model's output. It has a line for each row, and a column for each of `outputs`."""

    output_name: ClassVar[str] = "probabilities"  # In an ONNX file.

    classes: list[str]
    costs: Costs = None

    @property
    def outputs(self) -> list[str]:
        return self.classes

    @property
    @abstractmethod
    def last_step(self) -> Transform:
        """That of a network which copies the model."""

    @abstractmethod
    def likeliest(self, p: np.ndarray) -> np.ndarray:
        """The index of each row's main class, or 0 if there are no classes."""

    @abstractmethod
    def chosen(self, p: np.ndarray) -> np.ndarray:
        """Whether each row gets each class."""

    @abstractmethod
    def labels(self, p: np.ndarray) -> np.ndarray:
        """Each row's label, as text."""

    @abstractmethod
    def columns(self, p: np.ndarray) -> dict[str, np.ndarray]:
        """For a table of predictions: the `label`, and how sure that is."""

    @abstractmethod
    def margins(self, p: np.ndarray) -> np.ndarray:
        """From 0 to 1. It is low for a row that is worth asking about."""

    @abstractmethod
    def clarity(self, p: np.ndarray) -> np.ndarray:
        """From 0 to 1. It is low for a row that fits no label well, whatever the costs."""

    @abstractmethod
    def without_blanks(self, p: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
        """Blank rows are one point to a model, which would be sure of any label that one has."""

    @abstractmethod
    def fidelity(self, of_student: np.ndarray, of_run: np.ndarray) -> Fidelity:
        """How far a student's output is the run's."""


@dataclass(frozen=True)
class ClassDecision(Decision):
    """`p` holds the classes' probabilities."""

    def likeliest(self, p: np.ndarray) -> np.ndarray:
        return decided(p, self.costs)

    def columns(self, p: np.ndarray) -> dict[str, np.ndarray]:
        confidence = self.confidence(p).astype(np.float64).round(4)
        return {"label": self.labels(p), "confidence": confidence}

    def fidelity(self, of_student: np.ndarray, of_run: np.ndarray) -> Fidelity:
        return ClassFidelity(self.chosen(of_student), self.chosen(of_run), self.classes)

    @abstractmethod
    def confidence(self, p: np.ndarray) -> np.ndarray:
        """The probability that each row's label is right."""

    @abstractmethod
    def against(self, p: np.ndarray, column: int) -> np.ndarray:
        """The probability that each row lacks one class."""

    @property
    @abstractmethod
    def even_odds(self) -> float:
        """Every class's probability for a row that holds nothing to judge it by."""

    def without_blanks(self, p: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
        if not is_blank.any():
            return p
        return np.where(is_blank[:, None], p.dtype.type(self.even_odds), p)


@dataclass(frozen=True)
class OneOf(ClassDecision):
    """Each row gets its `likeliest` class."""

    @property
    def last_step(self) -> Transform:
        return Softmax()

    def chosen(self, p: np.ndarray) -> np.ndarray:
        return self.likeliest(p)[:, None] == np.arange(p.shape[1])

    def labels(self, p: np.ndarray) -> np.ndarray:
        return np.array(self.classes, object)[self.likeliest(p)]

    def confidence(self, p: np.ndarray) -> np.ndarray:
        return p[np.arange(len(p)), self.likeliest(p)]

    def margins(self, p: np.ndarray) -> np.ndarray:
        p = p * np.asarray(self.costs or 1, np.float32)
        second, best = np.partition(p, -2, axis=1)[:, -2:].T
        return (best - second) / p.sum(axis=1)

    def clarity(self, p: np.ndarray) -> np.ndarray:
        return p.max(axis=1)

    def against(self, p: np.ndarray, column: int) -> np.ndarray:
        """The others' sum keeps the digits that 1 − p would lose."""
        return np.delete(p, column, axis=1).sum(axis=1)

    @property
    def even_odds(self) -> float:
        return 1 / len(self.classes)

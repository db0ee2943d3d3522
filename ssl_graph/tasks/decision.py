"""From a model's probabilities to labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Costs = Sequence[float] | None  # Of missing a row of each class.


def decided(probabilities: np.ndarray, costs: Costs) -> np.ndarray:
    """The class whose miss would cost most."""
    return (probabilities if costs is None else probabilities * np.asarray(costs)).argmax(axis=1)


def confidence(probabilities: np.ndarray, costs: Costs) -> np.ndarray:
    """The probability that the decided class is right."""
    return probabilities[np.arange(len(probabilities)), decided(probabilities, costs)]


@dataclass(frozen=True)
class Decision(ABC):
    """`p` has a line for each row, and a column for each class."""

    classes: list[str]
    costs: Costs = None

    def likeliest(self, p: np.ndarray) -> np.ndarray:
        """The index of each row's main class."""
        return decided(p, self.costs)

    @abstractmethod
    def chosen(self, p: np.ndarray) -> np.ndarray:
        """Whether each row gets each class."""

    @abstractmethod
    def labels(self, p: np.ndarray) -> np.ndarray:
        """Each row's label, as text."""

    @abstractmethod
    def confidence(self, p: np.ndarray) -> np.ndarray:
        """The probability that each row's label is right."""

    @abstractmethod
    def margins(self, p: np.ndarray) -> np.ndarray:
        """How far each decision is ahead of the next best, from 0 to 1."""

    @abstractmethod
    def clarity(self, p: np.ndarray) -> np.ndarray:
        """From 0 to 1. It is low for a row that fits no label well, whatever the costs."""

    @abstractmethod
    def against(self, p: np.ndarray, column: int) -> np.ndarray:
        """The probability that each row lacks one class."""

    @property
    @abstractmethod
    def even_odds(self) -> float:
        """Every class's probability for a row that holds nothing to judge it by."""

    def without_blanks(self, p: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
        """Blank rows are one point to a model, which would be sure of any label that one has."""
        if not is_blank.any():
            return p
        return np.where(is_blank[:, None], p.dtype.type(self.even_odds), p)


@dataclass(frozen=True)
class OneOf(Decision):
    """Each row gets its `likeliest` class."""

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

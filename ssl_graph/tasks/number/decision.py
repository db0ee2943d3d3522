"""A model of numbers gives each row three: its number, and the ends of its 90% interval."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ssl_graph.features.transforms import Interval, Transform
from ssl_graph.tasks.decision import Decision
from ssl_graph.tasks.fidelity import Fidelity
from ssl_graph.tasks.number.fidelity import NumberFidelity


@dataclass(frozen=True, kw_only=True)
class Estimated(Decision):
    output_name: ClassVar = "numbers"

    bounds: list[float]
    reach: float  # The usual distance from a number to its interval's ends.
    decimals: int  # Further ones would be noise.
    blank: list[float]  # The output for a row that holds nothing to judge it by.

    @property
    def outputs(self) -> list[str]:
        return ["label", "low", "high"]

    @property
    def last_step(self) -> Transform:
        return Interval(*self.bounds)

    def likeliest(self, p: np.ndarray) -> np.ndarray:
        return np.zeros(len(p), int)

    def chosen(self, p: np.ndarray) -> np.ndarray:
        return np.zeros((len(p), 0), bool)

    def labels(self, p: np.ndarray) -> np.ndarray:
        return np.array([f"{number:.15g}" for number in self.columns(p)["label"]], object)

    def columns(self, p: np.ndarray) -> dict[str, np.ndarray]:
        """Adding 0 turns −0 into 0."""
        rounded = p.astype(np.float64).round(self.decimals) + 0
        return dict(zip(self.outputs, rounded.T, strict=True))

    def margins(self, p: np.ndarray) -> np.ndarray:
        return 1 / (1 + ((p[:, 2] - p[:, 1]) / (2 * self.reach)) ** 2)

    def clarity(self, p: np.ndarray) -> np.ndarray:
        return np.ones(len(p))

    def without_blanks(self, p: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
        return np.where(is_blank[:, None], np.array(self.blank, p.dtype), p)

    def fidelity(self, of_student: np.ndarray, of_run: np.ndarray) -> Fidelity:
        return NumberFidelity(of_student, of_run)

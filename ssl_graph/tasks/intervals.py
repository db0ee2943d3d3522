"""Figures with 90% intervals: as they are estimated, and as files and sentences state them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

Z = 1.645  # A 90% interval reaches so many standard errors to each side.
CLASS_FIGURES = ("precision", "recall", "share")
_AMOUNTS = ("mean", "mean_absolute_error", "kappa")  # A figure whose name ends so is no percentage.


class Estimate(NamedTuple):
    """From 0 to 1."""

    value: float
    low: float
    high: float


class Figure(NamedTuple):
    """An estimate in percent, or an unknown one."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, estimate: Estimate | None) -> Self:
        # Adding 0.0 turns -0.0 into 0.0.
        return cls(*(round(100 * float(np.clip(each, 0, 1)), 1) + 0.0 for each in estimate or ()))

    @classmethod
    def among(cls, stored: Mapping[str, Any], name: str = "accuracy") -> "Figure":
        kind = Amount if name.endswith(_AMOUNTS) else Figure
        return kind(*map(stored.get, _keys(name)))

    @property
    def unit(self) -> str:
        return "%"

    def as_keys(self, name: str = "accuracy") -> dict[str, Any]:
        return dict(zip(_keys(name), self, strict=True))

    def in_full(self) -> str:
        if self.value is None:
            return "unknown"
        return f"{self.value:.1f}% (90% interval {self.low:.1f} to {self.high:.1f})"

    def briefly(self) -> str:
        if self.value is None:
            return "unknown"
        return f"{self.value:.0f}% ({self.low:.0f} to {self.high:.0f})"


class Amount(Figure):
    """An estimate in a unit of its own, such as the labels'. It comes rounded."""

    @property
    def unit(self) -> str:
        return ""

    def in_full(self) -> str:
        return self.briefly().replace("(", "(90% interval ")

    def briefly(self) -> str:
        if self.value is None:
            return "unknown"
        return f"{self.value:.12g} ({self.low:.12g} to {self.high:.12g})"


def _keys(name: str) -> tuple[str, str, str]:
    """The ends of `recall` are `recall_low` and `recall_high`, but an accuracy drops its word."""
    prefix = name.removesuffix("accuracy") if name.endswith("accuracy") else f"{name}_"
    return name, f"{prefix}low", f"{prefix}high"


def stated(estimate: Estimate | None, name: str = "accuracy") -> dict[str, Any]:
    """The three keys under which a file holds the estimate."""
    return Figure.of(estimate).as_keys(name)


class ClassFigures(BaseModel):
    precision: float | None
    precision_low: float | None
    precision_high: float | None
    recall: float | None
    recall_low: float | None
    recall_high: float | None
    share: float | None
    share_low: float | None
    share_high: float | None

    def in_words(self) -> list[str]:
        """One text for each of CLASS_FIGURES."""
        return [Figure.among(dict(self), name).briefly() for name in CLASS_FIGURES]


class ClassEstimates(NamedTuple):
    precision: Estimate | None = None
    recall: Estimate | None = None
    share: Estimate | None = None

    def figures(self) -> ClassFigures:
        keys: dict[str, Any] = {}
        for name, estimate in self._asdict().items():
            keys |= stated(estimate, name)
        return ClassFigures(**keys)


def effective_size(weights: np.ndarray) -> float:
    """How many rows of equal weight would measure a mean as well (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def wilson(share: Any, size: Any, z: Any = Z) -> Estimate:
    """It takes numbers, or arrays of them."""
    share = np.clip(share, 0, 1)
    centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    reach = z * np.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2) / (1 + z**2 / size)
    return Estimate(share, centre - reach, centre + reach)


def weighted_share(is_counted: np.ndarray, weights: np.ndarray) -> Estimate:
    return wilson(np.average(is_counted, weights=weights), effective_size(weights))

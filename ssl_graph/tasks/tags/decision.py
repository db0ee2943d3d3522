"""A row gets each tag whose probability reaches that tag's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ssl_graph.features.transforms import Sigmoid, Transform
from ssl_graph.reading.naming import NO_CLASS
from ssl_graph.reading.tables.nested import JOINER
from ssl_graph.tasks.decision import ClassDecision, Costs


@dataclass(frozen=True)
class AnyOf(ClassDecision):
    thresholds: Sequence[float] = ()  # They allow for the costs.

    @property
    def last_step(self) -> Transform:
        return Sigmoid()

    def chosen(self, p: np.ndarray) -> np.ndarray:
        return p >= np.asarray(self.thresholds, np.float32)

    def labels(self, p: np.ndarray) -> np.ndarray:
        return joined_tags(self.chosen(p), self.classes)

    def confidence(self, p: np.ndarray) -> np.ndarray:
        """The probability that every tag is decided rightly, were they independent."""
        return np.where(self.chosen(p), p, 1 - p).prod(axis=1)

    def margins(self, p: np.ndarray) -> np.ndarray:
        return self.confidence(p)

    def clarity(self, p: np.ndarray) -> np.ndarray:
        return np.maximum(p, 1 - p).min(axis=1)

    def against(self, p: np.ndarray, column: int) -> np.ndarray:
        return 1 - p[:, column]

    @property
    def even_odds(self) -> float:
        return min(self.thresholds) / 2


def with_costs(thresholds: Sequence[float], costs: Costs) -> list[float]:
    """A miss that costs N times as much divides the odds that a tag needs by N."""
    if costs is None:
        return list(thresholds)
    return [t / (t + cost * (1 - t)) for t, cost in zip(thresholds, costs, strict=True)]


def joined_tags(chosen: np.ndarray, tags: list[str]) -> np.ndarray:
    """Each row's label. Rows have few distinct sets, and each set is joined once."""
    sets = np.array([bytes(bits) for bits in np.packbits(chosen, axis=1)], object)
    codes = pd.factorize(sets)[0]
    names, firsts = np.array(tags, object), np.unique(codes, return_index=True)[1]
    labels = [JOINER.join(sorted(set(names[chosen[row]]))) or NO_CLASS for row in firsts]
    return np.array(labels, object)[codes]

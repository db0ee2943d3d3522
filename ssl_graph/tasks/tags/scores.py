"""How good predicted tags are on a sample of rows, with 90% intervals.

F1 = 2 hits / (2 hits + false tags + missed tags). Micro F1 counts over all tags together, and
macro F1 is the mean of the tags' own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.tasks.intervals import (
    ClassEstimates,
    ClassFigures,
    Estimate,
    effective_size,
    stated,
    weighted_share,
    wilson,
)

_DRAWS, _IMAGINED, _LEAST = 1000, 2.0, 3


@dataclass(frozen=True, eq=False)
class TagSample:
    truth: np.ndarray  # It may have further columns, for tags that the model lacks.
    decided: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None = None  # Rows of one group are right or wrong together.

    @cached_property
    def chosen(self) -> np.ndarray:
        return np.pad(self.decided, [(0, 0), (0, self.truth.shape[1] - self.decided.shape[1])])

    @cached_property
    def outcomes(self) -> np.ndarray:
        """(3, rows, tags): hits, false tags and missed tags."""
        has, lacks = self.truth == 1, self.truth == 0
        return np.array([self.chosen & has, self.chosen & lacks, ~self.chosen & has])

    @cached_property
    def rates(self) -> np.ndarray:
        """(3, tags), each among the rows that are answered for its tag."""
        return self.weights @ self.outcomes / self._answered

    @cached_property
    def sizes(self) -> np.ndarray:
        """For each tag, what its answered rows are worth."""
        return np.array(
            [effective_size(self.weights[known]) for known in (self.truth != UNLABELED).T]
        )

    def micro_f1(self, gain: float = 0, spread: float = 0) -> Estimate | None:
        """The variance is a ratio's, with `spread` as a further standard deviation."""
        hits, *errors = self.outcomes * self.weights[:, None] / self._answered
        right, possible = 2 * hits.sum(axis=1), (2 * hits + sum(errors)).sum(axis=1)
        if not possible.any():
            return None
        value, cells = right.sum() / possible.sum(), float(self.outcomes.sum())
        members = np.arange(len(right)) if self.groups is None else self.groups
        residuals = np.bincount(
            np.unique(members, return_inverse=True)[1], right - value * possible
        )
        variance = residuals @ residuals / possible.sum() ** 2 * (1 + 3 / len(residuals))
        mean = np.clip(value, 1 / (cells + 2), 1 - 1 / (cells + 2))
        variance = max(variance, mean * (1 - mean) / (2 * cells)) + spread**2
        return wilson(value + gain, mean * (1 - mean) / variance)

    def macro_f1(
        self, expected: np.ndarray | None = None, gain: float = 0, spread: float = 0
    ) -> Estimate | None:
        """`expected` are rates that the model foresees, which stand in where a tag is rare."""
        counts = self.rates * self.sizes
        if expected is None:
            counts = counts[:, counts.any(axis=0)]
            imagined = np.full(counts.shape, 0.25)
        else:
            imagined = _IMAGINED * expected / expected.sum(axis=0).clip(1e-9) + 1e-3
        if not counts.any():
            return None
        draws = np.random.default_rng(0).gamma(counts + imagined, size=(_DRAWS, *counts.shape))
        value = f1_of(counts if expected is None else counts + imagined).mean() + gain
        deviation = np.hypot(f1_of(draws.transpose(1, 0, 2)).mean(axis=1).std(), spread)
        return Estimate(value, value - 1.645 * deviation, value + 1.645 * deviation)

    def all_right(self) -> Estimate:
        is_right = self.outcomes[1:].sum(axis=(0, 2)) == 0
        return weighted_share(is_right, self.weights)

    def figures_by_tag(self, tags: list[str], least: int = _LEAST) -> dict[str, ClassFigures]:
        """A figure is unknown if fewer than `least` rows measure it."""

        def mean(is_counted: np.ndarray, among: np.ndarray) -> Estimate | None:
            if among.sum() < least:
                return None
            return weighted_share(is_counted[among], self.weights[among])

        found = {}
        for tag, truth, chosen in zip(tags, self.truth.T, self.chosen.T, strict=False):
            has, is_known = truth == 1, truth != UNLABELED
            estimates = mean(has, chosen & is_known), mean(chosen, has), mean(has, is_known)
            found[tag] = ClassEstimates(*estimates).figures()
        return found

    @property
    def _answered(self) -> np.ndarray:
        return (self.weights @ (self.truth != UNLABELED)).clip(1e-9)


def counted_scores(truth: np.ndarray, chosen: np.ndarray, tags: list[str]) -> dict[str, Any]:
    """In percent, over the known cells of rows that all had the same chance."""
    sample = TagSample(truth, chosen, np.ones(len(truth)))
    by_tag = sample.figures_by_tag(tags, least=1)
    return {
        **stated(sample.micro_f1(), "micro_f1"),
        "error": 100 * (1 - sample.all_right().value),
        **stated(sample.macro_f1(), "macro_f1"),
        "classes": {tag: figures.model_dump() for tag, figures in by_tag.items()},
    }


def f1_of(outcomes: np.ndarray) -> np.ndarray:
    return 2 * outcomes[0] / (outcomes[0] + outcomes.sum(axis=0)).clip(1e-12)

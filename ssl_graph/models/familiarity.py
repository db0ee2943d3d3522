"""How much a row is like the labeled ones. A classifier by itself has a class for anything."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ssl_graph.data.split import Split
from ssl_graph.errors import refusing
from ssl_graph.estimators.poisson.cells import nearest
from ssl_graph.runs.atomic import write_arrays
from ssl_graph.runs.formats import FORMAT, read_arrays

SAMPLE = 1000
_MOST_REFERENCES = 5000
_FALSE_STRANGERS = 0.25  # The share of the rows that are called strangers and are none, at most.
_FAR_OUT = 3  # times the greatest distance of a labeled row to the others


def random_rows(split: Split) -> np.ndarray:
    """Those of the sample below that were drawn whether or not they have a label."""
    return np.random.default_rng(0).permutation(split.pool)[:SAMPLE]


def rows_to_compare(split: Split, exemplars: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The references, which are labeled rows and exemplars, and a sample of the training rows."""
    generator, known = np.random.default_rng(0), np.union1d(split.labeled, exemplars)
    drawn = [generator.permutation(rows)[:SAMPLE] for rows in (split.pool, known)]
    return np.random.default_rng(0).permutation(known)[:_MOST_REFERENCES], np.union1d(*drawn)


def familiarity_at(distances: np.ndarray, clarity: np.ndarray) -> np.ndarray:
    """1 for a labeled row, about 0.7 for a usual one, and 0 for one that is far from all."""
    return clarity**0.3 / (1 + distances.astype(np.float64) ** 4 / 3)


@dataclass(frozen=True, eq=False)
class Familiarity:
    references: np.ndarray  # The labeled rows' features.
    usual: float  # A training row's median distance to the nearest other one of them.
    are_centres: bool = False  # Then each reference is the mean of several rows.

    @classmethod
    def fit(cls, labeled: np.ndarray, sample: np.ndarray) -> Self:
        labeled = np.nan_to_num(labeled)
        distances = cls(labeled, usual=1).distances(sample, are_known=True)
        return cls(labeled, float(np.median(distances)) or 1.0)

    def distances(self, features: np.ndarray, are_known: bool = False) -> np.ndarray:
        """To the nearest labeled row, over the usual one. A row that is known is not its own."""
        found = nearest(self.references, np.nan_to_num(features), 2 if are_known else 1)[0]
        is_itself = found[:, 0] <= 1e-3 * found[:, -1]
        return np.where(is_itself, found[:, -1], found[:, 0]) / self.usual

    def strange_beyond(self, distances: np.ndarray) -> float:
        """The distance beyond which rows at these `distances` are strangers.

        Some rows always lie far out, and so do as many of the labeled ones. Only an excess over
        those counts, by conformal p-values under Benjamini and Hochberg's rule.
        """
        own = -np.sort(-self.distances(self.references, are_known=True))
        beyond = len(distances) - np.searchsorted(np.sort(distances), own, side="right")
        by_chance = len(distances) * np.arange(1, len(own) + 1) / (len(own) + 1)
        levels = own[(by_chance <= _FALSE_STRANGERS * beyond) & (own > 0)]
        return float(levels.min(initial=_FAR_OUT * max(own[0], 1)))

    def save(self, path: Path) -> None:
        write_arrays(path, {"format": FORMAT, **vars(self)})

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the run has stored none."""
        if not path.exists():
            return None
        arrays = read_arrays(path)
        with refusing(f"{path} is truncated or corrupt", KeyError):
            return cls(
                arrays["references"], float(arrays["usual"]), bool(arrays.get("are_centres"))
            )

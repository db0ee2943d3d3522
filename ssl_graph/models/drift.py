"""Whether new rows are unlike the training rows: less familiar, or with other shares of classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_FAR = 0.05  # The share of the training rows that count as far from the labeled ones.
_CHANCE = 0.002  # Of each of the two warnings, for rows that are like the training rows.
_LEAST_ROWS = 30


@dataclass(frozen=True)
class Usual:
    """What a sample of the training rows was like."""

    rows: int
    shares: list[float]  # Of those that are predicted to have each class. It may be empty.
    far: float  # A distance to the nearest labeled row.

    @classmethod
    def fit(cls, distances: np.ndarray, chosen: np.ndarray | None = None) -> Self:
        far = float(np.quantile(distances, 1 - _FAR, method="higher"))
        shares = [] if chosen is None else chosen.mean(axis=0).round(5).tolist()
        return cls(len(distances), shares, far)


@dataclass
class Tally:
    """Of new rows."""

    rows: int = 0
    far: int = 0
    counts: Any = 0  # For each class.

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, self.far + other.far, self.counts + other.counts)


def shifts(new: Tally, usual: Usual | None, classes: list[str]) -> dict[str, str]:
    """A warning for each kind of shift that is both large and beyond chance."""
    if usual is None or new.rows < _LEAST_ROWS:
        return {}
    found = {}
    if new.far >= 2.5 * _FAR * new.rows and _chance(new.far, new.rows, _FAR, usual.rows) < _CHANCE:
        found["familiarity"] = (
            f"these rows are less familiar than the training rows: {new.far / new.rows:.0%} are "
            f"far from the labeled ones, where {_FAR:.0%} were. The stated accuracy may not hold. "
            "Add those of low familiarity to your data, and label another round"
        )
    if not usual.shares:
        return found
    now, then = new.counts / new.rows, np.array(usual.shares)
    gaps = np.abs(now - then)
    is_large = (gaps >= 0.1) | ((gaps >= 0.025) & (gaps >= np.minimum(now, then)))
    is_sure = 2 * len(classes) * _chance(new.counts, new.rows, then, usual.rows) < _CHANCE
    if moved := [i for i in np.argsort(-gaps) if is_large[i] and is_sure[i]]:
        listed = (f"{classes[i]!r} has {now[i]:.0%} where it had {then[i]:.0%}" for i in moved[:3])
        found["shares"] = f"the classes' shares have shifted since training: {', '.join(listed)}"
    return found


def _chance(count: Any, rows: int, share: Any, of: int) -> Any:
    """Of a count this far from a share that was itself measured on `of` rows (Fisher's test)."""
    from scipy.stats import hypergeom

    both = rows + of, count + np.round(share * of), rows
    return np.minimum(hypergeom.cdf(count, *both), hypergeom.sf(count - 1, *both))

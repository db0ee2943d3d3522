"""What is measured of a student, in sentences for the terminal and the model card."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.reading.tables.names import listing

_FAITHFUL = 0.9  # The share of each class's rows that a student should keep.


class Fidelity(Protocol):
    """A student beside its run, on rows to which the student was not fitted."""

    @property
    def agreement(self) -> float:
        """In percent."""

    def sentences(self) -> list[str]: ...

    def warning(self) -> str | None: ...

    def on_test_rows(self, truth: np.ndarray) -> str:
        """`truth` is as `Examples.test_truth`."""


@dataclass(frozen=True, eq=False)
class ClassFidelity:
    """The classes that the student and the run give each row."""

    student: np.ndarray  # (rows, classes)
    run: np.ndarray
    classes: list[str]

    @property
    def agreement(self) -> float:
        return 100 * float((self.student == self.run).all(axis=1).mean())

    def sentences(self) -> list[str]:
        from scipy.stats import binom

        agreed = (self.student == self.run).all(axis=1)
        found = [
            f"On {len(agreed):,} rows that were held back from it, it gives the run's label for "
            f"{_percent(agreed)}."
        ]
        kept, rows = self._counts()
        if (kept < rows).any():
            worst = int(np.argmin(binom.cdf(kept, rows, _FAITHFUL) + (kept == rows)))
            found.append(
                f"Its worst class is {self.classes[worst]!r}: it finds {kept[worst]:,} of the "
                f"run's {rows[worst]:,}."
            )
        return found

    def warning(self) -> str | None:
        """About classes with more misses than chance explains."""
        from scipy.stats import binom

        chances = binom.cdf(*self._counts(), _FAITHFUL)
        poor = np.array(self.classes)[chances < 0.05 / len(self.classes)].tolist()
        if not poor:
            return None
        return (
            f"Warning: the student misses more than a tenth of the rows of {listing(poor)}. Give "
            "it more rows with --data, or export the exact model with --no-student."
        )

    def on_test_rows(self, truth: np.ndarray) -> str:
        unknown_classes = (0, 0), (0, truth.shape[1] - len(self.classes))
        student, run = (
            ((np.pad(chosen, unknown_classes) == truth) | (truth == UNLABELED)).all(axis=1)
            for chosen in (self.student, self.run)
        )
        return (
            f"On {len(truth):,} test rows, it is right for {_percent(student)}. The run's model is "
            f"right for {run.mean():.1%} of them."
        )

    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        """For each class, how many of the run's rows the student finds, and of how many."""
        return (self.student & self.run).sum(axis=0), self.run.sum(axis=0)


def _percent(is_counted: np.ndarray) -> str:
    from scipy.stats import binomtest

    low, high = binomtest(int(is_counted.sum()), len(is_counted)).proportion_ci(0.9, "wilson")
    return f"{is_counted.mean():.1%} (90% interval {100 * low:.1f} to {100 * high:.1f})"

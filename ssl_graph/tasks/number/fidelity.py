"""How near a student's numbers are to its run's."""

from dataclasses import dataclass

import numpy as np

from ssl_graph.tasks.number.scores import covered, rounded

_FAITHFUL = 0.25  # Of the way from a number to its interval's end.


@dataclass(frozen=True, eq=False)
class NumberFidelity:
    student: np.ndarray
    run: np.ndarray

    @property
    def agreement(self) -> float:
        """The share of the rows on which the two are near, by the measure of the run's interval."""
        return 100 * float(np.mean(self._gaps <= _FAITHFUL * self._reach))

    def sentences(self) -> list[str]:
        return [
            f"On {len(self.run):,} rows that were held back from it, its numbers differ from the "
            f"run's by {rounded(self._gaps.mean()):g} on average. The run's intervals reach "
            f"{rounded(self._reach):g} to each side."
        ]

    def warning(self) -> str | None:
        if self._gaps.mean() <= _FAITHFUL * self._reach:
            return None
        return (
            "Warning: the student is so far from the run that its intervals may hold less often. "
            "Give it more rows with --data, or export the exact model with --no-student."
        )

    def on_test_rows(self, truth: np.ndarray) -> str:
        own, of_run = (np.abs(p[:, 0] - truth[:, 0]).mean() for p in (self.student, self.run))
        return (
            f"On {len(truth):,} test rows, its mean absolute error is {rounded(own):g}, and its "
            f"intervals hold for {covered(self.student, truth[:, 0]).mean():.0%}. The run's model "
            f"has an error of {rounded(of_run):g}."
        )

    @property
    def _gaps(self) -> np.ndarray:
        return np.abs(self.student[:, 0] - self.run[:, 0])

    @property
    def _reach(self) -> float:
        return float(np.mean(self.run[:, 2] - self.run[:, 1])) / 2

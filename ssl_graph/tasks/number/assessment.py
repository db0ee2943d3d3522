"""The figures and sentences that only an assessment of numbers has."""

from typing import ClassVar

from ssl_graph.tasks.assessment import Assessment, MainFigure


class NumberAssessment(Assessment):
    """It has no `accuracy`. R² is in percent, and the errors and the mean in the labels' unit."""

    main: ClassVar = MainFigure("mean_absolute_error", "Error", "mean absolute error", "upper")
    headline: ClassVar = {"mean absolute error": "mean_absolute_error", "R²": "r2"}
    waits_for: ClassVar = "two rows have different numbers"

    mean_absolute_error: float | None = None
    mean_absolute_error_low: float | None = None
    mean_absolute_error_high: float | None = None
    r2: float | None = None
    r2_low: float | None = None
    r2_high: float | None = None
    kappa: float | None = None
    kappa_low: float | None = None
    kappa_high: float | None = None
    median: float | None = None  # Of the labels. The baseline always answers that.
    baseline_mean_absolute_error: float | None = None
    baseline_mean_absolute_error_low: float | None = None
    baseline_mean_absolute_error_high: float | None = None
    mean: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None

    @property
    def predicted_rows(self) -> int:
        return self.rows or 0

    def further_figures(self) -> dict[str, str]:
        baseline = self.figure("baseline_mean_absolute_error").in_full()
        lines = {
            "Baseline": f"The error is the mean absolute one. Always answering the median, "
            f"{self.median:.12g}, would have one of {baseline}",
            "R²": f"is {self.figure('r2').in_full()}",
        }
        if self.kappa is not None:
            kappa = self.figure("kappa").in_full()
            lines["Kappa"] = f"is {kappa}, with quadratic weights and rounded predictions"
        return lines

    def trust(self) -> dict[str, str]:
        mean = f"of all rows is {self.figure('mean').in_full()}"
        if self.mean is None:
            mean = "of all rows is unknown: answers to more of the random questions would tell"
        rows = "low and high give each row an interval that is made to hold nine times in ten"
        if not self.calibrated:
            rows += ". With fewer than 30 labels, that is rough"
        return {"Mean": mean, "Trust": f"The columns {rows}"}

    def without_open_rows(self, obstacle: str) -> None:
        super().without_open_rows(obstacle)
        self.kappa = self.kappa_low = self.kappa_high = None

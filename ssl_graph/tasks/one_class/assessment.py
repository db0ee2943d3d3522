"""The figures and sentences that only an assessment of classes has."""

from typing import ClassVar

from ssl_graph.tasks.assessment import Assessment


class ClassAssessment(Assessment):
    headline: ClassVar = {"accuracy": "accuracy", "balanced accuracy": "balanced_accuracy"}

    balanced_accuracy: float | None = None
    balanced_low: float | None = None
    balanced_high: float | None = None

    def further_figures(self) -> dict[str, str]:
        text = f"accuracy is {self.figure('balanced_accuracy').in_full()}"
        if self.balanced_accuracy is None:
            text += ": some classes have too few of those labels, or too few rows left"
        return {"Balanced": text}

    def trust(self) -> dict[str, str]:
        lines = {}
        if not self.calibrated:
            lines["Trust"] = (
                "The confidence only ranks the rows. With the default method, it becomes a "
                "probability once 30 labels bear it out"
            )
        elif self.reliable:
            lines["Trust"] = (
                f"The confidence is calibrated. {self.reliable.rows:,} of {self.predicted_rows:,} "
                f"predictions reach {self.reliable.confidence:.2f}, and at least 95% of those are "
                "right"
            )
        elif self.predicted_rows:
            lines["Trust"] = (
                "The confidence is calibrated, but no level is yet shown to be 95% right"
            )
        return lines | self._beside_the_baseline()

    def _beside_the_baseline(self) -> dict[str, str]:
        baseline = self.baseline
        if baseline is None:
            unknown = "Whether the voters help is unknown until two classes have two labels each"
            return {"Helped": unknown} if self.is_voted else {}
        side = "behind" if baseline.lead < 0 else "ahead of"
        gap = f"{abs(baseline.lead):.1f} points {side}"
        reach = "beyond" if baseline.beyond_noise else "within"
        noise = f"which is {reach} the noise of {baseline.labels:,} labels"
        if self.is_voted:
            return {"Helped": f"With the voters, the model is {gap} {baseline.name}, {noise}"}
        if self.accuracy is None and self.like_labeled is None:
            return {}
        rival = f"the best from the labels alone ({baseline.name})"
        return {"Baseline": f"The model is {gap} {rival}, {noise}"}

"""The figures and sentences that only an assessment of tags has."""

from typing import Any, ClassVar

from ssl_graph.tasks.assessment import Assessment, MainFigure


class TagAssessment(Assessment):
    """The `accuracy` is the share of rows whose tags are all right."""

    main: ClassVar = MainFigure("micro_f1", "F1", "F1")
    headline: ClassVar = {"micro F1": "micro_f1", "macro F1": "macro_f1"}
    waits_for: ClassVar = "a tag has a row or a vote"
    open_rows: ClassVar = "rows without an answer"

    micro_f1: float | None = None
    micro_f1_low: float | None = None
    micro_f1_high: float | None = None
    macro_f1: float | None = None
    macro_f1_low: float | None = None
    macro_f1_high: float | None = None

    @property
    def predicted_rows(self) -> int:
        return self.rows or super().predicted_rows

    def further_figures(self) -> dict[str, str]:
        macro = self.figure("macro_f1").in_full()
        return {
            "Macro": f"F1, in which each tag counts the same, is {macro}",
            "Exact": f"The share of rows whose tags are all right is {self.figure().in_full()}",
        }

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"tags": True}

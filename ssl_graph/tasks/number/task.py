"""The task in which a row has a number."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.estimators.number.magnitudes import spans_magnitudes
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.settings import Component
from ssl_graph.tasks.decision import Costs, Decision
from ssl_graph.tasks.evidence import HARD, WRONG, Doubt, Evidence, GivenLabels
from ssl_graph.tasks.intervals import stated, weighted_share
from ssl_graph.tasks.number.assessment import NumberAssessment
from ssl_graph.tasks.number.decision import Estimated
from ssl_graph.tasks.number.parser import NumberParser
from ssl_graph.tasks.number.scale import steps_of
from ssl_graph.tasks.number.scores import Scored, covered, decimals_for, figures_of
from ssl_graph.tasks.task import Lesson, Task

if TYPE_CHECKING:
    from ssl_graph.estimators.base import Context, Findings
    from ssl_graph.estimators.folds import HeldOut

_DOUBTED, _UNLIKELY = 2, 4  # Distances from a prediction, where its interval ends at 1.
_FREEDOM = 4  # Errors have long tails, like Student's t with so many degrees of freedom.


class Number(Task):
    name = control = "number"
    parser_type = NumberParser
    assessment_type = NumberAssessment
    has_targets = True
    typed_as = "a number"
    error_title = "unexplained variance"
    gives = "a number with its 90% interval"
    script_labels = '(p[:, 0].astype(float).round(about["decimals"]) + 0).tolist()'

    def parser_for(self, source: Catalog) -> LabelParser:
        if source.reading.find:
            raise InputError("--find seeks a class, and --number has none: give --find none")
        if set((source.reading.cost or {}).values()) - {1}:
            raise InputError("--cost weighs classes, and --number has none: give each the cost 1")
        return super().parser_for(source)

    def targets(self, labels: np.ndarray, classes: list[str], parser: LabelParser) -> np.ndarray:
        parser.require_labels([label for label in labels if parser.key(label)], None)
        return _numbers(labels, parser)[:, None]

    def require_method(self, method: Component) -> None:
        if method.name != "auto" or method.arguments.get("estimators"):
            what = "method.estimators" if method.name == "auto" else f"method={method.name}"
            raise InputError(f"{what} cannot learn numbers: use method=auto by itself")

    def require_voter(self, flag: str) -> None:
        raise InputError(
            f"--{flag} votes for classes, and --number has none. Leave it out, or end an earlier "
            f"one with --{flag} none"
        )

    def learn(
        self, estimator: Any, lesson: Lesson, context: "Context"
    ) -> tuple["Findings", dict[str, Any]]:
        from ssl_graph.estimators.number.blend import fit_numbers

        assert lesson.targets is not None
        y = np.where(lesson.y == UNLABELED, np.nan, lesson.targets[:, 0])
        found, (_, scaling, reach) = fit_numbers(lesson.features, y, context)
        reach = max(reach, 1e-6 * scaling.unit_at(0))
        decimals = max(0, decimals_for(min(reach, scaling.unit_at(-2)), digits=3))
        usual = np.nanquantile(y, [0.5, 0.05, 0.95]).round(decimals).tolist()
        about = {"bounds": [scaling.least, scaling.most], "reach": reach, "decimals": decimals}
        return found, about | {"blank": usual}

    def decision(self, classes: list[str], costs: Costs, fitted: Mapping[str, Any]) -> Decision:
        return Estimated([], **fitted)

    def put_given(
        self, table: pd.DataFrame, labels: GivenLabels, decision: Decision, p: np.ndarray
    ) -> None:
        is_given = labels.is_taught
        for name in decision.outputs:
            table.loc[is_given, name] = _numbers(labels.names[is_given], labels.parser)
        table.loc[is_given, ["source", "familiarity"]] = "given", 1.0

    def suggestions(
        self, labels: GivenLabels, decision: Decision, p: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return rows[:0], rows[:0]

    def scores(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        """The error is 100 − R². It is unknown if all the answers are one number."""
        errors, variance = p[:, 0] - truth[:, 0], truth.var()
        error = 100 * float(np.mean(errors**2) / variance) if variance else None
        return {"error": error, "mean_absolute_error": float(np.abs(errors).mean())}

    def evaluation(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        answers, weights = truth[:, 0], np.ones(len(truth))
        scored, median = Scored(answers, p[:, 0], weights), cast(Estimated, decision).blank[0]
        found = figures_of(scored, scored.mean_error(), median, steps_of(answers))
        return found | stated(weighted_share(covered(p, answers), weights), "coverage")

    def assess(self, evidence: Evidence) -> NumberAssessment:
        from ssl_graph.tasks.number.assessing import assess

        return assess(evidence, _numbers(evidence.labels.names, evidence.labels.parser))

    def doubts(
        self, labels: GivenLabels, classes: list[str], held_out: "HeldOut"
    ) -> dict[int, Doubt]:
        """The confidence is the chance that a right label lies so far from its prediction."""
        from scipy.special import stdtr, stdtrit

        given, p = held_out.labels, held_out.probabilities.astype(np.float64)
        suggested, widths = p[:, 0], p[:, 2] - p[:, 1]
        if spans_magnitudes(given) and p.min() > 0:
            given, p = np.log(given), np.log(p)
        predicted, low, high = p.T
        reaches = np.maximum(predicted - low, high - predicted)
        reaches = reaches.clip(max(reaches.mean() / 2, 1e-30))  # A bound may have cut one short.
        distances = np.abs(given - predicted) / reaches
        chances = 2 * stdtr(_FREEDOM, -distances * stdtrit(_FREEDOM, 0.95))
        found = {}
        for place in np.argsort(-distances, kind="stable")[: np.sum(distances > _DOUBTED)]:
            row, reason = int(held_out.rows[place]), WRONG if distances[place] > _UNLIKELY else HARD
            if not labels.checked[row]:
                decimals = decimals_for(widths[place] / 2 or reaches[place], digits=2)
                suggestion = f"{round(suggested[place], decimals) + 0:.12g}"
                found[row] = Doubt(labels.names[row], suggestion, round(chances[place], 4), reason)
        return found


def _numbers(labels: np.ndarray, parser: LabelParser) -> np.ndarray:
    return cast(NumberParser, parser).numbers(labels)

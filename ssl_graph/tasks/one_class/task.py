"""The task in which each row has one class."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.numbers import CURRENCY
from ssl_graph.tasks.decision import Costs, Decision, OneOf
from ssl_graph.tasks.evidence import Doubt, Evidence, GivenLabels
from ssl_graph.tasks.one_class.assessment import ClassAssessment
from ssl_graph.tasks.one_class.doubts import doubtful_labels
from ssl_graph.tasks.one_class.parser import ClassParser
from ssl_graph.tasks.one_class.scores import confused, counted_estimates, scores
from ssl_graph.tasks.task import ClassNames, NameVectors, Task

if TYPE_CHECKING:
    from ssl_graph.estimators.folds import HeldOut

_PRICE = re.compile(f"{CURRENCY} ?[0-9][0-9., ]*|[0-9][0-9., ]*{CURRENCY}")


class OneClass(Task):
    name = "one_class"
    parser_type = ClassParser
    assessment_type = ClassAssessment
    headline: ClassVar = {"balanced_accuracy": "balanced accuracy"}

    def hint(self, classes: list[str], reading: Reading) -> str:
        are_steps = all(re.fullmatch(r"-?[0-9]|10", spelling_key(name)) for name in classes)
        are_prices = all(map(_PRICE.fullmatch, classes))
        if len(classes) < 3 or not (are_steps or are_prices) or reading.number is not None:
            return ""
        what = "prices" if are_prices else "the steps of a scale, as ratings are"
        return f"If these classes are {what}, --number learns them better"

    def name_vectors(self, classes: ClassNames) -> NameVectors | None:
        """The vectors of the descriptions, in the rows' first embedding."""
        spans = [part.spans[0] for part in classes.parts if part.kind == "embedding"]
        if not (classes.were_listed and sum(classes.has_words) > 1 and spans):
            return None
        start, stop = spans[0]
        vectors, columns = classes.embed(classes.descriptions)
        if not columns.start <= start < stop <= columns.stop:  # It is of the table's files.
            return None
        vectors = vectors[:, start - columns.start : stop - columns.start]
        vectors = vectors / np.linalg.norm(vectors, axis=1).mean()
        return NameVectors(vectors, start, nearest_votes=True)

    def decision(self, classes: list[str], costs: Costs, fitted: Mapping[str, Any]) -> Decision:
        return OneOf(classes, costs)

    def scores(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        return scores(p, truth, decision.costs)

    def evaluation(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        classes, decisions = decision.classes, decision.likeliest(p)
        estimates = zip(classes, counted_estimates(truth, decisions, len(classes)), strict=True)
        return self.scores(decision, p, truth) | {
            "classes": {name: each.figures().model_dump() for name, each in estimates},
            "confused": confused(truth, decisions, classes),
        }

    def assess(self, evidence: Evidence) -> ClassAssessment:
        from ssl_graph.tasks.one_class.assessing import assess

        return assess(evidence)

    def doubts(
        self, labels: GivenLabels, classes: list[str], held_out: "HeldOut"
    ) -> dict[int, Doubt]:
        is_checked = labels.checked[held_out.rows]
        doubts = doubtful_labels(held_out.labels, held_out.probabilities, is_checked, classes)
        return {int(held_out.rows[place]): doubt for place, doubt in doubts.items()}

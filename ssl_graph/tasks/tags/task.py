"""The task in which a row has any number of tags."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.reading.tags.sets import TagSet
from ssl_graph.settings import Component
from ssl_graph.tasks.decision import Costs, Decision
from ssl_graph.tasks.evidence import HARD, WRONG, Doubt, Evidence, GivenLabels
from ssl_graph.tasks.tags.assessment import TagAssessment
from ssl_graph.tasks.tags.decision import AnyOf, with_costs
from ssl_graph.tasks.tags.parser import TagParser
from ssl_graph.tasks.tags.scores import counted_scores
from ssl_graph.tasks.task import ClassNames, Lesson, NameVectors, Task

if TYPE_CHECKING:
    from ssl_graph.estimators.base import Context, Findings
    from ssl_graph.estimators.folds import HeldOut

_DOUBTED, _UNLIKELY, _ENOUGH = 0.15, 0.03, 4


class Tags(Task):
    name = control = "tags"
    parser_type = TagParser
    assessment_type = TagAssessment
    has_targets = True
    typed_as = "tags joined by ;"
    gives = "any number of these tags"
    headline: ClassVar = {"micro_f1": "micro F1"}
    script_labels = (
        '[";".join(sorted(classes[r >= about["thresholds"]])) or "none of these" for r in p]'
    )

    def require_method(self, method: Component) -> None:
        if method.name != "auto":
            raise InputError(f"method={method.name} cannot learn tags: use method=auto")
        if method.arguments.get("estimators"):
            raise InputError(
                "method=auto with method.estimators cannot learn tags: use method=auto"
            )

    def require_voter(self, flag: str) -> None:
        if flag == "ask":
            raise InputError("--ask gives each row one class, and cannot vote for tags")

    def name_vectors(self, classes: ClassNames) -> NameVectors | None:
        """A tag's name always teaches: by its wording, its meaning and its description's."""
        if not any(classes.has_words):
            return None
        of_names, columns = classes.embed(classes.names)
        vectors = of_names + classes.embed(classes.descriptions)[0]
        for start, stop in (part.spans[0] for part in classes.parts if part.kind == "wording"):
            wording = slice(start - columns.start, stop - columns.start)
            vectors[:, wording] = of_names[:, wording]
        vectors[~np.array(classes.has_words)] = 0
        return NameVectors(vectors, columns.start)

    def learn(
        self, estimator: Any, lesson: Lesson, context: "Context"
    ) -> tuple["Findings", dict[str, Any]]:
        from ssl_graph.estimators.tags.blend import fit_tags

        assert lesson.targets is not None
        found = fit_tags(lesson.features, lesson.targets, context, lesson.votes)
        return found, {"thresholds": with_costs(found.thresholds or [], lesson.costs)}

    def decision(self, classes: list[str], costs: Costs, fitted: Mapping[str, Any]) -> Decision:
        return AnyOf(classes, thresholds=fitted["thresholds"])

    def put_given(
        self, table: pd.DataFrame, labels: GivenLabels, decision: Decision, p: np.ndarray
    ) -> None:
        """A row that gains a tag beside those that were given counts as predicted."""
        known = labels.has(decision.classes)
        p = np.where(known == UNLABELED, p, known)
        chosen = decision.chosen(p)
        for name, column in decision.columns(p).items():
            table[name] = column
        is_given = labels.has_class & ~labels.is_partial & (chosen == (known == 1)).all(axis=1)
        table.loc[is_given, ["source", "familiarity"]] = "given", 1.0

    def suggestions(
        self, labels: GivenLabels, decision: Decision, p: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A tag is suggested wherever it is unknown, be the row's other tags known or not."""
        is_unknown = labels.has(decision.classes, rows) == UNLABELED
        places, tags = np.nonzero(decision.chosen(p[rows]) & is_unknown)
        return rows[places], tags

    def scores(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        """The error is the share of rows with any wrong tag."""
        found = self.evaluation(decision, p, truth)
        return {key: found[key] for key in ("error", "micro_f1", "macro_f1")}

    def evaluation(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        return counted_scores(truth, decision.chosen(p), decision.classes)

    def assess(self, evidence: Evidence) -> TagAssessment:
        from ssl_graph.tasks.tags.assessing import assess

        return assess(evidence)

    def doubts(
        self, labels: GivenLabels, classes: list[str], held_out: "HeldOut"
    ) -> dict[int, Doubt]:
        """Each row's least likely answer. The suggestion names that tag alone."""
        truth, p = held_out.labels, held_out.probabilities
        examples, recognized = (truth == 1).sum(axis=0), ((truth == 1) & (p > 0.5)).sum(axis=0)
        is_known = (examples >= _ENOUGH) & (2 * recognized >= examples)
        likelihoods = np.where(truth == 1, p, 1 - p)
        likelihoods[(truth == UNLABELED) | (examples < 2)] = 1  # Nothing foretells a lone example.
        found = {}
        for place in np.argsort(likelihoods.min(axis=1), kind="stable"):
            tag, row = likelihoods[place].argmin(), int(held_out.rows[place])
            likelihood = likelihoods[place, tag]
            if likelihood < _DOUBTED and not labels.checked[row]:
                change = TagSet({classes[tag]: not truth[place, tag]}, is_open=True).label
                reason = WRONG if likelihood < _UNLIKELY and is_known[tag] else HARD
                found[row] = Doubt(labels.names[row], change, round(float(likelihood), 4), reason)
        return found

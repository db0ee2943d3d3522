"""From a round's evidence to the sample that measures its predicted classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import FOLDS, HeldOut
from ssl_graph.reading.tables.names import listing
from ssl_graph.tasks.assessment import Count, LateClass
from ssl_graph.tasks.decision import Costs, confidence, decided
from ssl_graph.tasks.evidence import Evidence, TestRows
from ssl_graph.tasks.intervals import effective_size, stated
from ssl_graph.tasks.one_class.assessment import ClassAssessment
from ssl_graph.tasks.one_class.doubts import SUSPECT, slips
from ssl_graph.tasks.one_class.estimate import on_new_groups
from ssl_graph.tasks.one_class.late_classes import first_uses, last_split, with_parents
from ssl_graph.tasks.one_class.summary import Population, summarize
from ssl_graph.tasks.one_class.trust import answers_for_trust
from ssl_graph.tasks.outlook import outlook
from ssl_graph.tasks.sample import Sample, fair_sample
from ssl_graph.tasks.shares import add_shares

# The folds' models lack a fifth of the labels. The final model expects a lead over them, and this
# share of that lead proves real.
_REAL_LEAD = 0.4


def assess(evidence: Evidence) -> ClassAssessment:
    """A test set measures the model if there is one, and else the fairly drawn answers do."""
    classes, is_predicted = evidence.decision.classes, evidence.is_predicted
    given = pd.Index(classes).get_indexer(evidence.labels.taught)
    labeled_copies = evidence.groups.copy_among(given != UNLABELED)
    is_new = is_predicted & (labeled_copies < 0)
    drawn = _drawn_rows(evidence, is_new)
    new_at = first_uses(evidence.labels, classes)
    split = last_split(evidence.labels, classes, new_at)
    if split:
        is_earlier = (drawn.labeled_at < split.time) & (drawn.drawn_at < split.time)
        drawn = drawn.without(is_earlier)
    answers = _for_accuracy(drawn, evidence, is_new)

    sample, held_out = answers, evidence.held_out
    copied = np.where(labeled_copies < 0, UNLABELED, given[labeled_copies])[is_predicted]
    if evidence.test:
        sample, held_out = _sample_of_test_rows(evidence.test, evidence.decision.costs)
        copied[:] = UNLABELED
    rows = Population(evidence.probabilities[is_predicted], copied)
    wrong_labels, suspects = _wrong_labels(evidence)
    found = summarize(sample, held_out, rows, classes, evidence.is_calibrated, suspects)
    found.wrong_labels = wrong_labels
    new_at = with_parents(evidence.labels, classes, new_at, evidence.held_out)
    add_shares(found, evidence, drawn, new_at, split.time if split else 0)
    found.outlook = outlook(evidence, drawn.gain / _REAL_LEAD, found.accuracy)
    if found.outlook and found.calibrated and not found.reliable and not evidence.test:
        sure = confidence(rows.probabilities, evidence.decision.costs)
        needed = answers_for_trust(answers, sure, evidence.questions_among_surest)
        found.outlook.answers_for_trust, found.outlook.rows = needed or (None, None)
    if split:
        is_earlier = evidence.labels.is_taught & (evidence.labels.labeled_at < split.time)
        found.split = LateClass.model_validate({"class": split.name, "labels": is_earlier.sum()})

    if evidence.test and len(evidence.test.untaught):
        found.warnings.append(
            f"{len(evidence.test.untaught):,} test row(s) count as errors, since no training row "
            "has a label of their class"
        )
    unlike_their_copies = np.flatnonzero((given != UNLABELED) & (given != given[labeled_copies]))
    if len(unlike_their_copies):
        ids = evidence.ids
        pairs = (f"{ids[row]} and {ids[labeled_copies[row]]}" for row in unlike_their_copies)
        found.warnings.append(f"these duplicates have different labels: {listing(pairs)}")
    if evidence.held_out and evidence.of_groups:
        found.new_groups = _on_new_groups(answers, evidence.of_groups, evidence)
    return found


def _wrong_labels(evidence: Evidence) -> tuple[Count | None, np.ndarray]:
    """Their number, and the rows whose errors may be the label's and not the model's."""
    held_out, labels = evidence.held_out, evidence.labels
    if held_out is None:
        return None, np.zeros(0, int)
    rows = held_out.rows
    chances, count = slips(held_out.labels, held_out.probabilities, labels.checked[rows])
    is_suspect = (chances > SUSPECT) | (labels.doubts[rows] == labels.names[rows])
    return count, rows[:0] if evidence.test else rows[is_suspect]


def _sample_of_test_rows(test: TestRows, costs: Costs) -> tuple[Sample, HeldOut]:
    p = test.probabilities
    held_out = HeldOut(np.arange(len(p)), test.truth, p, *test.baseline(), p[:0])
    truth = np.r_[test.truth, np.full(len(test.untaught), UNLABELED)]
    sample = Sample.plain(truth, np.vstack([p, test.untaught]), costs=costs, is_test_set=True)
    return sample, held_out


def _drawn_rows(evidence: Evidence, is_new: np.ndarray) -> Sample:
    """They stand for the rows that `is_new` marks: predicted ones that copy no labeled row."""
    held_out, p = evidence.held_out, evidence.probabilities
    costs = evidence.decision.costs
    if held_out is None:
        return Sample.plain(np.zeros(0, int), p[:0], costs=costs)
    is_kept = is_new[held_out.compared]
    by_folds, compared = held_out.unlabeled[is_kept], held_out.compared[is_kept]
    return replace(
        fair_sample(held_out._replace(unlabeled=by_folds, compared=compared), evidence),
        open_rows=int(is_new.sum()),
        others=by_folds,
        open_sets=effective_size(np.bincount(evidence.groups.copies[is_new])),
        gain=_REAL_LEAD * _expected_lead(p[compared], by_folds, costs),
    )


def _for_accuracy(drawn: Sample, evidence: Evidence, is_new: np.ndarray) -> Sample:
    sample = drawn.without_outdated()
    if evidence.groups.stated is not None and is_new.any() and sample.size:
        return replace(sample, group_leakage=_group_leakage(sample, evidence, is_new))
    return sample


def _expected_lead(final: np.ndarray, by_folds: np.ndarray, costs: Costs) -> float:
    """By the final model's probabilities, how much more often it is right than the folds' are."""
    rows = np.arange(len(final))
    leads = final[rows, decided(final, costs)] - final[rows, decided(by_folds, costs)]
    return leads.sum() / max(1, len(leads))


def _group_leakage(sample: Sample, evidence: Evidence, is_new: np.ndarray) -> float:
    """How much more often a predicted row has a label in its group than a hidden answer has.

    Questions spread over groups, so a hidden answer is often its group's only one.
    """
    groups, is_taught = evidence.groups, evidence.labels.is_taught
    _, distinct = np.unique(np.where(is_taught, groups.copies, -1), return_index=True)
    by_group = np.bincount(groups.whole[distinct], is_taught[distinct], len(is_taught))
    in_own_group = by_group[groups.whole]
    others = in_own_group[sample.rows] - is_taught[sample.rows]
    in_sample = np.average(1 - (1 / FOLDS) ** others, weights=sample.weights)
    return float((in_own_group[is_new] > 0).mean() - in_sample)


def _on_new_groups(
    answers: Sample, of_groups: HeldOut, evidence: Evidence
) -> dict[str, Any] | None:
    # The sample's last rows had no label to hide, and so keep the final model's probabilities.
    hidden = of_groups.probabilities
    sample = replace(
        answers, probabilities=np.vstack([hidden, answers.probabilities[len(hidden) :]])
    )
    groups = evidence.groups.whole
    unlabeled_groups = len(set(groups) - set(groups[evidence.labels.is_taught]))
    estimate = on_new_groups(sample, groups, unlabeled_groups)
    return stated(estimate) if estimate else None

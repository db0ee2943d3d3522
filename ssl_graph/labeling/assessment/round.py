"""A round's assessment: its task's figures, and what holds for every task."""

from dataclasses import replace

import numpy as np

from ssl_graph.labeling.assessment.agreement import agreement
from ssl_graph.labeling.assessment.evidence import evidence_of
from ssl_graph.labeling.assessment.remaining import remaining
from ssl_graph.labeling.assessment.voters import voted_share, voter_figures
from ssl_graph.labeling.fit import LISTED, Fit
from ssl_graph.labeling.labels import Labels
from ssl_graph.tasks.assessment import (
    Assessment,
    Dispute,
    DoubtfulLabel,
    Duplicates,
    GroupCounts,
    Stranger,
)
from ssl_graph.tasks.evidence import WRONG
from ssl_graph.tasks.sample import FEW_OPEN

_MANY_COPIES = 0.05  # of the rows


def without_a_model(fit: Fit) -> Fit:
    assessment = fit.assessment.model_copy(deep=True)
    _add_the_data(assessment, fit)
    return replace(fit, assessment=assessment)


def assessed(fit: Fit, withheld: np.ndarray) -> Fit:
    """A fit that has a model, with its assessment and its doubts."""
    model, predicted, ids = fit.model, fit.predicted, fit.corpus.source.ids
    assert model is not None and predicted is not None
    evidence = evidence_of(fit, model, predicted, withheld)
    if fit.labels.waiting():  # Without one class's rows, no labels are a fair sample.
        evidence = replace(evidence, held_out=None, of_groups=None, test=None)
    found = fit.task.assess(evidence)
    _allow_for_few_rows(found, int(evidence.is_predicted.sum()))
    _add_the_data(found, fit)
    found.is_voted, found.withheld = model.split.dataset.votes is not None, len(withheld)

    findings = model.trained.findings
    found.blend = dict(findings.weights) if findings and findings.weights is not None else None
    if findings and findings.importances:
        ranked = sorted(findings.importances.items(), key=lambda pair: -pair[1])
        found.columns = dict(ranked[:LISTED])

    doubts = {}
    if evidence.held_out:
        doubts = fit.task.doubts(fit.labels, predicted.classes, evidence.held_out)
    found.probably_wrong = sum(doubt.reason == WRONG for doubt in doubts.values())
    found.doubtful_labels = [
        DoubtfulLabel(id=ids[row], **doubts[row]._asdict()) for row in list(doubts)[:LISTED]
    ]
    strangers = fit.strangers
    found.unfamiliar_rows = len(strangers)
    found.strangers = [
        Stranger(
            id=ids[row],
            label=predicted.decision.labels(predicted.probabilities[[row]])[0],
            familiarity=float(predicted.familiarity[row].round(4)),
        )
        for row in strangers[:LISTED]
    ]
    return replace(fit, held_out=evidence.held_out, assessment=found, doubts=doubts)


def _allow_for_few_rows(found: Assessment, left: int) -> None:
    if found.is_of_test_set or left >= FEW_OPEN:
        return
    if left:
        found.without_open_rows(
            f"only {left} row(s) have no label, and the last are often the hardest. Answering "
            "them is quicker than measuring them"
        )
    elif found.main_figure.value is None:
        found.without_open_rows(
            "no row is left to draw at random. `ssl-graph evaluate` on new labeled rows would tell"
        )


def _add_the_data(found: Assessment, fit: Fit) -> None:
    labels, groups, ids = fit.labels, fit.groups, fit.corpus.source.ids
    found.warnings += fit.poll.warnings
    for split, count in labels.waiting().items():
        first, second = labels.halves[split]
        found.unsorted += count
        found.obstacle = (
            f"{count:,} labeled row(s) count for neither {first!r} nor {second!r} until you have "
            "sorted them"
        )
    found.origins = _origins(labels)
    copies = groups.copies[groups.has_copy]
    are_many = len(copies) >= _MANY_COPIES * len(ids)
    found.duplicates = Duplicates(sets=len(set(copies)), rows=len(copies), are_many=are_many)
    if groups.stated is not None:
        labeled = len(set(groups.stated[labels.has_class]))
        found.groups = GroupCounts(all=len(set(groups.stated)), labeled=labeled)
    if labels.opinions:
        found.team = team = agreement(labels)
        disputed = np.flatnonzero(labels.is_disputed)[:LISTED]
        team.disputes = [
            Dispute(id=ids[row], answers=dict(labels.parties[row])) for row in disputed
        ]
    if fit.poll.voters:
        rows = int(np.sum(fit.corpus.splits == "train"))
        found.voters = voter_figures(fit.poll, labels, rows)
        found.voted_share = voted_share(fit.poll, rows)
    if fit.sought:
        found.find = remaining(labels, fit.sought, len(fit.askable))


def _origins(labels: Labels) -> dict[str, int]:
    """How many labels came from where."""
    parser, is_added = labels.parser, labels.is_taught & labels.is_recorded
    if labels.aliases:  # Renaming a class records the data's own labels anew. They stay the data's.
        for row in np.flatnonzero(is_added & labels.is_unasked):
            own = parser.following(labels.from_data.own[row], labels.aliases)
            is_added[row] = parser.key(own) != parser.key(labels.unsorted[row] or labels.names[row])
    return {
        "the data itself": int(np.sum(labels.is_taught & ~is_added)),
        "label files": int(np.sum(is_added & labels.is_unasked)),
        "answers to questions": int(np.sum(is_added & ~labels.is_unasked & ~labels.is_reviewed)),
        "predictions that were reviewed": int(np.sum(is_added & labels.is_reviewed)),
    }

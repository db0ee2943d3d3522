"""From a round's evidence to the F1 of its predicted tags."""

from dataclasses import replace
from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.reading.tables.names import listing
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.evidence import Evidence
from ssl_graph.tasks.intervals import Estimate, stated
from ssl_graph.tasks.outlook import outlook
from ssl_graph.tasks.sample import FEW_OPEN, Sample, fair_sample
from ssl_graph.tasks.shares import add_shares
from ssl_graph.tasks.tags.assessment import TagAssessment
from ssl_graph.tasks.tags.scores import TagSample, f1_of

_REAL_LEAD = 0.5  # The share that proves real, of the lead that the final model expects over folds.
# Standard deviations for what the sample cannot show: how the folds' models differ from the final
# one, and for macro F1, how far the model's own expectations are off.
_MICRO_SPREAD, _MACRO_SPREAD = 0.02, 0.03
_RARE, _RARE_GAIN = 8, 0.08  # A tag with fewer examples loses this much F1 when one is hidden.


def assess(evidence: Evidence) -> TagAssessment:
    """A test set measures the model if there is one, and else the fairly drawn answers do."""
    decision, p = evidence.decision, evidence.probabilities[evidence.is_predicted]
    found: dict[str, Any] = {
        **_figures(None, None, None),
        **dict.fromkeys(["new_groups", "reliable"]),
        "rows": len(p) if len(p) >= FEW_OPEN else None,
        "labels": 0,
        "labels_needed": LEAST_LABELS,
        "predicted": dict(zip(decision.classes, decision.chosen(p).sum(0).tolist(), strict=True)),
        "classes": {},
        "confused": [],
        "warnings": [],
        "calibrated": False,
    }
    answers = Sample.plain(np.zeros(0, int), p[:0])
    if evidence.held_out:
        answers = _fair_rows(evidence.held_out, evidence)
    if test := evidence.test:
        count = len(test.truth)
        sample = TagSample(test.truth, decision.chosen(test.probabilities), np.ones(count))
        found |= {"labels": count, "labels_needed": 0, "rows": None}
        found |= {"basis": f"{count:,} test rows", "is_of_test_set": True}
        found |= _figures(sample.micro_f1(), sample.macro_f1(), sample.all_right())
        found["classes"] = sample.figures_by_tag(decision.classes)
    elif evidence.held_out:
        fair = answers.without_outdated()
        found |= fair.account()
        if fair.size >= LEAST_LABELS:
            found |= _from_answers(fair, evidence.held_out, evidence)
            found["new_groups"] = _on_new_groups(fair, evidence)
    assessment = TagAssessment(**found)
    add_shares(assessment, evidence, answers)
    return assessment


def _figures(micro: Estimate | None, macro: Estimate | None, exact: Estimate | None) -> dict:
    return stated(micro, "micro_f1") | stated(macro, "macro_f1") | stated(exact)


def _from_answers(fair: Sample, held_out: HeldOut, evidence: Evidence) -> dict[str, Any]:
    """The lower ends take every skipped question for an error."""
    sample, chosen = _tag_sample(fair, held_out, evidence), evidence.decision.chosen
    final = evidence.probabilities[held_out.compared]
    by_final = f1_of(_expected(final, chosen(final)).sum(axis=1))
    by_folds = f1_of(_expected(final, chosen(held_out.unlabeled)).sum(axis=1))
    gain = _REAL_LEAD * float(by_final - by_folds)

    p, of_open_rows = evidence.probabilities[evidence.is_predicted], 0.0
    if len(p) >= FEW_OPEN:  # They are right by chance too, which adds this variance.
        of_open_rows = 0.16 / max(FEW_OPEN, chosen(p).sum())
    else:
        p = held_out.probabilities
    micro = sample.micro_f1(gain, np.sqrt(_MICRO_SPREAD**2 + of_open_rows))
    lift = _RARE_GAIN * np.mean((held_out.labels == 1).sum(axis=0) < _RARE)
    spread = np.sqrt(_MACRO_SPREAD**2 + of_open_rows + (lift / 2) ** 2)
    macro = sample.macro_f1(_expected(p, chosen(p)), gain + lift, spread)

    def lowered(found: Estimate | None) -> Estimate | None:
        answered = sample.weights.sum() / fair.weights.sum()
        return found._replace(low=found.low * answered) if found else None

    tags, warnings = evidence.decision.classes, []
    if late := [name for name, size in zip(tags, sample.sizes, strict=True) if size < 5]:
        reason = "since too few random answers cover them"
        warnings.append(f"the F1 leaves out {listing(late)}, {reason}")
    figures = _figures(lowered(micro), lowered(macro), lowered(sample.all_right()))
    figures["outlook"] = outlook(evidence, gain / _REAL_LEAD, figures["micro_f1"])
    return figures | {"classes": sample.figures_by_tag(tags), "warnings": warnings}


def _on_new_groups(fair: Sample, evidence: Evidence) -> dict[str, Any] | None:
    groups = evidence.groups.whole[fair.counted.rows]
    if not evidence.of_groups or len(set(groups)) < 3:
        return None
    sample = replace(_tag_sample(fair, evidence.of_groups, evidence), groups=groups)
    return stated(sample.micro_f1(spread=2 * _MICRO_SPREAD), "micro_f1")


def _fair_rows(held_out: HeldOut, evidence: Evidence) -> Sample:
    """The sample is chosen as for classes, with a row's likeliest true tag for its class.

    Whoever answers for some tags only has chosen them, so such a row does not count.
    """
    labels = evidence.labels
    is_whole = ~labels.is_partial[held_out.rows]
    p = held_out.probabilities[is_whole]
    main_tags = np.where(held_out.labels[is_whole] == 1, p, -1).argmax(axis=1)
    whole = held_out._replace(rows=held_out.rows[is_whole], labels=main_tags, probabilities=p)
    found = fair_sample(whole, evidence)
    found = found.with_unused(held_out.rows[~is_whole], labels)
    return replace(found, open_rows=int(evidence.is_predicted.sum()))


def _tag_sample(fair: Sample, held_out: HeldOut, evidence: Evidence) -> TagSample:
    fair, labels, decision = fair.counted, evidence.labels, evidence.decision
    places = np.searchsorted(held_out.rows, fair.rows)
    truth = held_out.labels[places]
    # Only the model's errors are offered for correction, so a corrected tag stays an error.
    for i, row in enumerate(fair.rows):
        if labels.doubts[row] and labels.parser.agree(labels.doubts[row], labels.names[row]):
            doubted = labels.parser.matrix([labels.doubts[row]], decision.classes)[0]
            truth[i] = np.where(doubted == UNLABELED, truth[i], 1 - doubted)
    return TagSample(truth, decision.chosen(held_out.probabilities[places]), fair.weights)


def _expected(p: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """As `TagSample.rates`, if the probabilities are right."""
    return np.array([p * chosen, (1 - p) * chosen, p * ~chosen]).sum(axis=1) / max(1, len(p))

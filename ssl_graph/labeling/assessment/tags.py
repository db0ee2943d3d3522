"""assessment.json where a row has several tags."""

from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.labeling.assessment.estimate import LEAST_LABELS
from ssl_graph.labeling.assessment.sample import FEW_OPEN, Sample, fair_sample
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.reasons import RANDOM
from ssl_graph.labeling.task import Evidence
from ssl_graph.models.intervals import Estimate
from ssl_graph.models.predictions import Predictions
from ssl_graph.models.tag_scores import MACRO, MICRO, TagSample, f1_of, stated
from ssl_graph.reading.tables.names import listing

_GAIN = 0.5  # Of the lead that the final model expects over the folds' models.
# Standard deviations for what the sample cannot show: how the folds' models differ from the final
# one, and for macro F1, how far the model's own expectations are off.
_MICRO_SPREAD, _MACRO_SPREAD = 0.02, 0.03
_RARE, _RARE_GAIN = 8, 0.08  # A tag with fewer examples loses this much F1 when one is hidden.
_ACCURACY = "accuracy", "low", "high"


def assess_tags(evidence: Evidence) -> dict[str, Any]:
    labels, groups, split, trained, predicted, held_out, of_groups = evidence
    dataset, decision = split.dataset, predicted.decision
    is_open = dataset.corpus.is_readable & labels.needs_prediction
    p = predicted.probabilities[is_open]
    found: dict[str, Any] = dict.fromkeys([*MICRO, *MACRO, *_ACCURACY, "new_groups", "reliable"])
    found |= {"tags": True, "rows": len(p) if len(p) >= FEW_OPEN else None, "labels": 0}
    found |= {"classes": {}, "confused": [], "warnings": [], "calibrated": False}
    found["predicted"] = dict(
        zip(predicted.classes, decision.chosen(p).sum(0).tolist(), strict=True)
    )
    if dataset.test and dataset.test_tags is not None and len(dataset.test_tags) >= LEAST_LABELS:
        chosen = decision.chosen(trained.model.predict_proba(dataset.test.x))
        sample = TagSample(dataset.test_tags, chosen, np.ones(len(chosen)))
        found |= {"labels": len(chosen), "basis": f"{len(chosen):,} test rows", "rows": None}
        found |= stated(sample.micro_f1(), MICRO) | stated(sample.macro_f1(), MACRO)
        found |= _of_each_tag(sample, predicted.classes)
    elif held_out:
        fair = _fair_rows(held_out, labels, groups.copies, predicted, int(is_open.sum()))
        found |= {"labels": fair.size, "basis": fair.basis, "left_out": fair.left_out}
        found |= {"skipped": int(np.sum(fair.labeled_at < 0)), "outdated": fair.outdated}
        if found["labels"] >= LEAST_LABELS:
            found |= _from_answers(fair, held_out, evidence, p)
            if of_groups and groups.are_relevant:
                sample = _sample(fair, of_groups, labels, predicted, groups.whole)
                if len(set(groups.whole[fair.counted.rows])) >= 3:
                    found["new_groups"] = stated(sample.micro_f1(0, 2 * _MICRO_SPREAD), MICRO)
    return found | {"labels_needed": max(0, LEAST_LABELS - found["labels"])}


def _from_answers(
    fair: Sample, held_out: HeldOut, evidence: Evidence, p: np.ndarray
) -> dict[str, Any]:
    """`p` is of the open rows. The lower ends take every skipped question for an error."""
    predicted = evidence.predicted
    sample, chosen = _sample(fair, held_out, evidence.labels, predicted), predicted.decision.chosen
    final = predicted.probabilities[held_out.compared]
    ours, theirs = (
        _expected(final, chosen(each)).sum(axis=1) for each in (final, held_out.unlabeled)
    )
    gain = _GAIN * float(f1_of(ours) - f1_of(theirs))
    answered = sample.weights.sum() / fair.weights.sum()
    chance = 0.16 / max(FEW_OPEN, chosen(p).sum()) * bool(len(p) >= FEW_OPEN)  # Of few open rows.
    micro = sample.micro_f1(gain, np.sqrt(_MICRO_SPREAD**2 + chance))
    like = p if len(p) >= FEW_OPEN else held_out.probabilities
    lift = _RARE_GAIN * np.mean((held_out.labels == 1).sum(axis=0) < _RARE)
    spread = np.sqrt(_MACRO_SPREAD**2 + chance + (lift / 2) ** 2)
    macro = sample.macro_f1(_expected(like, chosen(like)), gain + lift, spread)

    def lowered(found: Estimate | None) -> Estimate | None:
        return found and found._replace(low=found.low * answered)

    found = stated(lowered(micro), MICRO) | stated(lowered(macro), MACRO)
    found |= _of_each_tag(sample, predicted.classes) | stated(
        lowered(sample.all_right()), _ACCURACY
    )
    late = [name for name, n in zip(predicted.classes, sample.sizes, strict=True) if n < 5]
    warning = f"the F1 leaves out {listing(late)}, since fewer than 5 random answers cover them"
    return found | {"warnings": [warning] * bool(late)}


def _of_each_tag(sample: TagSample, tags: list[str]) -> dict[str, Any]:
    figures = dict(zip(tags, (each.stated() for each in sample.each_tag()), strict=False))
    return {"classes": figures} | stated(sample.all_right(), _ACCURACY)


def _fair_rows(
    held_out: HeldOut, labels: Labels, copies: np.ndarray, predicted: Predictions, open_rows: int
) -> Sample:
    """As for classes, with a row's likeliest true tag for its class.

    Whoever answers for some tags only has chosen them, so such a row does not count.
    """
    is_whole = ~labels.is_partial[held_out.rows]
    rows, truth, p = (each[is_whole] for each in held_out[:3])
    main = np.where(truth == 1, p, -1).argmax(axis=1)
    single = held_out._replace(rows=rows, labels=main, probabilities=p)
    found = fair_sample(single, predicted.classes, labels, copies, predicted.probabilities, None)
    others = held_out.rows[~is_whole]
    passed = labels.reasons[others] == RANDOM
    found = found.with_unused(others, passed * labels.weights[others], labels, open_rows)
    return found.without_outdated()


def _sample(
    fair: Sample,
    held_out: HeldOut,
    labels: Labels,
    predicted: Predictions,
    groups: np.ndarray | None = None,
) -> TagSample:
    fair = fair.counted
    places = np.searchsorted(held_out.rows, fair.rows)
    truth, chosen = (
        held_out.labels[places],
        predicted.decision.chosen(held_out.probabilities[places]),
    )
    # Only the model's errors are offered for correction, so a corrected tag stays an error.
    for i, row in enumerate(fair.rows):
        if labels.doubts[row] and labels.naming.agree(labels.doubts[row], labels.names[row]):
            doubted = labels.naming.matrix([labels.doubts[row]], predicted.classes)[0]
            truth[i] = np.where(doubted == UNLABELED, truth[i], 1 - doubted)
    return TagSample(truth, chosen, fair.weights, None if groups is None else groups[fair.rows])


def _expected(p: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """As `TagSample.rates`, if the probabilities are right."""
    return np.array([p * chosen, (1 - p) * chosen, p * ~chosen]).sum(axis=1) / max(1, len(p))

"""From a fit to what its task needs to assess it: predictions that have not seen their labels."""

import numpy as np
import pandas as pd

from ssl_graph.estimators.auto.baseline import Baseline, fit_baseline
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.features.maps import Raw
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.labeling.fit import Fit, Learned
from ssl_graph.labeling.questions.drawn import draws_among_surest
from ssl_graph.labeling.questions.plan import random_share
from ssl_graph.models.fixed import FixedModel
from ssl_graph.models.predictions import Predictions
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.evidence import Evidence, TestRows


def evidence_of(fit: Fit, model: Learned, predicted: Predictions, withheld: np.ndarray) -> Evidence:
    """`withheld` are the rows whose answers a network was not trained on."""
    groups, findings = fit.groups, model.trained.findings
    if findings:
        rows = model.split.dataset.train_rows[model.split.pool]

        def out_of_fold(together: np.ndarray) -> HeldOut | None:
            found = findings.held_out(together[rows])
            return found.among(rows) if found else None

        held_out = out_of_fold(groups.copies)
        of_groups = None if groups.stated is None else out_of_fold(groups.stated)
        if held_out and not held_out.baseline_name and not fit.task.has_targets:
            name, guesses, _ = _baseline(model, groups.copies)
            held_out = held_out._replace(baseline=guesses, baseline_name=name)
    else:
        held_out, of_groups = _of_withheld(fit, predicted, withheld), None
    return Evidence(
        ids=fit.corpus.source.ids,
        labels=fit.labels,
        groups=groups,
        breakdowns=fit.breakdowns,
        decision=predicted.decision,
        probabilities=predicted.probabilities,
        is_readable=fit.corpus.is_readable,
        is_predicted=fit.corpus.is_readable & fit.labels.needs_prediction,
        is_calibrated=bool(findings and findings.is_calibrated),
        held_out=held_out,
        of_groups=of_groups,
        test=_test_rows(model, groups.copies),
        questions_among_surest=lambda share: random_share(fit) * draws_among_surest(share),
    )


def _of_withheld(fit: Fit, predicted: Predictions, withheld: np.ndarray) -> HeldOut | None:
    if not len(withheld):
        return None
    p, others = predicted.probabilities, np.flatnonzero(fit.is_open)
    y = pd.Index(predicted.classes).get_indexer(fit.labels.names[withheld])
    return HeldOut(withheld, y, p[withheld], None, "", p[others], others)


def _test_rows(learned: Learned, copies: np.ndarray) -> TestRows | None:
    model, split = learned.trained.model, learned.split
    test, untaught = split.held_out().get("test"), split.dataset.untaught
    if test is None or len(test.y) < LEAST_LABELS:
        return None
    p = model.predict_proba(test.x)

    def baseline() -> tuple[np.ndarray, str]:
        name, _, transforms = _baseline(learned, copies)
        return apply_transforms(transforms, test.x, 256).argmax(axis=1), name

    of_untaught = p[:0] if untaught is None else model.predict_proba(untaught)
    return TestRows(split.truth("test"), p, of_untaught, baseline)


def _baseline(learned: Learned, copies: np.ndarray) -> Baseline:
    """It gets the model's own features, unless those have had the unlabeled rows' help."""
    model, dataset = learned.trained.model, learned.split.dataset
    rows = np.sort(learned.split.labeled)
    x, labels = dataset.train.store.take(rows), learned.split.visible_labels()[rows]
    to_features = model.to_features if isinstance(model, FixedModel) else Raw().fit(x, 0)
    context = learned.trained.context or Context(dataset.parts, dataset.input_shape)
    context = context._replace(groups=copies[dataset.train_rows[rows]])
    found = fit_baseline(apply_transforms(to_features, x), labels, context)
    return found._replace(transforms=[*to_features, *found.transforms])

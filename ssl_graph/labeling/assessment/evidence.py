"""From a fit to what its task needs to assess it: predictions that have not seen their labels."""

import numpy as np
import pandas as pd

from ssl_graph.data.split import Split
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.features.transforms import Flatten, apply_transforms
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.labeling.fit import Fit, Learned
from ssl_graph.models.fixed import FixedModel
from ssl_graph.models.model import Model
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

        held_out = of_groups = out_of_fold(groups.whole)
        if groups.stated is not None or of_groups is None:
            held_out = out_of_fold(groups.copies)
    else:
        held_out = _of_withheld(fit, predicted, withheld)
        of_groups = held_out if groups.stated is None else None
    return Evidence(
        ids=fit.corpus.source.ids,
        labels=fit.labels,
        groups=groups,
        decision=predicted.decision,
        probabilities=predicted.probabilities,
        is_predicted=fit.corpus.is_readable & fit.labels.needs_prediction,
        is_calibrated=bool(findings and findings.is_calibrated),
        held_out=held_out,
        of_groups=of_groups,
        test=_test_rows(model.trained.model, model.split),
    )


def _of_withheld(fit: Fit, predicted: Predictions, withheld: np.ndarray) -> HeldOut | None:
    if not len(withheld):
        return None
    p, others = predicted.probabilities, np.flatnonzero(fit.is_open)
    y = pd.Index(predicted.classes).get_indexer(fit.labels.names[withheld])
    return HeldOut(withheld, y, p[withheld], None, "", p[others], others)


def _test_rows(model: Model, split: Split[CustomDataset]) -> TestRows | None:
    test, untaught = split.held_out().get("test"), split.dataset.untaught
    if test is None or len(test.y) < LEAST_LABELS:
        return None
    features, p = model.predict(test.x)

    def baseline() -> np.ndarray:
        x, labels = split.dataset.train.take(split.labeled)
        if isinstance(model, FixedModel):
            return fit_logistic(model.embed(x), labels)(features).argmax(axis=1)
        flat = Flatten(1.0)  # A network's own features have had the unlabeled rows' help.
        return apply_transforms([flat, fit_logistic(flat(x), labels)], test.x, 256).argmax(axis=1)

    of_untaught = p[:0] if untaught is None else model.predict_proba(untaught)
    return TestRows(split.truth("test"), p, of_untaught, baseline)

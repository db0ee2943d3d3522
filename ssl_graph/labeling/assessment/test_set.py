"""A model on the user's own test set."""

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.estimators.cross_validation import LOGISTIC
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.features.transforms import Flatten, apply_transforms
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.labeling.assessment.estimate import LEAST_LABELS
from ssl_graph.labeling.assessment.sample import Sample
from ssl_graph.models.fixed import FixedModel
from ssl_graph.models.model import Model


def on_test_set(model: Model, split: Split[CustomDataset]) -> tuple[Sample, HeldOut] | None:
    """None unless there is one, of enough rows."""
    test, untaught = split.held_out().get("test"), split.dataset.untaught
    if test is None or len(test.y) < LEAST_LABELS:
        return None
    features, p = model.predict(test.x)
    x, labels = split.dataset.train.take(split.labeled)
    if isinstance(model, FixedModel):
        scores = fit_logistic(model.embed(x), labels)(features)
    else:  # A network's own features have had the unlabeled rows' help.
        flat = Flatten(1.0)
        scores = apply_transforms([flat, fit_logistic(flat(x), labels)], test.x, 256)
    held_out = HeldOut(np.arange(len(p)), test.y, p, scores.argmax(axis=1), LOGISTIC, p[:0])
    if untaught is not None:
        p = np.vstack([p, model.predict_proba(untaught)])
    truth = np.pad(test.y, (0, len(p) - len(test.y)), constant_values=UNLABELED)
    return Sample.plain(truth, p, costs=split.dataset.costs, is_test_set=True), held_out

"""What the labels can tell of a model, and which of them are a fair sample of the data."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.estimators.folds import Evidence, folds_of, gather, pool_of
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.estimators.poisson.shares import are_alike
from ssl_graph.features.transforms import Flatten, apply_transforms
from ssl_graph.learners.fixed_model import FixedModel
from ssl_graph.learners.learner import Model

LEAST_OWN_LABELS = 20
LOGISTIC = "logistic regression"


class Sample(NamedTuple):
    """Predictions that stand for those of the unlabeled rows."""

    labels: np.ndarray  # UNLABELED for a row of no class.
    probabilities: np.ndarray
    weights: np.ndarray
    basis: str  # What they are, in the user's terms.
    is_cross_validated: bool = True

    @property
    def right(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1) == self.labels


def evidence_for(model: Model, split: Split, seed: int) -> Evidence | None:
    """Its rows are those of `split.pool`. A network has none: it would train five more times."""
    if not isinstance(model, FixedModel) or model.estimator is None:
        return None
    if hasattr(model.estimator, "calibrated_"):
        return model.estimator._evidence
    x = apply_transforms(model.to_features, split.dataset.train.store.take(split.pool))
    return cross_validate(model.estimator, x, split.visible_labels()[split.pool], seed)


def cross_validate(estimator: Any, x: np.ndarray, labels: np.ndarray, seed: int) -> Evidence | None:
    pool = pool_of(labels, seed)
    x, labels, count = x[pool], labels[pool], labels.max() + 1
    if not (folds := folds_of(labels, seed)):
        return None
    ours, baseline = [], []
    for fold in folds:
        twin = clone(estimator)
        if isinstance(shares := getattr(twin, "class_shares", None), list):
            twin.class_shares = np.asarray(shares)[fold.classes]
        ours.append(fold.widened(twin.fit(x, fold.labels).predict_proba(x), count))
        baseline.append(fold.widened(softmax(fit_logistic(x, fold.labels)(x), axis=1), count))
    (hidden, others), known = gather(folds, ours), labels != UNLABELED
    guesses = gather(folds, baseline)[0].argmax(axis=1)
    return Evidence(pool[known], labels[known], hidden, guesses, LOGISTIC, others)


def evidence_of_test_set(model: Model, split: Split) -> Evidence | None:
    if (test := split.held_out().get("test")) is None:
        return None
    (features, probabilities), (x, labels) = (
        model.predict(test.x),
        split.dataset.train.take(split.labeled),
    )
    if isinstance(model, FixedModel):
        guesses = fit_logistic(model.embed(x), labels)(features).argmax(axis=1)
    else:  # A network's own features have had the unlabeled rows' help.
        flat = Flatten(1.0)
        guesses = apply_transforms([flat, fit_logistic(flat(x), labels)], test.x, 256).argmax(
            axis=1
        )
    return Evidence(
        np.arange(len(test.y)), test.y, probabilities, guesses, LOGISTIC, probabilities[:0]
    )


def fair_sample(evidence: Evidence, reasons: np.ndarray, strangers: np.ndarray) -> Sample:
    """The rows that were asked about at random, and the user's own if they look so too.

    `reasons` is "" for an own label. `strangers` are the probabilities of random rows of no class.
    """
    drawn, own = reasons == "random", reasons == ""
    weights = drawn.astype(float)
    weights[own] = _own_weights(evidence, own)
    kinds = {
        "answers to random questions": int(drawn.sum()) + len(strangers),
        "of your own labels, taken for a fair sample": int((weights[own] > 0).sum()),
    }
    basis = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    kept = weights > 0
    return Sample(
        np.r_[evidence.labels[kept], np.full(len(strangers), UNLABELED)],
        np.vstack([evidence.probabilities[kept], strangers]),
        np.r_[weights[kept], np.ones(len(strangers))],
        basis,
    )


def _own_weights(evidence: Evidence, own: np.ndarray) -> np.ndarray:
    """0 unless these rows are as hard as the unlabeled ones. People tend to pick clear cases."""
    from scipy.stats import ks_2samp

    labels, p, others = evidence.labels[own], evidence.probabilities[own], evidence.unlabeled
    fair = np.ones(len(labels))
    if len(labels) < LEAST_OWN_LABELS:
        return 0 * fair
    if len(others) < LEAST_OWN_LABELS:  # They are nearly all that there is.
        return fair
    if ks_2samp(p.max(axis=1), others.max(axis=1), method="asymp").pvalue < 0.01:
        return 0 * fair
    counts = np.bincount(labels, minlength=p.shape[1])
    if (
        np.ptp(counts) == 0
    ):  # So many were picked for each class. Fewer than 4 lose too much to a fold.
        return (others.mean(axis=0) * len(counts))[labels] * (counts[0] >= 4)
    return fair * are_alike(p.argmax(axis=1), others.argmax(axis=1))

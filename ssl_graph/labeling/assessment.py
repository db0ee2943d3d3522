"""How good a run on a user's labels is, beside logistic regression on those labels alone."""

import logging
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from ssl_graph.data.dataset import UNLABELED, Rows
from ssl_graph.data.split import Split
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.learners.learner import Model
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import FORMAT

FOLDS = 5
MAX_UNLABELED = 20_000  # Keeps five more fits quick.
ONE_CLASS = 0.95

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    ours: float  # The share of right answers,
    baseline: float
    labels: int  # on this many.


def cross_validate(estimator: BaseEstimator, rows: Rows, seed: int) -> Comparison | None:
    """None with too few labels.

    A fold's rows stay in the data with their labels hidden, like the rows that need a prediction.
    """
    generator = np.random.default_rng(seed)
    unlabeled = generator.permutation(np.flatnonzero(rows.y == UNLABELED))[:MAX_UNLABELED]
    labeled = generator.permutation(np.flatnonzero(rows.y != UNLABELED))
    x, y = rows.take(np.r_[labeled[np.argsort(rows.y[labeled], kind="stable")], unlabeled])
    counts = np.bincount(y[: len(labeled)])
    if (counts > 1).sum() < 2:
        return None
    # Dealt out in turn, class by class. A class's only label is never hidden.
    scored = np.flatnonzero(counts[y[: len(labeled)]] > 1)
    ours = baseline = 0
    for fold in range(min(FOLDS, len(scored))):
        hidden, visible = scored[fold::FOLDS], y.copy()
        visible[hidden] = UNLABELED
        ours += (clone(estimator).fit(x, visible).predict(x[hidden]) == y[hidden]).sum()
        baseline += (fit_logistic(x, visible)(x[hidden]).argmax(axis=1) == y[hidden]).sum()
    return Comparison(float(ours / len(scored)), float(baseline / len(scored)), len(scored))


def assess(
    model: Model,
    split: Split,
    train_features: np.ndarray,
    predicted: np.ndarray,
    seed: int,
    folder: RunFolder,
) -> dict[str, Any]:
    """What the labels can tell, in percent. `predicted` are the unlabeled rows' classes."""
    # The baseline gets the same features as an estimator, and a network's inputs.
    estimator, test = model.estimator, split.dataset.test
    labels = split.visible_labels()[split.pool]
    folds = on_test = None
    if estimator is None:
        log.info("Accuracy is not cross-validated for a network, which would train five more times")
    elif folds := cross_validate(estimator, Rows(train_features[split.pool], labels), seed):
        _report(folds, "labels, by cross-validation")
        errors = {"error": 100 * (1 - folds.ours), "baseline_error": 100 * (1 - folds.baseline)}
        write_json(folder.cross_validation, {"format": FORMAT, **errors, "labels": folds.labels})
    else:
        log.info("Accuracy cannot be cross-validated until two classes have two labels each")
    if test is not None:
        test_x, probabilities = model.predict(test.x)
        x = train_features[split.pool]
        if estimator is None:
            inputs = split.dataset.train.store.take(split.pool), test.x
            x, test_x = (rows.reshape(len(rows), -1) for rows in inputs)
        both = probabilities, fit_logistic(x, labels)(test_x)
        ours, baseline = (float(np.mean(scores.argmax(axis=1) == test.y)) for scores in both)
        _report(on_test := Comparison(ours, baseline, len(test.y)), "test rows")

    warnings, best = [], on_test or folds
    if best and best.ours <= best.baseline + 1e-9 and (labels == UNLABELED).any():
        warnings.append(
            "the unlabeled rows did not help, as far as these labels can tell. "
            "method=poisson method.linear_weight=1 uses the labels alone"
        )
    counts = np.bincount(predicted, minlength=1)
    if len(predicted) >= 10 and counts.max() >= ONE_CLASS * len(predicted):
        warnings.append(
            f"nearly every unlabeled row ({counts.max() / len(predicted):.0%}) got the class "
            f"{model.classes[counts.argmax()]!r}. If that is wrong, label more of the others"
        )
    for warning in warnings:
        log.warning(f"Warning: {warning}")
    return {**_in_percent(folds, ""), **_in_percent(on_test, "test_"), "warnings": warnings}


def _in_percent(comparison: Comparison | None, prefix: str) -> dict[str, Any]:
    return {
        f"{prefix}accuracy": comparison and 100 * comparison.ours,
        f"{prefix}baseline_accuracy": comparison and 100 * comparison.baseline,
        f"{prefix}labels": comparison.labels if comparison else 0,
    }


def _report(comparison: Comparison, what: str) -> None:
    ours, baseline, count = comparison
    log.info(f"Accuracy {ours:.1%} on {count:,} {what}; labels-only baseline {baseline:.1%}")

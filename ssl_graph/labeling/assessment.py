"""How good a run on a user's labels is, beside logistic regression on those labels alone."""

import logging

import numpy as np
from sklearn.base import BaseEstimator, clone

from ssl_graph.data.dataset import UNLABELED, Rows
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import FORMAT

FOLDS = 5
MAX_UNLABELED = 20_000  # Keeps five more fits quick.
ONE_CLASS = 0.95

log = logging.getLogger(__name__)


def cross_validate(
    estimator: BaseEstimator, rows: Rows, seed: int
) -> tuple[float, float, int] | None:
    """The estimator's and the baseline's accuracy, and on how many labels; None with too few.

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
    return ours / len(scored), baseline / len(scored), len(scored)


def assess(
    estimator: BaseEstimator | None,
    pool: Rows,
    test: Rows | None,
    test_accuracy: float | None,
    seed: int,
    folder: RunFolder,
) -> None:
    """Log what the labels can tell. The rows are features; a network has no `estimator`."""
    comparison = None if estimator is None else cross_validate(estimator, pool, seed)
    if comparison:
        _report(*comparison, "labels, by cross-validation")
        ours, baseline, count = comparison
        errors = {"error": 100 * (1 - ours), "baseline_error": 100 * (1 - baseline)}
        write_json(folder.cross_validation, {"format": FORMAT, **errors, "labels": count})
    elif estimator is None:
        log.info("Accuracy is not cross-validated for a network, which would train five more times")
    else:
        log.info("Accuracy cannot be cross-validated until two classes have two labels each")
    if test is not None and test_accuracy is not None:
        baseline = np.mean(fit_logistic(*pool)(test.x).argmax(axis=1) == test.y)
        comparison = test_accuracy, float(baseline), len(test.y)
        _report(*comparison, "test rows")
    if comparison and comparison[0] <= comparison[1] + 1e-9 and (pool.y == UNLABELED).any():
        log.warning(
            "Warning: the unlabeled rows did not help, as far as these labels can tell. "
            "method=poisson method.linear_weight=1 uses the labels alone"
        )


def warn_of_one_class(predicted: np.ndarray, classes: list[str]) -> None:
    counts = np.bincount(predicted, minlength=1)
    if len(predicted) >= 10 and counts.max() >= ONE_CLASS * len(predicted):
        log.warning(
            f"Warning: nearly every unlabeled row ({counts.max() / len(predicted):.0%}) got the "
            f"class {classes[counts.argmax()]!r}. If that is wrong, label more of the others"
        )


def _report(ours: float, baseline: float, count: int, what: str) -> None:
    log.info(f"Accuracy {ours:.1%} on {count:,} {what}; labels-only baseline {baseline:.1%}")

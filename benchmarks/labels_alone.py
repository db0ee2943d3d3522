"""What a skilled user of scikit-learn gets from the labels alone, on the features that we use.

Cross-validation on the labels chooses logistic regression's view of the features, or all of them,
and then its penalty and class weights. It sets that against three kinds of trees on a table's
columns, and against the commonest class.

    python benchmarks/labels_alone.py        # its test error beside the recipes for networks
"""

import argparse
import logging
import warnings
from dataclasses import replace
from itertools import product

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from ssl_graph.config.compose import compose_settings
from ssl_graph.estimators.auto.members import panels_of
from ssl_graph.estimators.base import Context
from ssl_graph.inputs.custom import embedded
from ssl_graph.inputs.loading import load_split, pretrained_in

PENALTIES = [30, 300, 10, 3, 1, 0.3]  # As C, for rows of length 1. The first wins a tie.
TREES = {
    "forest": ensemble.RandomForestClassifier(200, random_state=0),
    "extra trees": ensemble.ExtraTreesClassifier(200, max_features=0.4, random_state=0),
    "boosting": ensemble.HistGradientBoostingClassifier(min_samples_leaf=3, random_state=0),
}
RECIPES = {
    "mnist": ["experiment=fast_mnist"],
    "cifar10": ["experiment=pretrained_cifar10"],
}


def labels_alone(x, is_known, labels, parts=(), seed=0):
    """Its class for every row, and its out-of-fold accuracy on the `labels` of the known rows."""
    flat, context = x.reshape(len(x), -1).astype(np.float32), Context(parts, x.shape[1:])
    views = [panel.view for panel in panels_of(flat, context)]
    scaled = [view.x / view.variance**0.5 for view in views]
    if len(views) > 1:
        scaled.insert(0, np.hstack(scaled) / len(views) ** 0.5)
    # The weights lie in the labeled rows' span, which is smaller.
    scaled = [rows @ np.linalg.qr(rows[is_known].T)[0] for rows in scaled]
    sizes = np.unique(labels, return_counts=True)[1]

    def score(option):
        estimator, rows = option
        if sizes.max() < 2:  # Nothing can be held out, so the first option wins.
            return 0
        folds = StratifiedKFold(min(5, sizes.max()), shuffle=True, random_state=seed)
        return np.mean(cross_val_predict(estimator, rows[is_known], labels, cv=folds) == labels)

    def logistic(penalty=PENALTIES[0], weighting=None):
        return LogisticRegression(C=penalty, class_weight=weighting, max_iter=300)

    _, rows = max(((logistic(), rows) for rows in scaled), key=score)
    weightings = [None, "balanced"] if np.ptp(sizes) else [None]
    options = [(logistic(*pair), rows) for pair in product(PENALTIES, weightings)]
    options += [(trees, view.x) for view in views if view.is_table for trees in TREES.values()]
    options.append((DummyClassifier(), rows))
    scores = list(map(score, options))
    estimator, rows = options[np.argmax(scores)]
    return estimator.fit(rows[is_known], labels).predict(rows), max(scores)


def test_error(overrides, seed):
    """With the labels that the recipe draws. No other training row needs to be embedded."""
    settings = compose_settings([*overrides, f"seed={seed}"])
    split = load_split(settings.model_copy(update={"features": None}))
    dataset = replace(split.dataset, train=split.dataset.train.subset(split.labeled))
    if pretrained := pretrained_in(settings)[0]:
        dataset = embedded(dataset, pretrained)
    (x, labels), test = dataset.train, dataset.test
    is_known = np.arange(len(x) + len(test.y)) < len(x)
    predicted, _ = labels_alone(np.r_[x, test.x], is_known, labels, dataset.parts, seed)
    return 100 * np.mean(predicted[~is_known] != test.y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", help=f"of {', '.join(RECIPES)}")
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 105), metavar=("FROM", "BELOW"))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for name in given.recipes or RECIPES:
        errors = [test_error(RECIPES[name], seed) for seed in range(*given.seeds)]
        print(name, np.round(errors, 2), f"mean {np.mean(errors):.2f}", flush=True)

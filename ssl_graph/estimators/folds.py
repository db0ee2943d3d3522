"""Cross-validation: predictions for the labeled rows by models that did not see their labels.

A fold's rows stay in the data with their labels hidden, like the rows that need a prediction.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from ssl_graph.data.dataset import UNLABELED

FOLDS = 5
MAX_UNLABELED = 20_000  # More add little, and every fold would pay for them.
COMPARED = 400  # Unlabeled rows that each fold predicts too.

Key = TypeVar("Key")  # What a model goes by, such as its name.


class HeldOut(NamedTuple):
    """One model's out-of-fold predictions."""

    rows: np.ndarray  # The labeled rows.
    labels: np.ndarray
    probabilities: np.ndarray  # What was predicted for each of them while its fold was hidden.
    baseline: np.ndarray | None  # The classes that a learner from the labels alone predicted.
    baseline_name: str
    unlabeled: np.ndarray  # What the same models predicted for the rows `compared`.
    compared: np.ndarray = np.zeros(0, int)  # A sample of the unlabeled rows.
    folds: int = FOLDS

    def among(self, rows: np.ndarray) -> "HeldOut":
        """Renumber the rows for a caller who knows row i as `rows[i]`."""
        return self._replace(rows=rows[self.rows], compared=rows[self.compared])


class Folds(NamedTuple):
    """Which fold predicts which row."""

    labeled: np.ndarray  # In ascending order.
    compared: np.ndarray  # Unlabeled rows, which show how the labeled ones differ from the rest.
    places: np.ndarray  # The fold of each row of `labeled`, and then of each of `compared`.
    # Predictions for the same rows by models that were cross-validated on folds of their own.
    given: Mapping[Any, np.ndarray] = {}


def out_of_fold(
    folds: Folds,
    labels: np.ndarray,
    predict: Callable[[np.ndarray, np.ndarray], Mapping[Key, np.ndarray]],
    unlabeled: float = UNLABELED,
) -> dict[Key, np.ndarray]:
    """Return each model's predictions for the labeled rows, followed by the compared ones.

    `predict(labels, rows)` fits some models and returns their predictions for the rows. In the
    labels that it gets, those of the fold are replaced by `unlabeled`. A model that it leaves
    out for any fold is left out of the result.
    """
    rows = np.r_[folds.labeled, folds.compared]
    by_fold = []
    for place in range(folds.places.max() + 1):
        predicted = rows[folds.places == place]
        visible = labels.copy()
        visible[predicted] = unlabeled
        by_fold.append(predict(visible, predicted))
    position = np.argsort(np.argsort(folds.places, kind="stable"))  # Among the folds' results.
    predictions = {
        key: np.concatenate([fold[key] for fold in by_fold])[position]
        for key in by_fold[0]
        if all(key in fold for fold in by_fold)
    }
    return {**predictions, **folds.given}


def deal(
    labeled: np.ndarray, groups: np.ndarray, compared: np.ndarray, count: int = FOLDS
) -> Folds:
    """Deal rows out to at most `count` folds, in the order in which they are given.

    `groups` has a number for every row. Each group of labeled rows goes whole to the fold that
    has the fewest rows so far.
    """
    _, firsts, group_of_row, sizes = np.unique(
        groups[labeled], return_index=True, return_inverse=True, return_counts=True
    )
    group_places, loads = np.zeros(len(sizes), int), np.zeros(count, int)
    for group in np.argsort(firsts):
        group_places[group] = loads.argmin()
        loads[group_places[group]] += sizes[group]
    order = np.argsort(labeled)
    compared_places = np.arange(len(compared)) % (group_places.max() + 1)
    places = np.r_[group_places[group_of_row[order]], compared_places]
    return Folds(labeled[order], compared, places)


def stratified_folds(labels: np.ndarray, groups: np.ndarray, seed: int) -> Folds | None:
    """Return folds that share each class evenly, or None if the labels allow none.

    Two classes must have two labels each, and every fold must leave two classes visible.
    """
    generator = np.random.default_rng(seed)
    labeled = generator.permutation(np.flatnonzero(labels != UNLABELED))
    if (np.bincount(labels[labeled]) > 1).sum() < 2:
        return None
    labeled = labeled[np.argsort(labels[labeled], kind="stable")]
    folds = deal(labeled, groups, compared=labeled[:0])
    places = range(folds.places.max() + 1)
    if any(len(np.unique(labels[folds.labeled[folds.places != place]])) < 2 for place in places):
        return None
    unlabeled = generator.permutation(np.flatnonzero(labels == UNLABELED))[: FOLDS * COMPARED]
    compared = [unlabeled[place::FOLDS] for place in places]
    compared_places = np.repeat(places, [len(rows) for rows in compared])
    return Folds(folds.labeled, np.concatenate(compared), np.r_[folds.places, compared_places])


def renumbered(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels as indices among the classes that have a label, and those classes."""
    is_labeled, indices = labels != UNLABELED, labels.copy()
    classes, indices[is_labeled] = np.unique(labels[is_labeled], return_inverse=True)
    return indices, classes


def widened(probabilities: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """Give the probabilities of some `classes` a column for each of all `count` classes."""
    wide = np.zeros((len(probabilities), count), np.float32)
    wide[:, classes] = probabilities
    return wide


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


def pool_of(labels: np.ndarray, seed: int) -> np.ndarray:
    """Return the rows to learn from, in order: the labeled ones, and not too many others.

    The others come from one shuffle in whole thousands, so that a new label among them seldom
    changes the pool, and a graph of it serves again.
    """
    order, in_pool = np.random.default_rng(seed).permutation(len(labels)), labels != UNLABELED
    needed = np.searchsorted(np.cumsum(~in_pool[order]), MAX_UNLABELED) + 1
    in_pool[order[: 1000 * math.ceil(needed / 1000)]] = True
    return np.flatnonzero(in_pool)

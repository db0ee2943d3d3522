"""Predictions for the labeled rows by models that did not see their labels."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from ssl_graph.data.dataset import UNLABELED

FOLDS = 5
MAX_UNLABELED = 20_000  # More add little, and every fold would pay for them.
COMPARED = 400  # Unlabeled rows that each fold predicts too.


class HeldOut(NamedTuple):
    rows: np.ndarray  # The labeled ones,
    labels: np.ndarray
    probabilities: np.ndarray  # and what was predicted with each one's fold hidden.
    baseline: np.ndarray | None  # The classes that a learner from the labels alone predicted,
    baseline_name: str
    unlabeled: np.ndarray  # The same models' probabilities for some unlabeled rows,
    compared: np.ndarray = np.zeros(0, int)  # which are these.

    def among(self, rows: np.ndarray) -> "HeldOut":
        """For a caller whose numbers for the rows are these."""
        return self._replace(rows=rows[self.rows], compared=rows[self.compared])


class Fold(NamedTuple):
    labels: np.ndarray  # With the fold's hidden. The others count from 0,
    classes: np.ndarray  # among these classes, which still have a label.
    hidden: np.ndarray
    compared: np.ndarray  # Unlabeled rows.

    @property
    def rows(self) -> np.ndarray:
        """Those that it predicts."""
        return np.r_[self.hidden, self.compared]

    def widened(self, probabilities: np.ndarray, count: int) -> np.ndarray:
        """The probabilities of its `rows`, with a column for each of `count` classes."""
        wide = np.zeros((len(probabilities), count), np.float32)
        wide[:, self.classes] = probabilities
        return wide


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


def pool_of(labels: np.ndarray, seed: int) -> np.ndarray:
    """The labeled rows and not too many others, in order.

    The others come from one shuffle in whole thousands, so that a new label among them seldom
    changes the pool, and a graph of it serves again.
    """
    order, in_pool = np.random.default_rng(seed).permutation(len(labels)), labels != UNLABELED
    needed = np.searchsorted(np.cumsum(~in_pool[order]), MAX_UNLABELED) + 1
    in_pool[order[: -(-needed // 1000) * 1000]] = True
    return np.flatnonzero(in_pool)


def folds_of(labels: np.ndarray, seed: int, groups: np.ndarray | None = None) -> list[Fold]:
    """None until two classes have two labels each.

    A fold's rows stay in the data with their labels hidden, like the rows that need a prediction.
    The labels of one of the `groups` are hidden together.
    """
    generator = np.random.default_rng(seed)
    labeled = generator.permutation(np.flatnonzero(labels != UNLABELED))
    if (np.bincount(labels[labeled]) > 1).sum() < 2:
        return []
    labeled = labeled[np.argsort(labels[labeled], kind="stable")]  # To deal each class out evenly.
    unlabeled = generator.permutation(np.flatnonzero(labels == UNLABELED))[: FOLDS * COMPARED]
    places = np.arange(len(labeled)) % FOLDS if groups is None else dealt(groups[labeled])
    folds = []
    for number in range(places.max() + 1):
        hidden, visible = labeled[places == number], labels.copy()
        visible[hidden] = UNLABELED
        known = visible != UNLABELED
        classes, visible[known] = np.unique(visible[known], return_inverse=True)
        if len(classes) < 2:  # Its groups hold all labels but those of one class.
            return []
        folds.append(Fold(visible, classes, hidden, unlabeled[number::FOLDS]))
    return folds


def dealt(groups: np.ndarray, folds: int = FOLDS) -> np.ndarray:
    """A fold for each row. Each group in turn goes to the fold that has the fewest rows so far."""
    _, firsts, members, sizes = np.unique(groups, True, True, True)
    places, loads = np.zeros(len(sizes), int), np.zeros(folds, int)
    for group in np.argsort(firsts):
        places[group] = loads.argmin()
        loads[places[group]] += sizes[group]
    return places[members]


def compared_in(folds: list[Fold]) -> np.ndarray:
    return np.concatenate([fold.compared for fold in folds])


def gather(folds: list[Fold], results: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From each fold's `widened`: the labeled rows' in their order, and the compared rows'."""
    parts = [np.split(p, [len(fold.hidden)]) for fold, p in zip(folds, results, strict=True)]
    hidden, compared = (np.vstack(part) for part in zip(*parts, strict=True))
    return hidden[np.argsort(np.concatenate([fold.hidden for fold in folds]))], compared

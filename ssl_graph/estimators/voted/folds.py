"""The folds of a blend with voters, one of whose members is cross-validated by itself."""

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.base import Findings
from ssl_graph.estimators.folds import COMPARED, FOLDS, Folds, deal, widened

ALONE = "the answers alone"  # The name of that member.


def voted_folds(
    y: np.ndarray, class_count: int, alone: Findings | None, groups: np.ndarray, seed: int
) -> Folds | None:
    """Voters know every class, so even a single answer can be held out."""
    generator = np.random.default_rng(seed)
    compared = generator.permutation(np.flatnonzero(y == UNLABELED))[: FOLDS * COMPARED]
    answered = generator.permutation(np.flatnonzero(y != UNLABELED))
    if not len(answered):
        return None
    answered = answered[np.argsort(y[answered], kind="stable")]  # To deal each class out evenly.
    if alone is None:
        return deal(answered, groups, compared)
    held_out = alone.held_out(groups)
    if held_out is None:
        return None
    predictions = np.vstack([held_out.probabilities, held_out.unlabeled])
    given = {ALONE: widened(predictions, np.unique(y[answered]), class_count)}
    return deal(answered, groups, held_out.compared)._replace(given=given)

"""A familiarity that holds no row: each of its references is the centre of several."""

import numpy as np

from ssl_graph.estimators.poisson.cells import nearest
from ssl_graph.models.drift import Usual
from ssl_graph.models.familiarity import SAMPLE, Familiarity

LEAST_ROWS = 10  # Distinct ones in a centre.
_NEIGHBORS = 4 * LEAST_ROWS  # A centre's rows are among so many nearest ones of a labeled row.


def stand_ins(features: np.ndarray, run: Familiarity | None) -> np.ndarray:
    """Whether each row is the nearest to one of the run's references, as a labeled row is."""
    if run is None:
        return np.ones(len(features), bool)
    found = nearest(np.nan_to_num(features), run.references, 1)[1]
    return np.isin(np.arange(len(features)), found)


def held_back(is_labeled: np.ndarray, count: int) -> np.ndarray:
    """Whether each row is among so many random ones. Labeled rows, being picked, come last."""
    order = np.random.default_rng(0).permutation(len(is_labeled))
    order = order[np.argsort(is_labeled[order], kind="stable")]
    return np.isin(np.arange(len(is_labeled)), order[:count])


def fit_centres(features: np.ndarray, is_labeled: np.ndarray) -> tuple[Familiarity, Usual] | None:
    """None if the rows are too few.

    What is usual comes from rows that are in no centre, as new rows are in none.
    """
    features = np.nan_to_num(features)
    is_held = held_back(is_labeled, min(SAMPLE, len(features) // 3))
    centres = _centres(features[~is_held], is_labeled[~is_held])
    if not len(centres):
        return None
    distances = Familiarity(centres, 1.0).distances(features[is_held])
    usual = float(np.median(distances)) or 1.0
    return Familiarity(centres, usual, are_centres=True), Usual.fit(distances / usual)


def _centres(features: np.ndarray, is_labeled: np.ndarray) -> np.ndarray:
    """No two share a row, or their difference would give rows away."""
    rows, places = np.unique(features, axis=0, return_inverse=True)
    seeds = np.random.default_rng(0).permutation(np.unique(places[is_labeled]))
    is_free, centres = np.ones(len(rows), bool), []
    for seed, near in zip(seeds, nearest(rows, rows[seeds], _NEIGHBORS)[1], strict=True):
        group = near[is_free[near]][:LEAST_ROWS]
        if is_free[seed] and len(group) == LEAST_ROWS:
            is_free[group] = False
            centres.append(rows[group].mean(axis=0))
    return np.array(centres, np.float32)

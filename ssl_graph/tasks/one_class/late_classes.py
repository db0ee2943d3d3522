"""Classes that came into use late. Each may be rare, or else a part of an older class."""

from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from ssl_graph.estimators.folds import HeldOut
from ssl_graph.reading.naming import NO_CLASS
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.evidence import GivenLabels
from ssl_graph.tasks.intervals import effective_size

_FALSE_ALARM = 0.1  # Among all late classes.
_SUSPICION = 0.5  # It raises no alarm, and only widens an interval.


class Split(NamedTuple):
    name: str
    time: float


def first_uses(labels: GivenLabels, classes: list[str]) -> np.ndarray:
    """When each class got its first label, or 0 if few labels came before that."""
    rows = np.flatnonzero(labels.is_taught)
    times, names = labels.changed_at[rows], labels.names[rows]
    firsts = np.array([times[names == name].min(initial=np.inf) for name in classes])
    is_late = np.searchsorted(np.sort(labels.labeled_at[rows]), firsts) >= LEAST_LABELS
    return np.where(is_late & np.isfinite(firsts), firsts, 0)


def last_split(labels: GivenLabels, classes: list[str], new_at: np.ndarray) -> Split | None:
    """The latest class that is too common for the labels before it to have missed it by chance."""
    late = np.flatnonzero(new_at * (np.array(classes) != NO_CLASS))
    for number in late[np.argsort(-new_at[late])]:
        split = Split(classes[number], float(new_at[number]))
        if _chance_of_missing(split, labels) < _FALSE_ALARM / len(late):
            return split
    return None


def with_parents(
    labels: GivenLabels, classes: list[str], new_at: np.ndarray, held_out: HeldOut | None
) -> np.ndarray:
    """`new_at`, in which a class that may have lost a part is as new as that part.

    A split takes many answers to prove. Until then, the older class's labels may say too much.
    """
    times = new_at.copy()
    for number in np.flatnonzero(new_at * (np.array(classes) != NO_CLASS)):
        split, is_older = Split(classes[number], new_at[number]), new_at < new_at[number]
        if held_out and is_older.any() and _chance_of_missing(split, labels) < _SUSPICION:
            likeness = held_out.probabilities[held_out.labels == number].sum(axis=0)
            parent = np.argmax(np.where(is_older, likeness, -1))
            times[parent] = max(times[parent], split.time)
    return times


def _chance_of_missing(split: Split, labels: GivenLabels) -> float:
    """Fisher's test, between the earlier labels and the random answers since.

    Correcting the earlier labels therefore ends the alarm.
    """
    is_earlier = labels.is_taught & (labels.labeled_at < split.time)
    is_later = labels.is_taught & labels.is_drawn & ~is_earlier
    is_earlier &= ~labels.may_be_confirmed  # A prediction can only be of a class that is in use.
    has_class, weights = labels.names == split.name, labels.weights[is_later]
    if not is_later.any():
        return 1.0
    size, rate = effective_size(weights), np.average(has_class[is_later], weights=weights)
    # The first label is left out, since it was bound to come after the earlier ones.
    later, found = round(size) - 1, round(size * rate) - 1
    if found < 1:
        return 1.0
    earlier, found_earlier = is_earlier.sum(), has_class[is_earlier].sum()
    return float(hypergeom.cdf(found_earlier, earlier + later, found + found_earlier, earlier))

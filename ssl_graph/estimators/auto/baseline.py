"""The baseline: the best that a skilled person would get from the labels alone.

The candidates are the blend's members that use no unlabeled row, on each view of the features,
and always answering the commonest class. Their out-of-fold accuracy chooses among them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ssl_graph.estimators.auto.members import ClassShares, Panel, Seat, panels_of
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.blending import Member
from ssl_graph.estimators.folds import out_of_fold, renumbered, stratified_folds, widened
from ssl_graph.features.transforms import Linear, Transform

COMMONEST = Seat(-1, "the commonest class")


class Baseline(NamedTuple):
    name: str
    guesses: np.ndarray | None  # Out of fold, if the labels allow folds.
    transforms: list[Transform]  # From a row to its scores for the classes.


def best_guesses(
    predictions: Mapping[Seat, np.ndarray], labels: np.ndarray
) -> tuple[Seat, np.ndarray]:
    """The best candidate, and the classes that it gave the labeled rows out of fold."""
    guesses = {seat: p.argmax(axis=1) for seat, p in predictions.items()}
    guesses[COMMONEST] = np.full(len(labels), np.bincount(labels).argmax())
    return max(guesses.items(), key=lambda pair: np.sum(pair[1] == labels))


def fit_baseline(x: np.ndarray, labels: np.ndarray, context: Context) -> Baseline:
    """For a method other than the blend, or for new rows. Every row of `x` has a label."""
    panels, class_count = panels_of(x, context), labels.max() + 1
    labels, classes = renumbered(labels)

    def predict(visible: np.ndarray, rows: np.ndarray) -> dict[Seat, np.ndarray]:
        visible, kept = renumbered(visible)
        return {
            seat: widened(member.predict(panels[seat.panel].view.x, rows), kept, len(classes))
            for seat, member in _candidates(panels, visible).items()
        }

    members = _candidates(panels, labels)
    groups = np.arange(len(x)) if context.groups is None else context.groups
    seat, guesses = next(iter(members)), None
    if folds := stratified_folds(labels, groups, context.seed):
        seat, guesses = best_guesses(out_of_fold(folds, labels, predict), labels)
        guesses = classes[guesses]
    if seat == COMMONEST:
        transforms: list[Transform] = [
            Linear(np.zeros((len(classes), x.shape[1])), np.bincount(labels))
        ]
    else:
        transforms = [*panels[seat.panel].view.transforms, *members[seat].transforms]
    return Baseline(seat.name, guesses, [*transforms, Linear.widening(classes, class_count)])


def _candidates(panels: list[Panel], labels: np.ndarray) -> dict[Seat, Member]:
    return {
        Seat(number, name): member
        for number, panel in enumerate(panels)
        for name, member in panel.fit(labels, ClassShares(None, True)).items()
        if member.is_supervised
    }

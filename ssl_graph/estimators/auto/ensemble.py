"""The ensemble for one class a row: the members of every view, and the transforms they make."""

from collections.abc import Collection, Mapping

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.baseline import best_guesses
from ssl_graph.estimators.auto.members import ClassShares, Fitted, Panel, Seat
from ssl_graph.estimators.auto.weights import agreement, calibrated, class_errors, view_prior
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.blending import Blend, Ensemble, Member, Memory, Prepared
from ssl_graph.estimators.folds import Folds, renumbered, stratified_folds, widened
from ssl_graph.features.transforms import Branches, Transform

_PROBE_PRIOR = 3.0
_ENOUGH_FOR_A_PROBE = 10  # labels for each class


class ClassEnsemble(Ensemble[Seat]):
    """`panels` hold the views of the rows `pool`, and are kept for the next fit."""

    def __init__(
        self,
        context: Context,
        labels: np.ndarray,
        pool: np.ndarray,
        panels: list[Panel],
        shares: ClassShares,
    ) -> None:
        super().__init__(context, labels, pool, Prepared(pool, panels))
        self.panels, self._shares = panels, shares
        self._supervised: set[Seat] = set()

    def fit(self, needed: Collection[Seat] | None) -> dict[Seat, Member]:
        members = self._fit_panels(self.labels, self._shares, needed)
        priors = {seat: member.prior for seat, member in members.items()}
        totals, view_priors = _panel_totals(priors), self._view_priors(members)
        return {
            seat: member._replace(prior=member.prior / totals[seat.panel] * view_priors[seat.panel])
            for seat, member in members.items()
        }

    def predict_fold(
        self, labels: np.ndarray, rows: np.ndarray, needed: Collection[Seat] | None
    ) -> dict[Seat, np.ndarray]:
        labels, classes = renumbered(labels)  # The fold may hide all labels of a class.
        members = self._fit_panels(labels, self._shares.among(classes), needed)
        self._supervised.update(seat for seat, member in members.items() if member.is_supervised)
        class_count = self.labels.max() + 1
        return {
            seat: widened(member.predict(self._x(seat), rows), classes, class_count)
            for seat, member in members.items()
        }

    def folds(self, groups: np.ndarray) -> Folds | None:
        return stratified_folds(self.labels, groups, self.context.seed)

    def errors(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        # No member can predict a class whose only label is hidden.
        is_predictable = np.bincount(labels)[labels] > 1
        return class_errors(predictions[is_predictable], labels[is_predictable])

    def calibrate(self, predictions: np.ndarray, labels: np.ndarray) -> Transform:
        return calibrated(predictions, labels)

    def baseline(
        self, predictions: Mapping[Seat, np.ndarray], labels: np.ndarray
    ) -> tuple[np.ndarray, str]:
        candidates = {seat: p for seat, p in predictions.items() if seat in self._supervised}
        seat, guesses = best_guesses(candidates, labels)
        return guesses, seat.name

    def for_quick_fit(self, memory: Memory) -> Memory:
        """Drop the panels that have less than a third of the leading one's weight."""
        totals = _panel_totals(memory.weights)
        least = max(totals.values()) / 3
        kept = {seat: w for seat, w in memory.weights.items() if totals[seat.panel] >= least}
        return memory._replace(weights={seat: w / sum(kept.values()) for seat, w in kept.items()})

    def embedding(self, blend: Blend[Seat]) -> list[Transform]:
        """Return the transform to the leading views side by side, each as large as its weight."""
        totals = _panel_totals(blend.used)
        leading = [number for number, total in totals.items() if total >= 0.5 / len(totals)]
        # A probe is wide, and its distances tell more of a text's form than of its class.
        others = [number for number in totals if not self.panels[number].view.is_probe]
        chosen = [number for number in leading if number in others] or others or leading
        views = [self.panels[number].view for number in chosen]
        sizes = [(totals[n] / view.variance) ** 0.5 for n, view in zip(chosen, views, strict=True)]
        return [Branches([view.transforms for view in views], sizes)]

    def transforms(self, blend: Blend[Seat], storable: bool) -> list[Transform]:
        """Return the transforms from a row to its probabilities.

        If they must be `storable`, a neighbours' vote stands in for each classifier of the user's.
        """
        chains = [self._chain(number, blend, storable) for number in _panel_totals(blend.used)]
        return [Branches(chains, [1.0] * len(chains), added=True), blend.calibration]

    def _chain(self, number: int, blend: Blend[Seat], storable: bool) -> list[Transform]:
        """Return the transforms from a row to the weighted sum of one panel's members."""
        panel = self.panels[number]
        weights = {seat: weight for seat, weight in blend.used.items() if seat.panel == number}
        chains, shares, votes = [], [], []
        for seat, weight in weights.items():
            member = blend.members[seat]
            if not member.transforms or (storable and isinstance(member.transforms[0], Fitted)):
                votes.append(weight * member.predict(panel.view.x))
            else:
                chains.append(list(member.transforms))
                shares.append(weight)
        if votes:  # They share one search for a new row's neighbours.
            node_votes = np.empty((len(panel.graph.copies), votes[0].shape[1]), np.float32)
            node_votes[panel.graph.node] = np.sum(votes, axis=0)
            chains.append([panel.graph.vote(node_votes)])
            shares.append(sum(weights.values()) - sum(shares))
        return [*panel.view.transforms, Branches(chains, shares, added=True)]

    def _fit_panels(
        self, labels: np.ndarray, shares: ClassShares, needed: Collection[Seat] | None
    ) -> dict[Seat, Member]:
        return {
            Seat(number, name): member
            for number, panel in enumerate(self.panels)
            if needed is None or any(seat.panel == number for seat in needed)
            for name, member in panel.fit(labels, shares).items()
        }

    def _view_priors(self, members: dict[Seat, Member]) -> dict[int, float]:
        """Favour the embedding on which the graph's learners agree most. A table ties with it."""
        on_graph: dict[int, list[np.ndarray]] = {}
        for seat, member in members.items():
            if not member.transforms:
                on_graph.setdefault(seat.panel, []).append(member.predict(self._x(seat)))
        agreements = {
            number: agreement(predictions) - self.panels[number].view.handicap
            for number, predictions in on_graph.items()
        }
        best = max(agreements.values(), default=0)
        label_count = int(np.sum(self.labels != UNLABELED))
        priors = {
            number: view_prior(best - agreements.get(number, best), label_count)
            for number in range(len(self.panels))
        }
        for_each_class = label_count / (self.labels.max() + 1)
        for number, panel in enumerate(self.panels):
            if panel.view.is_probe:  # With few labels, it lacks the unlabeled rows' help most.
                priors[number] = _PROBE_PRIOR * min(1, for_each_class / _ENOUGH_FOR_A_PROBE) ** 2
        return priors

    def _x(self, seat: Seat) -> np.ndarray:
        return self.panels[seat.panel].view.x


def _panel_totals(weights: Mapping[Seat, float]) -> dict[int, float]:
    totals: dict[int, float] = {}
    for seat, weight in weights.items():
        totals[seat.panel] = totals.get(seat.panel, 0) + weight
    return totals

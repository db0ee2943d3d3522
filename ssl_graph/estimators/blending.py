"""The loop of every blend: fit the members on folds, weigh them, and remember what serves again.

With a member's out-of-fold errors e_m, the weights w minimise

    ‖Σ_m w_m e_m‖² + 3 KL(w ‖ priors)

The errors grow with the labels and the priors' pull does not, so a few labels move little.
Nothing here knows what a label or a prediction means. A subclass of `Ensemble` says that.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.folds import Folds, HeldOut, Key, out_of_fold
from ssl_graph.features.transforms import Branches, Transform, apply_transforms

CALIBRATION_LABELS = 30  # With fewer, a blend does not count as calibrated.
_STIFFNESS = 3.0
_LEAST_WEIGHT = 0.02  # A member with less is not worth its time, and is dropped.


class Member(NamedTuple):
    """One fitted learner of a blend."""

    prior: float  # Its weight before any evidence.
    transforms: Sequence[Transform] = ()  # From a row to its prediction.
    # Its predictions for the training rows, if fitting it has worked them out already.
    transduction: np.ndarray | None = None
    importances: Mapping[str, float] = {}  # Of a table's columns, by their names.
    is_supervised: bool = False  # Whether it learns from the labels alone.

    def predict(self, x: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return its predictions for some of the training rows `x`."""
        if self.transduction is not None:
            return self.transduction[rows]
        return apply_transforms(self.transforms, x[rows])


class Prepared(NamedTuple):
    """Work that no label changes, such as a graph of the rows."""

    pool: np.ndarray  # The rows that it was done for.
    work: Any


class Memory(NamedTuple):
    """What one fit leaves for the next."""

    prepared: Prepared
    weights: dict[Any, float]
    calibration: Any
    is_calibrated: bool


def memory_of(context: Context, kind: type) -> Memory | None:
    """Return what the last fit of this kind of ensemble left, if there was one."""
    return context.memory.get(kind) if context.memory else None


def reusable_work(context: Context, kind: type, pool: np.ndarray) -> Any:
    """Return what the last fit of this kind prepared for the same pool, or else None."""
    memory = memory_of(context, kind)
    if memory and np.array_equal(memory.prepared.pool, pool):
        return memory.prepared.work
    return None


class Ensemble(ABC, Generic[Key]):
    """The members of one kind of blend, and the way in which their predictions are judged.

    It is made for one fit, and takes the given `rows` of the caller's `labels`. Its methods
    number those rows from 0. Where one is passed `needed`, it may skip the other members.
    """

    unlabeled: float = UNLABELED  # What stands in the place of a hidden label.

    def __init__(
        self, context: Context, labels: np.ndarray, rows: np.ndarray, prepared: Prepared
    ) -> None:
        self.context, self.rows, self.prepared = context, rows, prepared
        self.labels = labels[rows]

    @abstractmethod
    def fit(self, needed: Collection[Key] | None) -> dict[Key, Member]:
        """Fit the members on all labels."""

    @abstractmethod
    def predict_fold(
        self, labels: np.ndarray, rows: np.ndarray, needed: Collection[Key] | None
    ) -> dict[Key, np.ndarray]:
        """Fit the members on these labels, and return their predictions for the rows."""

    @abstractmethod
    def folds(self, groups: np.ndarray) -> Folds | None:
        """Return folds that keep each group whole, or None if the labels allow none."""

    @abstractmethod
    def errors(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return a member's signed errors on the labeled rows, as one flat array."""

    @abstractmethod
    def calibrate(self, predictions: np.ndarray, labels: np.ndarray) -> Transform:
        """Fit the blend's last step to its out-of-fold predictions, of which there may be none."""

    def baseline(
        self, predictions: Mapping[Key, np.ndarray], labels: np.ndarray
    ) -> tuple[np.ndarray | None, str]:
        """Return the guesses and the name of the member that the blend is compared with."""
        return None, ""

    def for_quick_fit(self, memory: Memory) -> Memory:
        """Adapt the last fit's weights and calibration to this one, which will not test them."""
        return memory


@dataclass(frozen=True)
class Blend(Generic[Key]):
    """A fitted ensemble."""

    members: dict[Key, Member]
    weights: dict[Key, float]  # They add up to 1, and some may be 0.
    calibration: Any  # As the ensemble's `calibrate` returned it.
    is_calibrated: bool
    held_out: Callable[[np.ndarray | None], HeldOut | None]  # As `Findings` has it.
    memory: dict[type, Memory]

    @property
    def used(self) -> dict[Key, float]:
        """The weights that are not 0."""
        return {key: weight for key, weight in self.weights.items() if weight}

    @property
    def importances(self) -> dict[str, float]:
        importances = defaultdict[str, float](float)
        for member in self.members.values():
            for column, share in member.importances.items():
                importances[column] += share
        return dict(importances)

    def weighted_sum(self) -> Branches:
        """Return the transform from a row to the blend's prediction, before its calibration."""
        chains = [list(self.members[key].transforms) for key in self.used]
        return Branches(chains, list(self.used.values()), added=True)


def fit_blend(ensemble: Ensemble[Key]) -> Blend[Key]:
    return _fit_quickly(ensemble) if ensemble.context.is_quick else _fit_in_full(ensemble)


def _fit_in_full(ensemble: Ensemble[Key]) -> Blend[Key]:
    groups = _own_groups(ensemble, ensemble.context.groups)
    folds = ensemble.folds(groups)
    if folds is None:  # Weights from folds that split a group are better than none.
        groups = _own_groups(ensemble, None)
        folds = ensemble.folds(groups)

    predictions = _predict_folds(ensemble, folds, needed=None) if folds else {}
    members = ensemble.fit(needed=None)
    if folds:
        labels = ensemble.labels[folds.labeled]
        hidden = {key: predictions[key][: len(labels)] for key in members if key in predictions}
        weights = weigh(members, {key: ensemble.errors(p, labels) for key, p in hidden.items()})
        calibration = ensemble.calibrate(mixed(hidden, weights), labels)
        is_calibrated = len(labels) >= CALIBRATION_LABELS
    else:
        weights, calibration, is_calibrated = weigh(members, {}), _untested(ensemble), False

    held_out = _HeldOutByGroups(ensemble, weights, calibration)
    if folds:
        held_out.add(groups, folds, predictions)
    memory = Memory(ensemble.prepared, weights, calibration, is_calibrated)
    return Blend(members, weights, calibration, is_calibrated, held_out, {type(ensemble): memory})


def _fit_quickly(ensemble: Ensemble[Key]) -> Blend[Key]:
    """Fit no folds. The last fit's weights stay, unless the members have changed since."""
    memory = memory_of(ensemble.context, type(ensemble))
    if memory is None:
        memory = Memory(ensemble.prepared, {}, _untested(ensemble), is_calibrated=False)
        kept = memory
    else:
        memory = memory._replace(prepared=ensemble.prepared)
        kept = ensemble.for_quick_fit(memory)
    members, weights = ensemble.fit(_needed(kept.weights)), kept.weights
    if members.keys() != weights.keys():
        weights = weigh(members, {})
        memory = memory._replace(weights=weights)
    return Blend(
        members,
        weights,
        kept.calibration,
        kept.is_calibrated,
        held_out=lambda groups: None,
        memory={type(ensemble): memory},
    )


class _HeldOutByGroups(Generic[Key]):
    """A blend's out-of-fold predictions. Each way to group the rows is cross-validated once."""

    def __init__(
        self, ensemble: Ensemble[Key], weights: dict[Key, float], calibration: Transform
    ) -> None:
        self._ensemble, self._weights, self._calibration = ensemble, weights, calibration
        self._known: dict[bytes, HeldOut] = {}

    def __call__(self, groups: np.ndarray | None) -> HeldOut | None:
        groups = _own_groups(self._ensemble, groups)
        if groups.tobytes() not in self._known:
            folds = self._ensemble.folds(groups)
            if folds is None:
                return None
            self.add(groups, folds, _predict_folds(self._ensemble, folds, _needed(self._weights)))
        return self._known[groups.tobytes()]

    def add(self, groups: np.ndarray, folds: Folds, predictions: dict[Key, np.ndarray]) -> None:
        ensemble, rows = self._ensemble, folds.labeled
        blended = self._calibration(mixed(predictions, self._weights))
        hidden, compared = np.split(blended, [len(rows)])
        labels = ensemble.labels[rows]
        of_labeled = {key: each[: len(rows)] for key, each in predictions.items()}
        guesses, name = ensemble.baseline(of_labeled, labels)
        held_out = HeldOut(rows, labels, hidden, guesses, name, compared, folds.compared)
        held_out = held_out._replace(folds=int(folds.places.max()) + 1)
        self._known[groups.tobytes()] = held_out.among(ensemble.rows)


def _own_groups(ensemble: Ensemble, groups: np.ndarray | None) -> np.ndarray:
    """Return a group for each of the ensemble's rows. Without groups, each row is its own."""
    return (ensemble.rows if groups is None else groups[ensemble.rows]).astype(np.int64)


def _predict_folds(
    ensemble: Ensemble[Key], folds: Folds, needed: Collection[Key] | None
) -> dict[Key, np.ndarray]:
    predict = partial(ensemble.predict_fold, needed=needed)
    return out_of_fold(folds, ensemble.labels, predict, ensemble.unlabeled)


def _needed(weights: Mapping[Key, float]) -> list[Key] | None:
    return [key for key, weight in weights.items() if weight] or None


def _untested(ensemble: Ensemble) -> Transform:
    """Return the calibration for a blend that has no out-of-fold predictions."""
    no_labels = ensemble.labels[:0]
    return ensemble.calibrate(no_labels.astype(np.float32), no_labels)


def weigh(members: Mapping[Key, Member], errors: Mapping[Key, np.ndarray]) -> dict[Key, float]:
    """Return each member's weight. Without any errors, the priors decide.

    A member that has no errors while others do was missing from some fold, and gets no weight.
    """
    keys = list(errors or members)
    priors = np.array([members[key].prior for key in keys])
    weights = priors / priors.sum()
    if errors:
        weights = _least_squares_weights(weights, np.array(list(errors.values())))
    weights = np.where(weights < min(_LEAST_WEIGHT, weights.max()), 0, weights)
    weights /= weights.sum()
    return dict.fromkeys(members, 0.0) | dict(zip(keys, weights.tolist(), strict=True))


def _least_squares_weights(priors: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Minimise the objective at the top of this file, over w = softmax(log priors + shift)."""
    products, log_priors = (errors @ errors.T).astype(np.float64), np.log(priors)

    def loss_and_gradient(shift: np.ndarray) -> tuple[float, np.ndarray]:
        log_w = log_softmax(log_priors + shift)
        w = np.exp(log_w)
        fit, pull = products @ w, _STIFFNESS * (log_w - log_priors)
        slope = 2 * fit + pull
        return w @ (fit + pull), w * (slope - w @ slope)

    return softmax(log_priors + minimize(loss_and_gradient, np.zeros_like(priors), jac=True).x)


def mixed(predictions: Mapping[Key, np.ndarray], weights: Mapping[Key, float]) -> np.ndarray:
    """Return the weighted mean of the predictions, or the plain one if none has any weight."""
    used = {key: weights[key] for key in predictions if weights.get(key)}
    if not used:
        used = dict.fromkeys(predictions, 1.0)
    total = sum(used.values())
    return np.sum([weight / total * predictions[key] for key, weight in used.items()], axis=0)


def heaviest_first(weights: Mapping[Key, float]) -> dict[Key, float]:
    return dict(sorted(weights.items(), key=lambda item: -item[1]))


def in_words(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {weight:.0%}" for name, weight in weights.items())

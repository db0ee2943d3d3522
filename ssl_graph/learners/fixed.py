"""From settings to a fitted and stored model, for the methods on fixed features."""

import logging
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED, Part
from ssl_graph.data.split import Split
from ssl_graph.errors import InputError, refusing
from ssl_graph.estimators.base import Context, StorableClassifier, require_room
from ssl_graph.features.maps import FeatureMap, Raw
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.learners.learner import Learner, Trained
from ssl_graph.models.fixed import FixedModel
from ssl_graph.reading.naming import NO_CLASS
from ssl_graph.runs.launcher import launched_rank
from ssl_graph.runs.log import DETAIL
from ssl_graph.settings import Component, Settings
from ssl_graph.settings.targets import construct, is_pretrained
from ssl_graph.tasks.task import Lesson, task_called

log = logging.getLogger(__name__)


@dataclass
class FixedLearner(Learner):
    """Fits the features, then the estimator on them."""

    def __post_init__(self) -> None:
        self.estimator, features = _checked(self.settings)
        self.feature_map: FeatureMap = construct("features", features)
        self.features_name = features.name
        if NO_CLASS in self.split.dataset.classes and hasattr(self.estimator, "class_shares"):
            self.estimator.class_shares = _with_no_class(self.estimator.class_shares, self.split)

    @classmethod
    def rehearse(cls, settings: Settings, rows: int, classes: int) -> None:
        if _checked(settings)[0]._scores_all_rows:  # noqa: SLF001
            with refusing(f"method={settings.method.name}", ValueError):
                require_room(rows, classes, "classes")

    def describe(self) -> None:
        log.info(
            f"Method   {self.settings.method.name} on {self.features_name} features", extra=DETAIL
        )

    def fit(self) -> Trained:
        return self.refit(None, is_quick=False)

    def refit(self, earlier: Trained | None, is_quick: bool) -> Trained:
        start, dataset, pool = time.perf_counter(), self.split.dataset, self.split.pool
        x, y = dataset.train.store.take(pool), self.split.visible_labels()[pool]
        if earlier and earlier.findings and isinstance(earlier.model, FixedModel):
            to_features, memory = earlier.model.to_features, earlier.findings.memory
        else:
            to_features, memory = self.feature_map.fit(x, self.settings.seed), None
        with refusing(f"method={self.settings.method.name}", ValueError):
            features = apply_transforms(to_features, x)
            parts, shape = dataset.parts, dataset.input_shape
            if not isinstance(self.feature_map, Raw):
                shape = features.shape[1:]
                parts = [Part(self.features_name, "embedding", [(0, shape[0])])]
            groups = None if dataset.groups is None else dataset.groups[pool]
            context = Context(parts, shape, self.settings.seed, memory, is_quick, groups)
            task, lesson = task_called(dataset.task), self._lesson(features, y)
            found, fitted = task.learn(self.estimator, lesson, context)
        about = dataset.classes, dataset.input_shape, found.embedding, fitted
        model = FixedModel(to_features, found.transforms, *about)
        if found.choice:
            log.info(f"Chose    {found.choice}", extra=DETAIL)
        seconds = time.perf_counter() - start
        if model_file := self.folder.fixed_model if self.folder else None:
            model.save(model_file)

        steps = getattr(self.estimator, "n_passes", 1)
        row = {"step": steps}
        validation = self.split.held_out().get("val")
        if validation and not task.has_targets:
            predicted = model.predict_proba(validation.x).argmax(axis=1)
            row["val_error"] = 100 * float(np.mean(predicted != validation.y))
        self.metrics.add(row)
        return Trained(
            model,
            model_file,
            steps,
            seconds,
            findings=found,
            context=context._replace(memory=None),  # Or each fit would keep all earlier ones alive.
            exemplars=pool[found.exemplars],
        )

    def _lesson(self, features: np.ndarray, y: np.ndarray) -> Lesson:
        dataset, pool = self.split.dataset, self.split.pool
        votes = dataset.votes.of_rows(pool) if dataset.votes else None
        targets = None
        if dataset.targets is not None:
            targets = np.where(y[:, None] == UNLABELED, UNLABELED, dataset.targets[pool])
        return Lesson(features, y, targets, votes, dataset.costs)


def _with_no_class(shares: Any, split: Split) -> Any:
    """Stated shares are those of the user's classes. NO_CLASS gets its share of the labels."""
    classes = split.dataset.classes
    if shares == "equal":
        shares = [1.0] * (len(classes) - 1)
    if not isinstance(shares, list) or len(shares) != len(classes) - 1:
        return shares
    place = classes.index(NO_CLASS)
    count = int(np.sum(split.labels == place))
    odds = max(count, 1) / max(len(split.labels) - count, 1)
    return [*shares[:place], odds * sum(shares), *shares[place:]]


def _checked(settings: Settings) -> tuple[Any, Component]:
    """The estimator, and the settings of its features."""
    method = f"method={settings.method.name}"
    why = f"{method} learns on fixed features, so there is no network for a graph loss to shape"
    if settings.graph is not None:
        raise InputError(f"graph={settings.graph.name}: {why}. Leave graph out.")
    if settings.graph_weight is not None:
        raise InputError(
            f"lambda={settings.graph_weight}: {why}. Leave lambda out, and any experiment."
        )
    if settings.propagation is not None:
        raise InputError(f"propagation: {method} has no network to feed. Set propagation=none.")
    for key, value in [
        ("init_from", settings.init_from),
        ("callbacks", any(settings.callbacks.values())),
        ("loss.logit_adjustment", settings.loss.logit_adjustment),
    ]:
        if value:
            raise InputError(f"{key}: {method} trains no network. Leave {key} out.")
    if settings.features is None:
        raise InputError(f"{method} needs features, such as features=raw")
    if launched_rank(settings.trainer) and not is_pretrained(settings.features):
        raise InputError(f"{method} runs in one process: start it without torchrun or srun")
    estimator = construct("method", settings.method, random_state=settings.seed)
    members = getattr(estimator, "estimators", None)
    if isinstance(members, list):
        estimator.estimators = [_member(each, settings.seed) for each in members]
    if not isinstance(estimator, StorableClassifier):
        raise InputError(
            f"method._target_={settings.method.target} cannot be stored without pickle. "
            "Of the estimators, only ssl-graph's classifiers can be a method. "
            "Yours can join the blend: method=auto method.estimators=[{_target_:NAME}]"
        )
    return estimator, settings.features


def _member(keys: Any, seed: int) -> Any:
    if not isinstance(keys, dict) or "_target_" not in keys:
        raise InputError("method.estimators takes a list such as [{_target_: sklearn.svm.SVC}]")
    return construct("method.estimators", Component(**keys), random_state=seed)

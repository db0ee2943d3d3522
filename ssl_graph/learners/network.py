"""From settings to a trained network, and from a checkpoint back to one."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn

from ssl_graph.augment.geometry import moves_pixels
from ssl_graph.augment.views import Views
from ssl_graph.config.compose import refuse_custom_code
from ssl_graph.config.construct import construct, is_pretrained
from ssl_graph.data.split import Split
from ssl_graph.data.stores import in_chunks
from ssl_graph.errors import InputError, SavedAndStopped
from ssl_graph.learners.learner import Learner, Model, Trained
from ssl_graph.runs.folder import RunFolder
from ssl_graph.settings import Settings, parse_settings
from ssl_graph.training.checkpoint import load_checkpoint
from ssl_graph.training.datamodule import SemiSupervisedData
from ssl_graph.training.fit import fit
from ssl_graph.training.keeper import Keeper
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.objective import Objective
from ssl_graph.training.placement import place
from ssl_graph.training.predictor import Predictor
from ssl_graph.training.propagation import Propagation
from ssl_graph.training.recorder import Recorder

log = logging.getLogger(__name__)


def build_module(settings: Settings, split: Split) -> SemiSupervisedModule:
    shape, num_classes = split.dataset.input_shape, len(split.dataset.classes)
    if settings.graph_weight is None:
        raise InputError(f"lambda=null: method={settings.method.name} needs a number")
    if len(shape) != 3 and moves_pixels(settings.augment):
        raise InputError("augment.shift, flip, rotate, scale and shear need images")
    if len(shape) == 3 and settings.augment.shift >= min(shape[1:]):
        raise InputError(f"augment.shift={settings.augment.shift} is as large as the images")

    torch.manual_seed(settings.seed)
    # Two are built, since a deep copy of some layers shares state with its original.
    student, averaged = (_classifier(settings, shape, num_classes) for _ in range(2))
    sizes = {"num_classes": num_classes, "num_features": _count_features(student, shape)}
    method = construct("method", settings.method, **sizes)
    graph = construct("graph", settings.graph, **sizes) if settings.graph else None
    propagation = _propagation(settings, split)

    labels_only = graph is None and propagation is None and getattr(method, "labels_only", False)
    if getattr(method, "labels_only", False) and settings.batch.labeled == 1:
        raise InputError("batch.labeled=1: batch normalisation needs two rows")
    data = SemiSupervisedData(split, settings, labels_only)
    views = Views(settings.augment, shape)
    views.normalize.fit(map(torch.from_numpy, in_chunks(data.store, data.statistics_rows, 512)))
    objective = Objective(settings, views, student, averaged, method, graph)
    return SemiSupervisedModule(objective, data, settings, propagation)


def _propagation(settings: Settings, split: Split) -> Propagation | None:
    if settings.propagation is None:
        return None
    shares, classes = settings.propagation.class_shares, len(split.dataset.classes)
    if isinstance(shares, list) and len(shares) != classes:
        raise InputError(f"propagation.class_shares has {len(shares)} shares for {classes} classes")
    if is_pretrained(settings.propagation.features):  # They act only as the data is read.
        raise InputError("propagation.features: for pretrained ones, use features=pretrained")
    feature_map = construct("propagation.features", settings.propagation.features)
    # On a few rows, so that features which do not suit the data are refused before training.
    feature_map.fit(split.dataset.train.store.take(split.pool[:8]), settings.seed)
    return Propagation(settings.propagation, split, feature_map, settings.seed)


@dataclass
class NetworkLearner(Learner):
    """A network's training, from the start or from the folder's checkpoint."""

    def __post_init__(self) -> None:
        settings = self.settings
        if settings.features is not None and not is_pretrained(settings.features):
            raise InputError(
                f"features={settings.features.name}: method={settings.method.name} trains a "
                "network, which learns its own features. Leave features out."
            )
        self.placement = place(settings.trainer)
        self.module = build_module(settings, self.split)
        self.recorder = Recorder(self.module, self.metrics)
        checkpoint = self.folder.checkpoint if self.folder else None
        self.keeper = Keeper(self.module, self.recorder, checkpoint, self.placement)
        self.keeper.resume()

    @property
    def workers(self) -> int:
        return self.placement.processes if self.placement.ddp and not self.placement.rank else 0

    def describe(self) -> None:
        settings, data = self.module.settings, self.module.data
        graph = "none, so lambda and margin have no effect"
        if settings.graph:
            graph = f"{settings.graph.name}, λ = {settings.graph_weight}, margin {settings.margin}"
        processes, sizes = self.placement.processes, (data.labeled.size, data.unlabeled.size)
        batch = "{} labeled + {} unlabeled rows".format(*sizes)
        if processes > 1:
            batch += " a process, {} + {} in all".format(*(processes * size for size in sizes))
        resumed = f", resuming after {self.module.step:,}" if self.module.step else ""
        log.info(f"Method   {settings.method.name} with {settings.model.name}")
        log.info(f"Graph    {graph}")
        if spread := settings.propagation:
            log.info(f"Spread   labels from {spread.features.name}, every {spread.every:,} steps")
            if getattr(self.module.objective.method, "labels_only", False):
                log.warning("Warning: for the labels-only baseline, add propagation=none")
        log.info(f"Device   {self.placement}")
        log.info(f"Steps    {settings.total_steps:,} of {batch}{resumed}")

    def fit(self) -> Trained:
        module, placement = self.module, self.placement
        try:
            if module.step < module.settings.total_steps:
                with self.keeper.stop:
                    fit(module, placement, [self.recorder, self.keeper])
                if self.keeper.stop.signal_number:  # It came after the last step.
                    raise SavedAndStopped(self.keeper.stop.signal_number)
        finally:
            self.recorder.close()
        dataset, arrays = self.split.dataset, module.example_graph()
        model = NetworkModel(module.predictor.eval(), dataset.classes, dataset.input_shape)
        effort = module.step, self.recorder.seconds, placement.device_name, placement.processes
        return Trained(model, self.keeper.path, *effort, arrays)

    @staticmethod
    def load(folder: RunFolder, allow_custom_code: bool) -> Model:
        return load_network(folder.checkpoint, allow_custom_code)


@dataclass(frozen=True)
class NetworkModel(Model):
    predictor: Predictor
    classes: list[str]
    input_shape: tuple[int, ...]

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.predictor.predict(x)

    def exportable(self) -> nn.Module:
        return self.predictor

    def to_cpu(self) -> Self:
        self.predictor.cpu()
        return self


def load_network(checkpoint: Path, allow_custom_code: bool = False) -> NetworkModel:
    """The averaged network with its preprocessing, on the CPU. It needs no training data."""
    stored = load_checkpoint(checkpoint)
    settings, shape = parse_settings(stored["config"]), tuple(stored["input_shape"])
    if not allow_custom_code:
        refuse_custom_code(settings, checkpoint)
    views = Views(settings.augment, shape)
    network = _classifier(settings, shape, len(stored["classes"]))
    parts = nn.ModuleDict({"views": views, "averaged": network})
    state = {k: v for k, v in stored["state_dict"].items() if k.split(".")[0] in parts}
    parts.load_state_dict(state)
    return NetworkModel(Predictor(views, network).eval(), stored["classes"], shape)


def _classifier(settings: Settings, shape: tuple[int, ...], num_classes: int) -> nn.Module:
    return construct("model", settings.model, input_shape=shape, num_classes=num_classes)


@torch.no_grad()
def _count_features(network: nn.Module, shape: tuple[int, ...]) -> int:
    output = network.eval()(torch.zeros(2, *shape))
    network.train()
    if not isinstance(output, tuple) or [part.ndim for part in output] != [2, 2]:
        raise InputError("model: its forward must return two matrices, (features, logits)")
    return output[0].shape[1]

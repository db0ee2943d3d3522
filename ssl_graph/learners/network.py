"""From settings to a trained network, and from a checkpoint back to one."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from ssl_graph.augment.views import Views
from ssl_graph.config.compose import refuse_custom_code
from ssl_graph.config.construct import construct, is_backbone
from ssl_graph.errors import SavedAndStopped
from ssl_graph.inputs.pretrained.hub import Weights
from ssl_graph.learners.building import build_module, make_classifier
from ssl_graph.learners.learner import Learner, Model, Trained
from ssl_graph.runs.folder import RunFolder, without_places
from ssl_graph.settings import parse_settings
from ssl_graph.spreader import BlendSpreader
from ssl_graph.training.checkpoint import load_checkpoint, save_checkpoint
from ssl_graph.training.checks import check_callback, check_trainer_keys
from ssl_graph.training.fit import fit
from ssl_graph.training.keeper import Keeper
from ssl_graph.training.placement import place
from ssl_graph.training.predictor import Predictor
from ssl_graph.training.recorder import Recorder

log = logging.getLogger(__name__)


@dataclass
class NetworkLearner(Learner):
    """A network's training, from the start or from the folder's checkpoint."""

    def __post_init__(self) -> None:
        settings, folder = self.settings, self.folder.path if self.folder else None
        checkpoint = self.folder.checkpoint if self.folder else None
        self.placement = place(settings.trainer)
        self.module = build_module(settings, self.split, bool(checkpoint and checkpoint.exists()))
        check_trainer_keys(self.module, self.placement)
        self.callbacks = []
        for name, component in settings.callbacks.items():
            if component:
                self.callbacks.append(construct(f"callbacks.{name}", component))
                check_callback(f"callbacks.{name}", self.callbacks[-1], self.module, folder)
        self.recorder = Recorder(self.module, self.metrics, folder)
        self.keeper = Keeper(self.module, self.recorder, checkpoint, self.placement, self.callbacks)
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
        if (parts := settings.trainer.accumulate_grad_batches) * processes > 1:
            batch += " a batch" if parts > 1 else " a process"
            batch += ", {} + {} in all".format(*(parts * processes * size for size in sizes))
        resumed = f", resuming after {self.module.step:,}" if self.module.step else ""
        log.info(f"Method   {settings.method.name} with {settings.model.name}")
        log.info(f"Graph    {graph}")
        if spread := settings.propagation:
            log.info(f"Spread   labels from {spread.features.name}, every {spread.every:,} steps")
            if getattr(self.module.objective.method.inner, "labels_only", False):
                log.warning("Warning: for the labels-only baseline, add propagation=none")
        log.info(f"Device   {self.placement}")
        log.info(f"Steps    {settings.total_steps:,} of {batch}{resumed}")
        if settings.trainer.max_steps > settings.total_steps:
            log.warning("Warning: trainer.max_epochs ends the run before max_steps. Set it to -1")

    def fit(self) -> Trained:
        module, placement = self.module, self.placement
        try:
            if not self.keeper.has_finished:
                callbacks = [self.recorder, self.keeper, *self.callbacks]
                with self.keeper.stop.listening():
                    fit(module, placement, callbacks, self.recorder.logger)
                if self.keeper.stop.signal_number:  # It came after the last step.
                    raise SavedAndStopped(self.keeper.stop.signal_number)
        finally:
            self.recorder.close()
        dataset, arrays = self.split.dataset, module.example_graph()
        model = NetworkModel(
            module.predictor.eval(),
            dataset.classes,
            dataset.input_shape,
            without_places(self.settings),
        )
        effort = module.step, self.recorder.seconds, placement.device_name, placement.processes
        spreader = getattr(module.objective.method, "spreader", None)
        frozen = spreader.frozen_errors(self.split) if isinstance(spreader, BlendSpreader) else {}
        scores = {f"frozen_{name}_error": error for name, error in frozen.items()}
        return Trained(model, self.keeper.path, *effort, arrays, scores)

    @staticmethod
    def load(folder: RunFolder, allow_custom_code: bool, pretrained: str | None) -> Model:
        return load_network(folder.checkpoint, allow_custom_code, pretrained)


@dataclass(frozen=True)
class NetworkModel(Model):
    predictor: Predictor
    classes: list[str]
    input_shape: tuple[int, ...]
    config: dict[str, Any] | None = None

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.predictor.predict(x)

    def save(self, path: Path) -> None:
        """A checkpoint that cannot be resumed."""
        parts = nn.ModuleDict({"views": self.predictor.views, "averaged": self.predictor.network})
        about = {"config": self.config, "classes": self.classes, "input_shape": self.input_shape}
        state = {"state_dict": parts.state_dict(), "step": 0, "optimizers": []}
        save_checkpoint(path, about | state)

    def exportable(self) -> nn.Module:
        return self.predictor

    @property
    def weights(self) -> Weights | None:
        found = (vars(module).get("weights") for module in self.predictor.modules())
        return next((each for each in found if isinstance(each, Weights)), None)

    def to_cpu(self) -> Self:
        self.predictor.cpu()
        return self


def load_network(
    checkpoint: Path, allow_custom_code: bool = False, backbone: str | None = None
) -> NetworkModel:
    """The averaged network with its preprocessing, on the CPU. It needs no training data."""
    stored = load_checkpoint(checkpoint)
    settings, shape = parse_settings(stored["config"]), tuple(stored["input_shape"])
    if not allow_custom_code:
        refuse_custom_code(settings.model_copy(update={"callbacks": {}}), checkpoint)
    if backbone and is_backbone(settings):
        model = settings.model.model_copy(update={"backbone": backbone})
        settings = settings.model_copy(update={"model": model})
    views = Views(settings.augment, shape)
    network = make_classifier(settings, shape, len(stored["classes"]))
    parts = nn.ModuleDict({"views": views, "averaged": network})
    wanted = ("views.normalize.", "averaged.")
    state = {key: value for key, value in stored["state_dict"].items() if key.startswith(wanted)}
    parts.load_state_dict(state)
    return NetworkModel(
        Predictor(views, network).eval(), stored["classes"], shape, without_places(settings)
    )

"""The one LightningModule: it owns the ramps, both optimizers and the moving average."""

from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor
from torch.optim import Optimizer
from torchmetrics import MeanMetric

from ssl_graph.networks.layers import initialize_gains
from ssl_graph.networks.statistics import measure_statistics
from ssl_graph.ranks import copy_from_first_rank
from ssl_graph.settings import Settings
from ssl_graph.training.datamodule import Batch, SemiSupervisedData
from ssl_graph.training.objective import Objective, Weights
from ssl_graph.training.optimizers import apply_schedule, make_optimizers
from ssl_graph.training.predictor import Predictor
from ssl_graph.training.propagation import Propagation
from ssl_graph.training.sampler import seed_noise
from ssl_graph.training.schedule import schedule_at


class SemiSupervisedModule(LightningModule):
    def __init__(
        self,
        objective: Objective,
        data: SemiSupervisedData,
        settings: Settings,
        propagation: Propagation | None = None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.objective, self.data, self.settings = objective, data, settings
        self.propagation = propagation
        self.val_error = MeanMetric()
        # Batches done. Lightning's `global_step` counts each optimizer's steps.
        self.step = 0
        self._optimizer_states: list[dict[int, Any]] = []

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.objective.views, self.objective.averaged)

    def configure_optimizers(self) -> list[Optimizer]:
        parts = self.objective
        optimizers = make_optimizers(self.settings.optimizer, parts.student, parts.graph)
        # Only the moments are stored: the options around them vary with torch's version.
        for optimizer, state in zip(optimizers, self._optimizer_states, strict=False):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return optimizers

    def on_train_start(self) -> None:
        objective = self.objective
        if self.step == 0:
            seed_noise(self.settings.seed, 0, self.global_rank, self.device)
            initialize_gains(objective.student, lambda: objective.views.weak(self.data.batch(0).x))
            copy_from_first_rank(objective.student)
            objective.averaged.load_state_dict(objective.student.state_dict())
        self._averaged_weights: list[Tensor] = list(objective.averaged.parameters())
        self._student_weights: list[Tensor] = list(objective.student.parameters())
        self._weights = Weights(*(torch.zeros((), device=self.device) for _ in Weights._fields))
        if self.settings.compile:
            torch.compiler.reset()  # Or a sweep's jobs would exhaust the limit on recompilations.
            mode = "reduce-overhead" if self.device.type == "cuda" else "default"
            objective.compile(mode=mode, dynamic=False)

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        propagated = self._propagated_labels(batch)
        seed_noise(self.settings.seed, self.step, self.global_rank, self.device)
        now = schedule_at(self.step, self.settings)
        self._weights.consistency.fill_(now.consistency_weight)
        self._weights.graph.fill_(now.graph_weight)
        self._weights.mu.fill_(now.mu)
        optimizers = self.trainer.optimizers
        apply_schedule(optimizers[0], now)

        if self.settings.compile:
            torch.compiler.cudagraph_mark_step_begin()
        losses = self.objective(batch.x, batch.labels, self._weights, propagated)
        self.manual_backward(losses.total)
        for optimizer in optimizers:
            if limit := self.settings.trainer.gradient_clip_val:
                weights = [p for group in optimizer.param_groups for p in group["params"]]
                torch.nn.utils.clip_grad_norm_(weights, limit)
            optimizer.step()
            optimizer.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(self._averaged_weights, self._student_weights, 1 - now.decay)
        self.step += 1

        metrics = losses.metrics
        if batch.hidden is not None:
            for name, classes in losses.estimates.items():
                right = classes[len(batch.labels) :] == batch.hidden
                metrics[f"accuracy/{name}"] = (100.0 * right).mean()
        return metrics

    def evaluate(self) -> float | None:
        """Make the averaged network ready to predict, and give its validation error in percent."""
        self._prepare_average()
        copy_from_first_rank(self.objective)
        if not len(self.data.split.validation):
            return None
        x, labels = self.data.validation_shard()
        wrong = self.predictor.evaluate(x)[1].argmax(1) != labels if len(x) else labels
        self.val_error.reset()
        self.val_error.update(100.0 * wrong)
        return self.val_error.compute().item()

    @torch.no_grad()
    def example_graph(self) -> dict[str, np.ndarray]:
        """The classes of one more batch's unlabeled rows: true, by the graph and by the teacher."""
        if self.objective.graph is None:
            return {}
        seed_noise(self.settings.seed, self.step, 0, self.device)
        batch, weights = self.data.batch(self.step), Weights(*torch.zeros(3, device=self.device))
        # Not through the call, which would be compiled anew without gradients.
        estimates = self.objective.forward(batch.x, batch.labels, weights).estimates
        return {"batch_labels": self.data.split.dataset.train.y[batch.others.cpu().numpy()]} | {
            f"batch_{name}": classes[len(batch.labels) :].cpu().numpy()
            for name, classes in estimates.items()
        }

    def snapshot(self) -> dict[str, Any]:
        propagated = {"propagated": self.propagation.classes} if self.propagation else {}
        return {
            **propagated,
            "step": self.step,
            "state_dict": dict(self.objective.state_dict()),
            "optimizers": [each.state_dict()["state"] for each in self.trainer.optimizers],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.step = self.data.first_step = snapshot["step"]
        self.objective.load_state_dict(snapshot["state_dict"])
        self._optimizer_states = snapshot["optimizers"]
        if self.propagation:
            self.propagation.classes.copy_(snapshot["propagated"])

    def _propagated_labels(self, batch: Batch) -> Tensor | None:
        if self.propagation is None:
            return None
        if self.step % self.propagation.settings.every == 0:
            if self.step:
                self._prepare_average()  # On every rank, so that their buffers stay equal.
            # One rank solves for all, so that they cannot disagree.
            if self.global_rank == 0 and self.step == 0:
                self.propagation.from_fixed_features()
            elif self.global_rank == 0:
                self.propagation.from_network(self.predictor)
            copy_from_first_rank(self.propagation)
        return self.propagation.classes[batch.others]

    def _prepare_average(self) -> None:
        averaged, student = self.objective.averaged, self.objective.student
        for mine, theirs in zip(averaged.buffers(), student.buffers(), strict=True):
            mine.copy_(theirs)
        clean_batches = map(self.objective.views.clean, self.data.statistics_batches())
        measure_statistics(averaged, clean_batches)

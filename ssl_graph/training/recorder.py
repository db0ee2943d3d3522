"""Turns the steps' metrics into rows of the log, and watches them for a loss that blew up."""

import sys
import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor
from tqdm import tqdm

from ssl_graph.errors import RunError
from ssl_graph.ranks import mean_over_ranks
from ssl_graph.runs.metrics import MetricsLog, Row
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.schedule import schedule_at


class Recorder(Callback):
    """Metrics wait on the device between rows, so that no step waits for the host."""

    def __init__(self, module: SemiSupervisedModule, log: MetricsLog) -> None:
        self.module, self.log_file, self.settings = module, log, module.settings
        self._names: list[str] = []
        self._pending: list[Tensor] = []
        self._earlier_seconds = 0.0
        self._started = time.perf_counter()
        self._bar: tqdm | None = None

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + time.perf_counter() - self._started

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._started = time.perf_counter()
        self._pending = [values.to(pl_module.device) for values in self._pending]
        if self.settings.trainer.enable_progress_bar and trainer.is_global_zero:
            self._bar = tqdm(
                initial=self.module.step,
                total=self.settings.total_steps,
                unit="step",
                dynamic_ncols=True,
                # A log file gets a line now and then rather than ten a second.
                mininterval=0.2 if sys.stderr.isatty() else 30,
                maxinterval=60,
            )

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        self._names = list(outputs)
        self._pending.append(torch.stack(list(outputs.values())))
        step = self.module.step
        epoch_end = step % self.settings.steps_per_epoch == 0
        if epoch_end or step % self.settings.trainer.log_every_n_steps == 0:
            row = self._row()
            if epoch_end and (error := self.module.evaluate()) is not None:
                row["val_error"] = error
                if self._bar is not None:
                    self._bar.set_postfix_str(f"val error {error:.2f}%", refresh=False)
            self.log_file.add(row)
        if self._bar is not None:
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def snapshot(self) -> dict[str, Any]:
        pending = self._checked_pending().tolist() if self._pending else []
        return {"metrics": self.log_file.rows, "pending": pending, "seconds": self.seconds}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.log_file.restore(snapshot["metrics"])
        self._pending = [torch.tensor(values) for values in snapshot["pending"]]
        self._earlier_seconds = snapshot["seconds"]

    def _row(self) -> Row:
        means = self._checked_pending().mean(0).tolist()
        self._pending = []
        step = self.module.step
        last = schedule_at(step - 1, self.settings)
        optimizers = zip(("classifier", "graph"), self.module.trainer.optimizers, strict=False)
        return {
            "step": step,
            "epoch": step / self.settings.steps_per_epoch,
            **dict(zip(self._names, means, strict=True)),
            "ramp/w": last.w,
            "ramp/mu": last.mu,
            **{f"lr/{name}": optimizer.param_groups[0]["lr"] for name, optimizer in optimizers},
        }

    def _checked_pending(self) -> Tensor:
        """(steps, metrics), averaged over the ranks, so that all of them stop together."""
        values = mean_over_ranks(torch.stack(self._pending)).cpu()
        for row, column in (~values.isfinite()).nonzero()[:1].tolist():
            raise RunError(
                f"{self._names[column]} became {values[row, column].item()} at step "
                f"{self.module.step - len(values) + row + 1}. "
                "Try a lower optimizer.lr, or set trainer.gradient_clip_val."
            )
        return values

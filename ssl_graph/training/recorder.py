"""Turns what a run logs into the rows of metrics.csv, and shows its progress."""

import logging
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from tqdm import tqdm

from ssl_graph.runs.metrics import MetricsLog, Row
from ssl_graph.training.loss_weights import weights_in_words
from ssl_graph.training.module import SemiSupervisedModule

log = logging.getLogger(__name__)


class OpenRow(Logger):
    """The Trainer's logger. It collects the scores, and whatever the user's callbacks log."""

    name = version = ""  # So that ModelCheckpoint writes to checkpoints/ in the folder itself.

    def __init__(self, log: MetricsLog, folder: Path | None) -> None:
        self.metrics_log, self.folder = log, folder
        self.values: Row = {}

    @property
    def save_dir(self) -> str | None:
        return None if self.folder is None else str(self.folder)

    @property
    def experiment(self) -> Any:
        """W&B's run or TensorBoard's writer."""
        return self.metrics_log.tracker and self.metrics_log.tracker.client

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.values |= {name: value for name, value in metrics.items() if name != "epoch"}

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """config.json holds them."""


class Recorder(Callback):
    """A step's row is written when the next begins, since its validation comes in between."""

    def __init__(
        self, module: SemiSupervisedModule, log: MetricsLog, folder: Path | None = None
    ) -> None:
        self.module, self.log_file, self.settings = module, log, module.settings
        self.logger = OpenRow(log, folder)
        self._earlier_seconds, self._resumed_at = 0.0, -1
        self._started = time.perf_counter()
        self._first_steps: dict[int, float] = {}
        self._bar: tqdm | None = None
        self._has_named_losses = False

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + time.perf_counter() - self._started

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._started = time.perf_counter()
        wanted = self.settings.trainer.enable_progress_bar and not trainer.progress_bar_callback
        if wanted and trainer.is_global_zero:
            self._bar = tqdm(
                initial=self.module.step,
                total=self.settings.total_steps,
                unit="step",
                dynamic_ncols=True,
                # A log file gets a line now and then rather than ten a second.
                mininterval=0.2 if sys.stderr.isatty() else 30,
                maxinterval=60,
            )

    def on_train_batch_start(self, *_: Any) -> None:
        module, step = self.module, self.module.step
        # The module's own values, because Lightning passes on only some rows, and rounds them.
        row = module.last_logged | self.logger.values | module.last_logged
        module.last_logged, self.logger.values = {}, {}
        if row and step != self._resumed_at:  # That step's row is written already.
            self.log_file.add({"step": step, "epoch": step / self.settings.epoch_steps} | row)
        self._resumed_at = -1
        self._announce_duration()
        if self._bar is not None:
            if "val_error" in row:
                self._bar.set_postfix_str(f"val error {row['val_error']:.2f}%", refresh=False)
            self._bar.update(step - self._bar.n)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        """The last of the start-up lines, since only a step tells which losses a method has."""
        if trainer.is_global_zero and not self._has_named_losses:
            self._has_named_losses, module = True, self.module
            weights = weights_in_words(module.loss_names, module.objective, self.settings)
            log.info(f"Losses   {weights}")

    def on_train_epoch_end(self, *_: Any) -> None:
        if self.settings.trainer.log_test_error:
            self.logger.values["test_error"] = self.module.test_error()

    def _announce_duration(self) -> None:
        """From the 2nd to the 12th step of this process. The first one also sets things up."""
        step, times = self.module.step, self._first_steps
        if len(times) == 12 or step in times:
            return
        times[step] = time.perf_counter()
        if len(times) == 12:
            minutes = (times[step] - times[step - 10]) / 600 * (self.settings.total_steps - step)
            if minutes >= 2 and self.module.global_rank == 0:
                log.info(f"Time     about {minutes:.0f} more minutes of steps, beside evaluations")

    def on_train_end(self, *_: Any) -> None:
        self.on_train_batch_start()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def snapshot(self) -> dict[str, Any]:
        pending = list(self.module.step_metrics.fetch())
        return {"metrics": list(self.log_file.rows), "pending": pending, "seconds": self.seconds}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.log_file.restore(snapshot["metrics"])
        self.module.step_metrics.fetched = snapshot["pending"]
        self._earlier_seconds, self._resumed_at = snapshot["seconds"], snapshot["step"]

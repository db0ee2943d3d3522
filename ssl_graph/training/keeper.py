"""Keeps a run safe: when to save it, how to stop it, and what it may resume from."""

import logging
import signal
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import distributed as dist

from ssl_graph.errors import InputError, RunError, SavedAndStopped
from ssl_graph.models.checkpoint import load_checkpoint
from ssl_graph.ranks import gather_objects, is_distributed
from ssl_graph.runs.code import code_checksum
from ssl_graph.runs.folder import identity, require_same_run
from ssl_graph.settings import parse_settings
from ssl_graph.training.checkpoint import CheckpointWriter
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.placement import Placement
from ssl_graph.training.recorder import Recorder
from ssl_graph.training.signals import StopRequest
from ssl_graph.training.snapshot import restore, restore_callbacks, snapshot

log = logging.getLogger(__name__)


class Keeper(Callback):
    """Without a `path` it saves nothing, and still stops a run that has gone wrong."""

    def __init__(
        self,
        module: SemiSupervisedModule,
        recorder: Recorder,
        path: Path | None,
        place: Placement,
        callbacks: list[Callback],
    ) -> None:
        self.module, self.recorder, self.path, self.placement = module, recorder, path, place
        self.writer, self.stop = CheckpointWriter(), StopRequest()
        self.settings, split = module.settings, module.data.split
        self.header: dict[str, Any] = {
            "config": self.settings.as_config(),
            "classes": split.dataset.classes,
            "input_shape": list(split.dataset.input_shape),
            "data_checksum": split.fingerprint(),
            "processes": place.processes,
            "code": code_checksum(self.settings),
        }
        if split.dataset.origin:
            self.header["origin_checksum"] = split.fingerprint(split.dataset.origin())
        self._checksum_key = "origin_checksum" if split.dataset.origin else "data_checksum"
        self._group: Any = None
        self.callbacks, self.has_finished = callbacks, False
        self._callback_states: dict[str, torch.Tensor] = {}
        self._deadline = time.monotonic() + self.settings.trainer.max_seconds

    def resume(self) -> None:
        if self.path is None or not self.path.exists():
            return
        stored = load_checkpoint(self.path)
        require_same_run(parse_settings(stored["config"]), self.settings, self.path)
        if stored["data_checksum"] != self.header["data_checksum"]:
            if self._checksum_key not in stored:
                log.warning(
                    f"Warning: the embeddings are not exactly those that {self.path} was trained "
                    "on. On another machine that is rounding. If the data has changed, start anew."
                )
            elif stored[self._checksum_key] != self.header[self._checksum_key]:
                raise InputError(f"the training data is not what {self.path} was trained on")
        self.placement.require_processes(stored["processes"], self.path)
        restore(self.module, stored)
        self._callback_states = stored.get("callbacks", {})
        self.has_finished = stored.get("finished", stored["step"] == self.settings.total_steps)
        self.recorder.restore(stored)
        self._continue_code(stored.get("code", "unknown"))

    def _continue_code(self, earlier: str) -> None:
        """A run that two versions of the code have trained shares a mean with neither's runs."""
        present = self.header["code"]
        if self.has_finished or earlier.endswith(present):
            self.header["code"] = earlier
        else:
            self.header["code"] = f"{earlier}+{present}"
            log.warning("Warning: other code began this run, so a report will list it apart")

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """After their `setup`, or ModelCheckpoint would take its state for another folder's."""
        restore_callbacks(self.callbacks, self._callback_states)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.stop.reinstall()
        self._saved_at, self._saved_step = time.monotonic(), self.module.step
        if is_distributed():
            # On the CPU, so that agreeing on a stop never waits for the GPU.
            timeout = timedelta(minutes=self.settings.trainer.timeout_minutes)
            self._group = dist.new_group(backend="gloo", timeout=timeout)
            mine = (identity(self.settings), self.header[self._checksum_key], self.module.step)
            if any(theirs != mine for theirs in gather_objects(mine, self._group)):
                raise InputError(
                    "the ranks differ in their settings, data or checkpoint. Give every node the "
                    "same command and data, and a run folder that all of them can read."
                )

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        """Here the last step is wholly over, with its validation and the other callbacks."""
        if batch_idx % trainer.accumulate_grad_batches == 0:
            self._between_steps(trainer, new_epoch=batch_idx == 0)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.has_finished = True
        self._between_steps(trainer, new_epoch=True)

    def on_exception(self, *_: Any) -> None:
        self.writer.wait()

    def _between_steps(self, trainer: Trainer, new_epoch: bool) -> None:
        overdue = time.monotonic() - self._saved_at > 60 * self.settings.trainer.checkpoint_minutes
        is_late = time.monotonic() > self._deadline and not self.has_finished
        signal_number, due = self.stop.signal_number or signal.SIGTERM * is_late, overdue
        if self._group is not None:
            flags = torch.tensor([signal_number, due])
            dist.all_reduce(flags, dist.ReduceOp.MAX, group=self._group)
            signal_number, due = flags.tolist()
        ending = bool(signal_number) or self.has_finished
        if ending or ((due or new_epoch) and self.module.step > self._saved_step):
            self._save(trainer)
        self.writer.wait(block=ending)
        if ending and self._group is not None:
            dist.barrier(self._group)  # Or a launcher could end rank 0 when the others exit.
        if signal_number:
            raise SavedAndStopped(signal_number)

    def _save(self, trainer: Trainer) -> None:
        # Every rank takes part: the snapshot checks the losses of all of them.
        content = self.header | self.recorder.snapshot() | snapshot(self.module, self.callbacks)
        # Not the method's buffers, which may start at infinity, as a running minimum does.
        state = [t for key, t in content["state_dict"].items() if not key.startswith("method.")]
        if not torch.stack([tensor.isfinite().all() for tensor in state]).all():
            raise RunError(f"the weights became non-finite at step {self.module.step}")
        if self.path and trainer.is_global_zero:
            self.writer.start(self.path, content | {"finished": self.has_finished})
        self._saved_at, self._saved_step = time.monotonic(), self.module.step

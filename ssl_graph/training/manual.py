"""Gives back what Lightning withholds from a module that optimizes manually.

Lightning would refuse the Trainer's clipping and accumulation, never write a timed checkpoint, log
and reduce in the middle of an accumulated step, and stop broadcasting buffers.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.core.optimizer import do_nothing_closure
from lightning.pytorch.strategies import ParallelStrategy
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import clip_grad_norm_, clip_grad_value_
from torch.optim import Optimizer


class ManualModule(LightningModule):
    """A step is one update of all its optimizers, from `accumulate_grad_batches` batches."""

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False

    def configure_callbacks(self) -> list:
        """Lightning's refusal comes between this hook and `setup`, and looks only at this flag."""
        trainer = self.trainer
        is_refused = bool(trainer.gradient_clip_val) or trainer.accumulate_grad_batches > 1
        self.automatic_optimization = is_refused
        return []

    def setup(self, stage: str) -> None:
        self.automatic_optimization = False
        trainer = self.trainer
        for callback in trainer.checkpoint_callbacks:
            if isinstance(callback, ModelCheckpoint):
                vars(callback)["on_train_batch_end"] = partial(_checkpoint_after_step, callback)
        vars(trainer._logger_connector)["update_train_step_metrics"] = partial(_log_step, trainer)
        vars(trainer.precision_plugin)["_clip_gradients"] = _clip_gradients

    @property
    def starts_step(self) -> bool:
        """Whether the present batch is its step's first."""
        trainer = self.trainer
        return trainer.fit_loop.epoch_loop.batch_idx % trainer.accumulate_grad_batches == 0

    @property
    def ends_step(self) -> bool:
        """Whether the present batch is its step's last."""
        return not self.trainer.fit_loop._should_accumulate()

    def accumulating(self) -> AbstractContextManager:
        """For a backward pass. A step's first one starts afresh, and its last joins the ranks."""
        strategy = self.trainer.strategy
        if self.starts_step:
            self._clear_gradients()
        if self.ends_step or not isinstance(strategy, ParallelStrategy):
            return nullcontext()
        return strategy.block_backward_sync()

    def step_optimizers(self, loss: Tensor, find_gradients: Callable[[], Tensor]) -> None:
        """`find_gradients` serves an optimizer that calls its closure twice, like SAM."""
        wrapped: Any = self.optimizers()
        optimizers, ready = wrapped if isinstance(wrapped, list) else [wrapped], [loss]

        def first_closure() -> Tensor:
            return ready.pop() if ready else find_gradients()

        for each in optimizers:
            closure = first_closure if each is optimizers[0] else do_nothing_closure
            if closure is do_nothing_closure and len(each.param_groups) > 1:
                # Lightning's fine-tuning callbacks add a thawed layer to every optimizer.
                for weight in {*_weights_of(optimizers[0])} & {*_weights_of(each)}:
                    weight.grad = None
            if each is optimizers[-1]:
                each.step(closure)
            else:  # Past its wrapper, which would count the step too.
                self.trainer.strategy.optimizer_step(each.optimizer, closure)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        if self.starts_step and isinstance(self.trainer.model, DistributedDataParallel):
            self.trainer.model.require_forward_param_sync = True  # If it broadcasts buffers at all.

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: Any = None,
        gradient_clip_algorithm: Any = None,
    ) -> None:
        """Lightning's own clipping refuses a fused Adam."""
        if gradient_clip_val:
            clip = clip_grad_value_ if gradient_clip_algorithm == "value" else clip_grad_norm_
            clip(_weights_of(optimizer), gradient_clip_val)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """One that was written under automatic optimization has ϕ's Adam and the step elsewhere."""
        if "graph_optimizer" in checkpoint and "loops" in checkpoint:
            checkpoint["optimizer_states"] += checkpoint.pop("graph_optimizer")
            loop = checkpoint["loops"]["fit_loop"]
            counted = loop["epoch_loop.automatic_optimization.optim_progress"]["optimizer"]["step"]
            loop["epoch_loop.manual_optimization.optim_step_progress"] = counted
        if "loops" in checkpoint:
            _reopen_cut_epoch(checkpoint["loops"]["fit_loop"], self.trainer.accumulate_grad_batches)

    def _clear_gradients(self) -> None:
        for optimizer in self.trainer.optimizers:
            for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
                callback.on_before_zero_grad(self.trainer, self, optimizer)
            self.on_before_zero_grad(optimizer)
            for weight in _weights_of(optimizer):
                weight.grad = None  # Quicker than `zero_grad`, which profiles itself.


class _AsAutomatic:
    """The module, for a ModelCheckpoint. Its path for manual ones ignores the clock, and warns.

    Setting the module's own flag would change `global_step`.
    """

    automatic_optimization = True

    def __init__(self, module: LightningModule) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

    def __call__(self, *inputs: Any) -> Any:
        return self._module(*inputs)


def _reopen_cut_epoch(loop: dict[str, Any], batches_a_step: int) -> None:
    """Lightning counts an epoch that was stopped as finished, and would skip the rest of it."""
    epochs, batches = loop["epoch_progress"], loop["epoch_loop.batch_progress"]
    is_closed = epochs["total"]["processed"] == epochs["total"]["ready"] > 0
    if not is_closed or batches["is_last_batch"]:
        return
    unfinished = batches["current"]["completed"] % batches_a_step  # Their gradients are lost.
    for span in ("total", "current"):
        epochs[span]["processed"] = epochs[span]["completed"] = epochs[span]["processed"] - 1
        batches[span] = {stage: count - unfinished for stage, count in batches[span].items()}


def _clip_gradients(module: Any, optimizer: Optimizer, clip_val: Any, **keys: Any) -> None:
    module.configure_gradient_clipping(optimizer, clip_val, keys["gradient_clip_algorithm"])


def _checkpoint_after_step(callback: Any, trainer: Trainer, module: Any, *batch: Any) -> None:
    """Never within a step, since a checkpoint does not hold the gradients gathered so far."""
    if not trainer.fit_loop._should_accumulate():
        type(callback).on_train_batch_end(callback, trainer, _AsAutomatic(module), *batch)


def _log_step(trainer: Trainer) -> None:
    """Within a step, Lightning would log the last step's values again."""
    if not trainer.fit_loop._should_accumulate():
        type(trainer._logger_connector).update_train_step_metrics(trainer._logger_connector)


def _weights_of(optimizer: Optimizer) -> list[Tensor]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]

"""Setting up Lightning's Trainer and running it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from lightning import Callback, Trainer
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch.nn.parallel import DistributedDataParallel

from ssl_graph.ranks import is_distributed
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.placement import Placement


def fit(module: SemiSupervisedModule, placement: Placement, callbacks: list[Callback]) -> None:
    module.objective.bf16 = placement.bf16
    with _without_advice():
        trainer = Trainer(
            accelerator=placement.accelerator,
            devices=placement.devices,
            num_nodes=placement.nodes,
            strategy=_DDP() if placement.ddp else "auto",
            plugins=[_environment(placement)],
            callbacks=callbacks,
            max_epochs=1,
            benchmark=placement.accelerator == "cuda",
            use_distributed_sampler=False,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        _leave_signals_to_us(trainer)
        trainer.fit(module, datamodule=module.data)
    if placement.ddp and is_distributed():
        torch.distributed.destroy_process_group()
    module.to(trainer.strategy.root_device)  # Lightning leaves it on the CPU.


class _DDP(DDPStrategy):
    def _setup_model(self, model: torch.nn.Module) -> DistributedDataParallel:
        # On the current CUDA stream: Lightning's side stream makes each backward pass wait.
        wrapped = DistributedDataParallel(model, device_ids=self.determine_ddp_device_ids())
        # Whatever updates a buffer averages over the ranks. Set here: the argument was renamed.
        wrapped.broadcast_buffers = False
        return wrapped


class _SLURM(SLURMEnvironment):
    @staticmethod
    def _validate_srun_variables() -> None:
        """Lightning refuses `--ntasks`. We have counted the tasks on each node ourselves."""


def _environment(placement: Placement) -> ClusterEnvironment:
    """Stated, or Lightning would take a single run inside a SLURM job for one rank of many."""
    if placement.rank is None:
        return LightningEnvironment()
    if placement.rank.launcher == "srun":
        return _SLURM(auto_requeue=False)
    return TorchElasticEnvironment()


def _leave_signals_to_us(trainer: Trainer) -> None:
    """Lightning's handling exits 0 without saving, and under DDP waits for the GPU in each step."""
    vars(trainer._signal_connector)["register_signal_handlers"] = lambda: None
    vars(trainer.fit_loop.epoch_loop)["_broadcast_sigterm_tensor"] = lambda: None


@contextmanager
def _without_advice() -> Iterator[None]:
    """Lightning's tips and banners concern choices that this package has made for its users."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=PossibleUserWarning)
            warnings.filterwarnings("ignore", message=".*LeafSpec")
            # What we multiply in float32 is small, and meant to be exact.
            warnings.filterwarnings("ignore", message="TensorFloat32 tensor cores")
            # They differ only along a dimension of size 1, in a grey image's first layer.
            warnings.filterwarnings("ignore", message="Grad strides do not match")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)

"""Setting up Lightning's Trainer and running it."""

import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch.nn.parallel import DistributedDataParallel

from ssl_graph.errors import refusing
from ssl_graph.ranks import is_distributed
from ssl_graph.settings.trainer import LightningKeys
from ssl_graph.training.checkpoint import AtomicIO
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.placement import Placement
from ssl_graph.training.position import Position

log = logging.getLogger(__name__)

_BANNERS = (
    *("pytorch.utilities.rank_zero", "fabric.utilities.rank_zero"),
    *("pytorch.accelerators.cuda", "fabric.utilities.distributed"),
)


def fit(
    module: SemiSupervisedModule,
    placement: Placement,
    callbacks: list[Callback],
    logger: Logger | None = None,
) -> None:
    keys = module.settings.trainer.model_dump(include=set(LightningKeys.model_fields))
    if keys["benchmark"] is None:
        keys["benchmark"] = placement.accelerator == "cuda" and not keys["deterministic"]
    find_unused = "find_unused" in module.settings.trainer.strategy
    timeout = timedelta(minutes=module.settings.trainer.timeout_minutes)
    with _without_advice(), _keeping_torchs_flags(), refusing("trainer", MisconfigurationException):
        trainer = Trainer(
            accelerator=placement.accelerator,
            devices=placement.devices,
            num_nodes=placement.nodes,
            precision="bf16-mixed" if placement.bf16 else "32-true",
            strategy=_DDP(find_unused, timeout) if placement.ddp else "auto",
            plugins=[_environment(placement), AtomicIO()],
            callbacks=[Position(module), *callbacks] if module.step else list(callbacks),
            logger=logger or False,
            default_root_dir=logger.save_dir if logger else None,
            enable_checkpointing=any(isinstance(each, Checkpoint) for each in callbacks),
            enable_progress_bar=any(isinstance(each, ProgressBar) for each in callbacks),
            **keys,
        )
        if logger:
            trainer.logger = logger  # `fast_dev_run` would drop it.
        # Under DDP this waits for the GPU in each step, and Lightning has no switch for it.
        vars(trainer.fit_loop.epoch_loop)["_broadcast_sigterm_tensor"] = lambda: None
        if keys["profiler"]:
            trainer.profiler.filename = "profile"  # type: ignore[attr-defined]
        trainer.fit(module, datamodule=module.data)
    if keys["profiler"] and trainer.is_global_zero:
        for report in Path(trainer.default_root_dir).glob("fit-profile*.txt"):
            log.info(f"Profile  {report}")
    if placement.ddp and is_distributed():
        torch.distributed.destroy_process_group()
    module.to(trainer.strategy.root_device)  # Lightning leaves it on the CPU.


class _DDP(DDPStrategy):
    def __init__(self, find_unused: bool, timeout: timedelta) -> None:
        super().__init__(timeout=timeout)
        self.find_unused = find_unused

    def configure_ddp(self) -> None:
        # On the current CUDA stream: Lightning's side stream makes each backward pass wait.
        options: dict[str, Any] = {"find_unused_parameters": self.find_unused}
        wrapped = DistributedDataParallel(self.model, self.determine_ddp_device_ids(), **options)
        # Whatever updates a buffer averages over the ranks. Set here: the argument was renamed.
        wrapped.broadcast_buffers = False
        self.model = wrapped


class _SLURM(SLURMEnvironment):
    def __init__(self) -> None:
        """Lightning's would refuse `--ntasks`. We have counted the tasks on each node ourselves."""
        self.auto_requeue, self.requeue_signal = False, signal.SIGUSR1


def _environment(placement: Placement) -> ClusterEnvironment:
    """Stated, or Lightning would take a single run inside a SLURM job for one rank of many."""
    if placement.rank is None:
        return LightningEnvironment()
    if placement.rank.launcher == "srun":
        return _SLURM()
    return TorchElasticEnvironment()


@contextmanager
def _keeping_torchs_flags() -> Iterator[None]:
    """Trainer sets them for the whole process, and so for a sweep's later jobs."""
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    try:
        yield
    finally:
        if deterministic != torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)


@contextmanager
def _without_advice() -> Iterator[None]:
    """Lightning's tips and banners concern choices that this package has made for its users."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in _BANNERS]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=PossibleUserWarning)
            warnings.filterwarnings("ignore", message=".*LeafSpec")
            warnings.filterwarnings("ignore", message="Total length of `list`")  # No validation.
            warnings.filterwarnings("ignore", message="Checkpoint directory .* is not empty")
            # What we multiply in float32 is small, and meant to be exact.
            warnings.filterwarnings("ignore", message="TensorFloat32 tensor cores")
            # They differ only along a dimension of size 1, in a grey image's first layer.
            warnings.filterwarnings("ignore", message="Grad strides do not match")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)

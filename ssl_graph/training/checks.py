"""Refusing, before a run starts, the callbacks and Trainer keys that could not work in it."""

from pathlib import Path
from typing import Any

from lightning import Callback

from ssl_graph.errors import InputError
from ssl_graph.networks.layers import MeanOnlyBatchNorm
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.placement import Placement


def check_callback(
    key: str, callback: Any, module: SemiSupervisedModule, folder: Path | None
) -> None:
    if not isinstance(callback, Callback):
        raise InputError(f"{key} must be a subclass of lightning.pytorch.Callback")
    monitor = getattr(callback, "monitor", None) or ""
    if monitor.startswith("test_"):
        raise InputError(f"{key}.monitor={monitor}: the test set is scored once, after training")
    if monitor.startswith("val_") and not len(module.data.split.validation):
        raise InputError(f"{key}.monitor={monitor} needs a dataset.validation_size above 0")
    if folder and (own := getattr(callback, "dirpath", None)) and Path(own) == folder.resolve():
        raise InputError(f"{key}.dirpath is the run's folder, whose last.ckpt it could replace")


def check_trainer_keys(module: SemiSupervisedModule, placement: Placement) -> None:
    settings, keys = module.settings, module.settings.trainer
    if keys.sync_batchnorm and placement.processes > 1:
        if placement.accelerator != "cuda":
            raise InputError("trainer.sync_batchnorm=true: torch offers it on GPUs only")
        if any(isinstance(layer, MeanOnlyBatchNorm) for layer in module.modules()):
            raise InputError(
                f"trainer.sync_batchnorm=true cannot reach the mean-only normalisation of "
                f"model={settings.model.name}"
            )
    if not settings.epoch_batches:
        raise InputError("trainer.limit_train_batches or overfit_batches leaves an epoch no batch")
    interval, by_epoch = keys.val_check_interval, keys.check_val_every_n_epoch is not None
    if isinstance(interval, int) and by_epoch and interval > settings.epoch_batches:
        raise InputError(
            f"trainer.val_check_interval={interval} is longer than an epoch. To count across "
            "epochs, add trainer.check_val_every_n_epoch=null"
        )

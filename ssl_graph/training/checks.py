"""Refusing, before a run starts, the callbacks and Trainer keys that could not work in it."""

from pathlib import Path
from typing import Any

from lightning import Callback
from lightning.pytorch.callbacks import EarlyStopping

from ssl_graph.errors import InputError
from ssl_graph.networks.layers import MeanOnlyBatchNorm
from ssl_graph.runs.metrics import SCORES
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.placement import Placement


def check_callback(
    key: str, callback: Any, module: SemiSupervisedModule, folder: Path | None
) -> None:
    if not isinstance(callback, Callback):
        raise InputError(f"{key} must be a subclass of lightning.pytorch.Callback")
    monitor = getattr(callback, "monitor", None) or ""
    if monitor.startswith("test_"):
        raise InputError(f"{key}.monitor={monitor}: the test set is scored once, and never picks")
    if monitor.startswith("val_"):
        _check_validation_monitor(f"{key}.monitor={monitor}", callback, module)
    if folder and (own := getattr(callback, "dirpath", None)) and Path(own) == folder.resolve():
        raise InputError(f"{key}.dirpath is the run's folder, whose last.ckpt it could replace")


def _check_validation_monitor(key: str, callback: Any, module: SemiSupervisedModule) -> None:
    settings, name = module.settings, callback.monitor.removeprefix("val_")
    if not len(module.data.split.validation) or settings.trainer.limit_val_batches == 0:
        raise InputError(f"{key} needs validation, with a dataset.validation_size above 0")
    targets = [each.target for each in settings.callbacks.values() if each]
    if name not in SCORES and all(target.startswith("lightning.") for target in targets):
        raise InputError(f"{key} is not logged. These are: val_{', val_'.join(SCORES)}")
    best = "min" if name.endswith("error") else "max"
    if name in SCORES and getattr(callback, "mode", best) != best:
        raise InputError(f"{key} is best at its {best}imum: set that callback's mode={best}")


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
    if keys.log_test_error and "test" not in module.data.split.held_out():
        raise InputError("trainer.log_test_error=true, but the data set has no labeled test rows")
    if not settings.epoch_batches:
        raise InputError("trainer.limit_train_batches or overfit_batches leaves an epoch no batch")
    interval, by_epoch = keys.val_check_interval, keys.check_val_every_n_epoch is not None
    if isinstance(interval, int) and by_epoch and interval > settings.epoch_batches:
        raise InputError(
            f"trainer.val_check_interval={interval} is longer than an epoch. To count across "
            "epochs, add trainer.check_val_every_n_epoch=null"
        )


def has_stopped_early(callback: Callback) -> bool:
    """Whether an EarlyStopping has ended the run by its own rule."""
    if not isinstance(callback, EarlyStopping):
        return False
    return callback.stopped_epoch > 0 or callback.wait_count >= callback.patience

"""The keys under `trainer`: Lightning's own, ours, and those that a run cannot take."""

import math
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from ssl_graph.settings.section import Section, Share

NO_FP16 = "fp16's loss scaler cannot serve the graph's optimizer too: use 32 or bf16-mixed"

_Batches = NonNegativeInt | Share
# Trainer's arguments that a run cannot take, and why.
_REFUSED = {
    "limit_test_batches": "the test error is always that of the whole test set",
    "limit_predict_batches": "a run has no predict stage",
    "enable_checkpointing": "last.ckpt is always written, and callbacks=model_checkpoint adds more",
    "default_root_dir": "the run's folder is hydra.run.dir",
    "use_distributed_sampler": "each rank always draws its own batches",
    "reload_dataloaders_every_n_epochs": "a batch depends on the seed and the step alone",
    "logger": "choose one with logger=wandb, csv or tensorboard",
    "callbacks": "add one with callbacks=NAME or +callbacks.NAME._target_=CLASS",
    **dict.fromkeys(
        ("plugins", "barebones", "model_registry", "enable_autolog_hparams"),
        "it would replace how a run is saved or logged. Use ssl_graph.build with your own Trainer",
    ),
}


class LightningKeys(Section):
    """Trainer's arguments that reach it as they are. None leaves Lightning's default."""

    max_epochs: PositiveInt | Literal[-1]
    log_every_n_steps: PositiveInt
    gradient_clip_val: PositiveFloat | None
    gradient_clip_algorithm: Literal["norm", "value"] | None = None
    max_steps: PositiveInt | Literal[-1] = -1
    min_epochs: NonNegativeInt | None = None
    min_steps: NonNegativeInt | None = None
    accumulate_grad_batches: PositiveInt = 1
    fast_dev_run: bool | NonNegativeInt = False
    overfit_batches: _Batches = 0
    limit_train_batches: PositiveInt | Annotated[float, Field(gt=0, le=1)] | None = None
    limit_val_batches: _Batches | None = None
    val_check_interval: PositiveInt | Annotated[float, Field(gt=0, le=1)] | None = None
    check_val_every_n_epoch: PositiveInt | None = 1
    num_sanity_val_steps: Annotated[int, Field(ge=-1)] = 0
    profiler: Literal["simple", "advanced", "pytorch"] | None = None
    deterministic: bool | Literal["warn"] | None = None
    benchmark: bool | None = None
    detect_anomaly: bool = False
    sync_batchnorm: bool = False
    enable_model_summary: bool = False
    inference_mode: bool = True


class TrainerSettings(LightningKeys):
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"]
    devices: PositiveInt | Literal["auto", -1] | Annotated[list[int], Field(min_length=1)]
    num_nodes: PositiveInt
    strategy: Literal["auto", "ddp", "ddp_find_unused_parameters_true"]
    precision: Literal["auto", 32, "32", "32-true", "bf16", "bf16-mixed"]
    checkpoint_minutes: NonNegativeFloat
    enable_progress_bar: bool
    data_on_device: bool | Literal["auto"]
    log_test_error: bool = False
    timeout_minutes: PositiveFloat = 30.0
    stand_in_device: bool = False
    # Not Lightning's own, which would pass a run that it cut short for a finished one.
    max_time: Annotated[str, Field(pattern=r"^\d+:\d\d:\d\d:\d\d$")] | None = None

    @property
    def max_seconds(self) -> float:
        if self.max_time is None:
            return math.inf
        days, hours, minutes, seconds = map(int, self.max_time.split(":"))
        return ((24 * days + hours) * 60 + minutes) * 60 + seconds

    @model_validator(mode="before")
    @classmethod
    def _no_refused_keys(cls, keys: Any) -> Any:
        for key in sorted(_REFUSED.keys() & keys) if isinstance(keys, dict) else ():
            raise ValueError(f"{key} cannot be set: {_REFUSED[key]}")
        return keys

    @field_validator("precision", mode="before")
    @classmethod
    def _no_fp16(cls, precision: Any) -> Any:
        if str(precision).startswith("16"):
            raise ValueError(NO_FP16)
        return precision

    @model_validator(mode="after")
    def _has_an_end(self) -> "TrainerSettings":
        if self.max_epochs == self.max_steps == -1:
            raise ValueError("the ramps are shares of the run, so it needs a length: set max_steps")
        return self

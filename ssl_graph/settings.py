"""The schema of a resolved config: what each key may hold.

The values live in conf/. A key that joins the schema later needs a default here which keeps the
earlier behaviour, because stored runs are read through the same schema.
"""

import json
import math
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
    validate_call,
)

from ssl_graph.errors import InputError
from ssl_graph.old_names import NEW_NAMES

Share = Annotated[float, Field(ge=0, le=1)]
ProperShare = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

NO_FP16 = "fp16's loss scaler cannot serve the graph's optimizer too: use 32 or bf16-mixed"

checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
"""Holds a constructor's arguments to their annotations, so that a bad setting is named."""


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True, frozen=True)


class Component(_Section):
    """Something to construct: a `_target_`, and its arguments as further keys."""

    model_config = ConfigDict(extra="allow")

    target: str = Field(alias="_target_")
    name: str = "custom"

    @field_validator("target")
    @classmethod
    def _by_its_new_name(cls, target: str) -> str:
        return NEW_NAMES.get(target, target)

    @model_validator(mode="after")
    def _finite(self) -> "Component":
        for key, value in self.arguments.items():
            try:
                json.dumps(value, allow_nan=False)
            except ValueError:
                raise ValueError(f"{key}={value} should be a finite number") from None
        return self

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class DatasetSettings(Component):
    labels_per_class: PositiveInt | list[PositiveInt] | None
    validation_size: NonNegativeInt | None


class SplitSettings(_Section):
    imbalance: PositiveFloat = 1.0
    unlabeled_imbalance: PositiveFloat = 1.0
    unlabeled_per_class: PositiveInt | None = None
    unlabeled_classes: list[str | int] = []
    labeled_indices: str | None = None
    keep_labels: bool = False


class BatchSettings(_Section):
    labeled: PositiveInt | Literal["all"]
    unlabeled: Annotated[int, Field(ge=2)]


class LossSettings(_Section):
    scale: NonNegativeFloat
    consistency_weight: NonNegativeFloat
    consistency_ramp: bool
    mu: NonNegativeFloat = 1.0
    pairs: Literal["all", "half"]
    graph_rows: Literal["unlabeled", "all"]
    logit_adjustment: NonNegativeFloat = 0.0


class PropagationSettings(_Section):
    features: Component
    every: PositiveInt
    fixed_weight: NonNegativeFloat
    weight: NonNegativeFloat
    smoothing: ProperShare
    n_neighbors: PositiveInt
    class_shares: Literal["equal"] | list[PositiveFloat] | None
    linear_weight: Share = 0.0
    sharpening: bool = True


class RampSettings(_Section):
    up: Share
    down: Share
    losses_up: Share | None = None

    @model_validator(mode="after")
    def _fit_in_the_run(self) -> "RampSettings":
        if self.up + self.down > 1:
            raise ValueError("ramp.up and ramp.down add up to more than the whole run")
        return self


class AverageSettings(_Section):
    decay: ProperShare
    ramp_up_decay: ProperShare


class AugmentSettings(_Section):
    normalize: Literal["per_image", "per_channel", "none"]
    shift: NonNegativeInt
    flip: bool
    rotate: NonNegativeFloat
    scale: ProperShare
    shear: NonNegativeFloat
    border: Literal["reflect", "repeat"]
    noise: NonNegativeFloat
    strong: Literal["digits", "photographs"]
    strong_operations: NonNegativeInt
    cutout: Share
    weak_view: Component | None = None
    strong_view: Component | None = None


class OptimizerSettings(_Section):
    """With a `_target_`, further keys are its arguments."""

    model_config = ConfigDict(extra="allow")

    name: str = "custom"
    target: str | None = Field(None, alias="_target_")
    lr: PositiveFloat
    momentum: ProperShare = 0.0
    final_momentum: ProperShare = 0.0
    nesterov: bool = False
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["ramp", "cosine"] = "ramp"
    cosine_end: ProperShare = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> "OptimizerSettings":
        if self.nesterov and not self.momentum:
            raise ValueError("nesterov=true needs a momentum above 0")
        if self.target is None and self.name not in ("adam", "sgd"):
            raise ValueError(f"name={self.name} is neither adam nor sgd, and has no _target_")
        if self.target is None and self.model_extra:
            raise ValueError(f"{min(self.model_extra)}: unknown key")
        return self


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


class LightningKeys(_Section):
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


class LoggerSettings(_Section):
    name: Literal["wandb", "csv", "tensorboard"]
    run_name: str | None = None
    notes: str | None = None
    project: str | None = None
    entity: str | None = None
    group: str | None = None
    tags: list[str] = []
    log_model: bool = False


class Settings(_Section):
    dataset: DatasetSettings
    split: SplitSettings = SplitSettings()
    method: Component
    graph: Component | None = None
    propagation: PropagationSettings | None = None
    model: Component
    center_logits: bool = False
    init_from: str | None = None
    features: Component | None = None
    graph_weight: NonNegativeFloat | None = Field(alias="lambda")
    margin: NonNegativeFloat
    seed: Seed
    split_seed: Seed
    steps_per_epoch: PositiveInt
    batch: BatchSettings
    loss: LossSettings
    ramp: RampSettings
    average: AverageSettings
    augment: AugmentSettings
    optimizer: OptimizerSettings
    trainer: TrainerSettings
    callbacks: dict[str, Component | None] = {}
    compile: bool
    logger: LoggerSettings
    data_dir: str | None

    @property
    def epoch_batches(self) -> int:
        """As Lightning's limits leave them."""
        trainer = self.trainer
        batches = self.steps_per_epoch * trainer.accumulate_grad_batches
        limit = (
            trainer.fast_dev_run or trainer.overfit_batches or trainer.limit_train_batches or 1.0
        )
        return min(batches, int(limit)) if isinstance(limit, int) else int(limit * batches)

    @property
    def epoch_steps(self) -> int:
        return math.ceil(self.epoch_batches / self.trainer.accumulate_grad_batches)

    @property
    def total_steps(self) -> int:
        trainer = self.trainer
        if trainer.fast_dev_run:
            return self.epoch_steps
        limits = trainer.max_epochs * self.epoch_steps, trainer.max_steps
        return min(limit for limit in limits if limit >= 0)

    def as_config(self) -> dict[str, Any]:
        """Plain containers under the config's own keys, as runs store them."""
        return self.model_dump(by_alias=True)


def parse_settings(config: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        raise InputError(describe(error, config)) from None


def describe(error: ValidationError, given: dict[str, Any], prefix: str = "") -> str:
    """One line for each bad key of `given`."""
    problems: dict[str, list[str]] = {}
    for detail in error.errors():
        path, value = [], given
        # Pydantic appends the branch of a union to the location; keep the config's keys only.
        for part in map(str, detail["loc"]):
            if not isinstance(value, dict):
                break
            path.append(part)
            value = value.get(part, "")
        unknown = detail["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        key = prefix + ".".join(path) + ("" if isinstance(value, dict) else f"={value}")
        message = detail["msg"].removeprefix("Input ").removeprefix("Value error, ")
        problems.setdefault(key, []).append("unknown key" if unknown else message)
    return "\n".join(f"{key}: {', or '.join(texts)}" for key, texts in problems.items())

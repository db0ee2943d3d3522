"""The schema of a resolved config: what each key may hold.

The values live in conf/. A key that joins the schema later needs a default here which keeps the
earlier behaviour, because stored runs are read through the same schema.
"""

import json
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
    labels_per_class: PositiveInt | None
    validation_size: NonNegativeInt | None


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


class PropagationSettings(_Section):
    features: Component
    every: PositiveInt
    fixed_weight: NonNegativeFloat
    weight: NonNegativeFloat
    smoothing: ProperShare
    n_neighbors: PositiveInt
    class_shares: Literal["equal"] | list[PositiveFloat] | None


class RampSettings(_Section):
    up: Share
    down: Share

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


class OptimizerSettings(_Section):
    name: Literal["adam", "sgd"]
    lr: PositiveFloat
    momentum: ProperShare
    final_momentum: ProperShare
    nesterov: bool = False
    weight_decay: NonNegativeFloat
    schedule: Literal["ramp", "cosine"]
    cosine_end: ProperShare

    @model_validator(mode="after")
    def _nesterov_has_momentum(self) -> "OptimizerSettings":
        if self.nesterov and not self.momentum:
            raise ValueError("nesterov=true needs a momentum above 0")
        return self


class TrainerSettings(_Section):
    max_epochs: PositiveInt
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"]
    devices: PositiveInt | Literal["auto", -1] | Annotated[list[int], Field(min_length=1)]
    num_nodes: PositiveInt
    strategy: Literal["auto", "ddp"]
    precision: Literal["auto", 32, "32", "32-true", "bf16", "bf16-mixed"]
    gradient_clip_val: PositiveFloat | None
    log_every_n_steps: PositiveInt
    checkpoint_minutes: NonNegativeFloat
    enable_progress_bar: bool
    data_on_device: bool | Literal["auto"]


class LoggerSettings(_Section):
    name: Literal["wandb", "csv"]
    project: str | None = None
    entity: str | None = None
    group: str | None = None
    tags: list[str] = []
    log_model: bool = False


class Settings(_Section):
    dataset: DatasetSettings
    method: Component
    graph: Component | None = None
    propagation: PropagationSettings | None = None
    model: Component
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
    compile: bool
    logger: LoggerSettings
    data_dir: str | None

    @property
    def total_steps(self) -> int:
        return self.trainer.max_epochs * self.steps_per_epoch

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

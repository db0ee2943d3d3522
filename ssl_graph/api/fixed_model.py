"""A model on fixed features as a run stores it: a JSON header and plain arrays, in one .npz."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.features.steps import STEP_KINDS, Step, apply_steps
from ssl_graph.runs.atomic import write_arrays
from ssl_graph.runs.formats import FORMAT, check_format, read_arrays

_STAGES = ("to_features", "to_probabilities")


@dataclass(frozen=True)
class FixedModel:
    """Predicts without the training data, and without the estimator that it came from."""

    to_features: list[Step]
    to_probabilities: list[Step]
    classes: list[str]
    input_shape: tuple[int, ...]

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features and class probabilities, for examples in the form of `Rows.x`."""
        if x.shape[1:] != self.input_shape:
            raise InputError(
                f"the model takes examples of shape {self.input_shape}, not {x.shape[1:]}"
            )
        features = apply_steps(self.to_features, x)
        if not np.isfinite(features).all():
            raise InputError("the examples hold NaN or infinity")
        return features, apply_steps(self.to_probabilities, features)

    def save(self, path: Path) -> None:
        kinds = {step: kind for kind, step in STEP_KINDS.items()}
        header = {"format": FORMAT, "classes": self.classes, "input_shape": self.input_shape}
        arrays: dict[str, Any] = {}
        for stage in _STAGES:
            described = []
            for number, step in enumerate(getattr(self, stage)):
                own = {k: v for k, v in vars(step).items() if isinstance(v, np.ndarray)}
                values = {k: v for k, v in vars(step).items() if k not in own}
                arrays |= {f"{stage}.{number}.{name}": array for name, array in own.items()}
                described.append({"kind": kinds[type(step)], "values": values})
            header[stage] = described
        write_arrays(path, {"header": json.dumps(header), **arrays})


def load_fixed_model(path: Path) -> FixedModel:
    arrays = read_arrays(path)
    try:
        header = json.loads(str(arrays.get("header", "null")))
    except ValueError as error:
        raise InputError(f"{path} is truncated or corrupt ({error})") from error
    check_format(header, path, ("classes", "input_shape", *_STAGES))

    def restore(prefix: str, kind: str, values: dict[str, Any]) -> Step:
        if kind not in STEP_KINDS:
            raise InputError(f"{path} has a step {kind!r} from a later release. Upgrade ssl-graph.")
        own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        return STEP_KINDS[kind](**values, **own)

    try:
        to_features, to_probabilities = (
            [restore(f"{stage}.{number}.", **step) for number, step in enumerate(header[stage])]
            for stage in _STAGES
        )
    except TypeError as error:
        raise InputError(f"{path} is truncated or corrupt ({error})") from error
    shape = tuple(header["input_shape"])
    return FixedModel(to_features, to_probabilities, header["classes"], shape)

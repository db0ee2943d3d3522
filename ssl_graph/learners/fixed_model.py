"""A model on fixed features as a run stores it: a JSON header and plain arrays, in one .npz."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError, refusing
from ssl_graph.estimators.poisson.vote import NeighborVote
from ssl_graph.features import transforms
from ssl_graph.features.gradients import GradientHistograms
from ssl_graph.features.patches import PatchResponses
from ssl_graph.features.transforms import Transform, apply_transforms
from ssl_graph.features.upright import Upright
from ssl_graph.learners.learner import Model
from ssl_graph.runs.atomic import write_arrays
from ssl_graph.runs.formats import FORMAT, check_format, read_arrays

# Stored models hold these names and the transforms' field names, so none of them may change.
TRANSFORM_KINDS: dict[str, type[Transform]] = {
    "flatten": transforms.Flatten,
    "linear": transforms.Linear,
    "rbf": transforms.Rbf,
    "upright": Upright,
    "unit_length": transforms.UnitLength,
    "gradient_histograms": GradientHistograms,
    "patch_responses": PatchResponses,
    "softmax": transforms.Softmax,
    "neighbor_vote": NeighborVote,
}
_STAGES = ("to_features", "to_probabilities")


@dataclass(frozen=True)
class FixedModel(Model):
    """Predicts without the estimator that it came from, which is not saved."""

    to_features: list[Transform]
    to_probabilities: list[Transform]
    classes: list[str]
    input_shape: tuple[int, ...]
    estimator: Any = None

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if x.shape[1:] != self.input_shape:
            raise InputError(
                f"the model takes examples of shape {self.input_shape}, not {x.shape[1:]}"
            )
        features = apply_transforms(self.to_features, x)
        if not np.isfinite(features).all():
            raise InputError("the examples hold NaN or infinity")
        return features, apply_transforms(self.to_probabilities, features)

    def save(self, path: Path) -> None:
        kinds = {transform: kind for kind, transform in TRANSFORM_KINDS.items()}
        header = {"format": FORMAT, "classes": self.classes, "input_shape": self.input_shape}
        arrays: dict[str, Any] = {}
        for stage in _STAGES:
            described = []
            for number, transform in enumerate(getattr(self, stage)):
                own = {k: v for k, v in vars(transform).items() if isinstance(v, np.ndarray)}
                values = {k: v for k, v in vars(transform).items() if k not in own}
                arrays |= {f"{stage}.{number}.{name}": array for name, array in own.items()}
                described.append({"kind": kinds[type(transform)], "values": values})
            header[stage] = described
        write_arrays(path, {"header": json.dumps(header), **arrays})


def load_fixed_model(path: Path) -> FixedModel:
    arrays = read_arrays(path)
    with refusing(f"{path} is truncated or corrupt", ValueError):
        header = json.loads(str(arrays.get("header", "null")))
    check_format(header, path, ("classes", "input_shape", *_STAGES))

    def restore(prefix: str, kind: str, values: dict[str, Any]) -> Transform:
        if kind not in TRANSFORM_KINDS:
            raise InputError(f"{path} has a {kind!r} from a later release. Upgrade ssl-graph.")
        own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        return TRANSFORM_KINDS[kind](**values, **own)

    def stage(name: str) -> list[Transform]:
        with refusing(f"{path} is truncated or corrupt", TypeError):
            return [restore(f"{name}.{i}.", **stored) for i, stored in enumerate(header[name])]

    first, second = map(stage, _STAGES)
    return FixedModel(first, second, header["classes"], tuple(header["input_shape"]))

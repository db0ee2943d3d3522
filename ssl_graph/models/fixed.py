"""A model on fixed features as a run stores it: a JSON header and plain arrays, in one .npz."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError, refusing
from ssl_graph.estimators.auto.forest import Forest
from ssl_graph.estimators.poisson.vote import NeighborVote
from ssl_graph.features import transforms
from ssl_graph.features.gradients import GradientHistograms
from ssl_graph.features.patches import PatchResponses
from ssl_graph.features.transforms import Transform, apply_transforms, within
from ssl_graph.features.upright import Upright
from ssl_graph.models.model import Model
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
    "sigmoid": transforms.Sigmoid,
    "neighbor_vote": NeighborVote,
    "shaped": transforms.Shaped,
    "span": transforms.Span,
    "arcsinh": transforms.Arcsinh,
    "picked": transforms.Picked,
    "rectified": transforms.Rectified,
    "clipped": transforms.Clipped,
    "power": transforms.Power,
    "raised": transforms.Raised,
    "exp": transforms.Exp,
    "interval": transforms.Interval,
    "branches": transforms.Branches,
    "forest": Forest,
}
_STAGES = ("to_features", "to_probabilities", "to_embedding")


@dataclass(frozen=True)
class FixedModel(Model):
    """Predicts without the estimator that it came from."""

    to_features: list[Transform]
    to_probabilities: list[Transform]
    classes: list[str]
    input_shape: tuple[int, ...]
    to_embedding: Sequence[Transform] = ()  # From the features, if it has better ones to show.
    fitted: Mapping[str, Any] = field(default_factory=dict)

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = self._features(x)
        return self._embedded(features), apply_transforms(self.to_probabilities, features)

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self._embedded(self._features(x))

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return apply_transforms(self.to_probabilities, self._features(x))

    def _embedded(self, features: np.ndarray) -> np.ndarray:
        return apply_transforms(self.to_embedding, features) if self.to_embedding else features

    def _features(self, x: np.ndarray) -> np.ndarray:
        if x.shape[1:] != self.input_shape:
            raise InputError(
                f"the model takes examples of shape {self.input_shape}, not {x.shape[1:]}"
            )
        features = apply_transforms(self.to_features, x)
        if not np.isfinite(features).all():
            raise InputError("the examples hold NaN or infinity")
        return features

    def steps(self) -> Iterator[Transform]:
        """All that lead to the probabilities, those within branches too."""
        return within([*self.to_features, *self.to_probabilities])

    @property
    def holds_rows(self) -> bool:
        return holds_rows([*self.to_features, *self.to_probabilities])

    @property
    def remembered_rows(self) -> int:
        rows = (
            t.rows if isinstance(t, NeighborVote) else t.landmarks
            for t in self.steps()
            if isinstance(t, NeighborVote | transforms.Rbf)
        )
        return max(map(len, rows), default=0)

    def save(self, path: Path) -> None:
        kinds = {transform: kind for kind, transform in TRANSFORM_KINDS.items()}
        arrays: dict[str, Any] = {}

        def described(prefix: str, transform: Transform) -> dict[str, Any]:
            own = {k: v for k, v in vars(transform).items() if isinstance(v, np.ndarray)}
            values = {k: v for k, v in vars(transform).items() if k not in own}
            arrays.update({f"{prefix}.{name}": array for name, array in own.items()})
            if "chains" in values:
                values["chains"] = [
                    chain(f"{prefix}/{i}", c) for i, c in enumerate(values["chains"])
                ]
            return {"kind": kinds[type(transform)], "values": values}

        def chain(prefix: str, steps: Sequence[Transform]) -> list[dict[str, Any]]:
            return [described(f"{prefix}.{number}", step) for number, step in enumerate(steps)]

        header = {"format": FORMAT, "classes": self.classes, "input_shape": self.input_shape}
        header |= {stage: chain(stage, getattr(self, stage)) for stage in _STAGES}
        write_arrays(path, {"header": json.dumps({**header, **self.fitted}), **arrays})


def holds_rows(steps: Sequence[Transform]) -> bool:
    """A tree counts too, since it is split at the values of the rows that it was grown on."""
    return any(isinstance(step, NeighborVote | transforms.Rbf | Forest) for step in within(steps))


def load_fixed_model(path: Path) -> FixedModel:
    arrays = read_arrays(path)
    with refusing(f"{path} is truncated or corrupt", ValueError):
        header = json.loads(str(arrays.get("header", "null")))
    check_format(header, path, ("classes", "input_shape", "to_features", "to_probabilities"))

    def restore(prefix: str, kind: str, values: dict[str, Any]) -> Transform:
        if kind not in TRANSFORM_KINDS:
            raise InputError(f"{path} has a {kind!r} from a later release. Upgrade ssl-graph.")
        own = {k.rpartition(".")[2]: v for k, v in arrays.items() if k.rpartition(".")[0] == prefix}
        if "chains" in values:
            values["chains"] = [chain(f"{prefix}/{i}", c) for i, c in enumerate(values["chains"])]
        return TRANSFORM_KINDS[kind](**values, **own)

    def chain(prefix: str, steps: list[dict[str, Any]]) -> list[Transform]:
        with refusing(f"{path} is truncated or corrupt", TypeError):
            return [restore(f"{prefix}.{i}", **stored) for i, stored in enumerate(steps)]

    stages = {stage: chain(stage, header.pop(stage, [])) for stage in _STAGES}
    classes, shape = header.pop("classes"), tuple(header.pop("input_shape"))
    del header["format"]  # What is left is the task's.
    return FixedModel(**stages, classes=classes, input_shape=shape, fitted=header)

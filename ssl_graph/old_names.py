"""Where the classes and functions that releases named have moved.

Stored configs name them as a `_target_`, and pickled estimators by their module.
"""

import pkgutil
import sys
from types import ModuleType
from typing import Any

# Keys that a released choice has gained. A `_target_` in its place need not take them.
LATER_KEYS = {
    ("features", "pretrained"): {"layers", "precision", "prefix"},
    ("graph", "autoencoder"): {"label_weight", "propagated_weight", "propagate_every"},
    ("graph", "teacher"): {"propagated_weight", "propagate_every"},
    ("method", "ict"): {"same_views"},
}
_LINEAR = ("BayesClassifier", "IncrementalClassifier", "KMeansClassifier", "LogSumExpClassifier")
_MOVED = {
    "api.custom.custom": "inputs.custom.custom",
    "api.fixed_model.FixedModel": "learners.fixed_model.FixedModel",
    "api.graph_net.GraphNetClassifier": "learners.graph_net.GraphNetClassifier",
    "api.model.Model": "learners.pipeline.Pipeline",
    "estimators.clustering.LogSumExpClustering": "LogSumExpClustering",
    "estimators.packing.Moments": "estimators.linear.packing.Moments",
    "estimators.poisson.PoissonClassifier": "PoissonClassifier",
    "features.columns.Column": "inputs.tabular.columns.Column",
    "features.embeddings.Pretrained": "inputs.pretrained.choice.Pretrained",
    "features.encoders.Embeddings": "inputs.images.Embeddings",
    "features.encoders.Pixels": "inputs.images.Pixels",
    "features.encoders.Standardized": "inputs.arrays.Standardized",
    "features.encoders.Table": "inputs.tabular.encoder.Columns",
    "features.encoders.Unchanged": "inputs.arrays.Unchanged",
    "features.vote.NeighborVote": "estimators.poisson.vote.NeighborVote",
    **{f"estimators.linear.{name}": name for name in _LINEAR},
    **{
        f"features.steps.{name}": f"features.transforms.{name}"
        for name in ("Flatten", "Linear", "Rbf", "Softmax", "UnitLength")
    },
}
NEW_NAMES = {f"ssl_graph.{old}": f"ssl_graph.{new}" for old, new in _MOVED.items()}
_NOW_PACKAGES = {"ssl_graph.estimators.linear", "ssl_graph.estimators.poisson"}


def moved_from(module: str) -> Any:
    """A `__getattr__` for `module` that finds what it once held."""

    def find(name: str) -> Any:
        if (old := f"{module}.{name}") not in NEW_NAMES:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return pkgutil.resolve_name(NEW_NAMES[old])

    return find


def keep_old_modules_importable() -> None:
    for name in {"ssl_graph.api", *(old.rpartition(".")[0] for old in NEW_NAMES)} - _NOW_PACKAGES:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(__getattr__=moved_from(name), __path__=[])

"""Semi-supervised learning from a few labels.

The names in `__all__` are the public Python interface. Subpackages are private, except
for the protocols and `_target_` paths that the docs name.
"""

from importlib import import_module
from typing import Any

# Resolved on first use: torch and scikit-learn take seconds to import.
_HOMES: dict[str, str] = {
    "AutoClassifier": "ssl_graph.estimators.auto.classifier",
    "AutoRegressor": "ssl_graph.estimators.number.regressor",
    "BayesClassifier": "ssl_graph.estimators.linear.classifiers",
    "GraphNetClassifier": "ssl_graph.learners.graph_net",
    "IncrementalClassifier": "ssl_graph.estimators.linear.classifiers",
    "KMeansClassifier": "ssl_graph.estimators.linear.classifiers",
    "LabelingSession": "ssl_graph.labeling.session",
    "LogSumExpClassifier": "ssl_graph.estimators.linear.classifiers",
    "LogSumExpClustering": "ssl_graph.estimators.linear.clustering",
    "PoissonClassifier": "ssl_graph.estimators.poisson.classifier",
    "TagClassifier": "ssl_graph.estimators.tags.classifier",
    "build": "ssl_graph.learners.building",
    "load": "ssl_graph.models.pipeline",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ssl_graph' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

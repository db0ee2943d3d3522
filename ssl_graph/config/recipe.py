"""The settings that suit a user's data, wherever the user's own overrides leave a choice."""

from collections.abc import Sequence
from typing import Literal

from ssl_graph.config.compose import compose_settings
from ssl_graph.config.construct import is_estimator

Kind = Literal["photographs", "small images", "columns"]

# Half of each prediction from logistic regression: the graph alone falls behind it on tables.
LINEAR_WEIGHT = 0.5
_FEATURES = {"photographs": "pretrained", "small images": "pca", "columns": "raw"}


def kind_of_array(shape: tuple[int, ...]) -> Kind:
    if len(shape) == 2:
        return "columns"
    return "photographs" if min(shape[2:]) >= 64 else "small images"


def choose_recipe(kind: Kind, overrides: Sequence[str]) -> list[str]:
    """Overrides for `train.py dataset=custom`, ending with the user's own."""
    given = dict(override.lstrip("+").partition("=")[::2] for override in overrides)
    if "experiment" in given and "method" not in given:
        return list(overrides)  # It is a whole recipe itself.
    method = given.get("method", "poisson")
    chosen = {"method": method}
    if is_estimator(compose_settings([f"method={method}"])):
        chosen["features"] = _FEATURES[kind]
        if method == "poisson":
            chosen["method.linear_weight"] = str(LINEAR_WEIGHT)
    else:
        if kind == "photographs" and given.get("model", "mlp") == "mlp":
            chosen["features"] = "pretrained"
        if kind == "columns" or (chosen | given).get("features") == "pretrained":
            chosen["model"] = "mlp"
        elif kind == "photographs":
            chosen["augment.shift"] = "2"
    return [*(f"{key}={value}" for key, value in chosen.items() if key not in given), *overrides]

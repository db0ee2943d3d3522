"""The settings that suit a user's data, wherever the user's own overrides leave a choice."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ssl_graph.config.compose import compose_settings
from ssl_graph.inputs.source import RECIPES, Recipe
from ssl_graph.settings import Component, Settings
from ssl_graph.settings.targets import CONFIG_DIR, is_estimator, targets_in

# Half of each prediction from logistic regression: the graph alone falls behind it on tables.
LINEAR_WEIGHT = 0.5

log = logging.getLogger(__name__)


def custom_settings(
    recipe: Recipe, overrides: Sequence[str], config_dir: Path | None = None
) -> Settings:
    """For `dataset=custom`. The caller fills in the data's keys."""
    chosen = _completed(recipe, overrides, [CONFIG_DIR, *filter(None, [config_dir])])
    settings = compose_settings(
        ["dataset=custom", "dataset.path=.", "logger=csv", *chosen], config_dir
    )
    log.info(f"Recipe   {' '.join(chosen)}")
    return settings


def _completed(recipe: Recipe, overrides: Sequence[str], folders: list[Path]) -> list[str]:
    given = dict(override.lstrip("+").partition("=")[::2] for override in overrides)
    if given.get("model") == "pretrained" and "experiment" not in given:
        return ["experiment=finetune", *overrides]
    if "experiment" in given and ("method" not in given or given["experiment"] == "finetune"):
        return list(overrides)  # It is a whole recipe itself.
    method = given.get("method", "auto")
    chosen = {"method": method}
    if _is_on_fixed_features(method, folders):
        chooses = (
            method == "auto" and recipe.features == "pca" and "features.components" not in given
        )
        chosen["features"] = "raw" if chooses else recipe.features
        if method == "poisson":
            chosen["method.linear_weight"] = str(LINEAR_WEIGHT)
    else:
        if recipe.features == "pretrained" and given.get("model", "mlp") == "mlp":
            chosen["features"] = "pretrained"
        embedded = (chosen | given).get("features") == "pretrained"
        is_of_pixels = embedded and "model" not in recipe.network
        chosen |= (RECIPES["columns"] if is_of_pixels else recipe).network
    return [*(f"{key}={value}" for key, value in chosen.items() if key not in given), *overrides]


def _is_on_fixed_features(method: str, folders: list[Path]) -> bool:
    """Hydra is left to refuse a method that has no file."""
    stem = method.strip("'\"").removesuffix(".yaml")
    files = (file for each in folders for file in each.glob("method/*.yaml") if file.stem == stem)
    return any(is_estimator(Component(_target_=t)) for file in files for t in targets_in(file))

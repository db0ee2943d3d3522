"""A sweep's jobs, grouped by the settings in which they differ."""

import json
import math
import statistics
from dataclasses import dataclass
from typing import Any

from ssl_graph.report.parts import Spread
from ssl_graph.runs.folder import identity
from ssl_graph.settings import parse_settings

SEEDS = ("seed", "split_seed")
LABELS = "dataset.labels_per_class"
ABSENT = "none"
_CHOICES = ("dataset", "method", "graph", "propagation", "model", "features", "optimizer")


@dataclass(frozen=True)
class Setting:
    """The results of runs that differ in their seeds alone."""

    keys: dict[str, str]  # Those that tell it from the sweep's other settings.
    implied: dict[str, str]  # Those that differ too, but only along with a choice.
    results: list[dict[str, Any]]

    def values(self, measure: str) -> list[float]:
        return [result[measure] for result in self.results if result.get(measure) is not None]

    def spread(self, measure: str) -> Spread | None:
        if not (values := self.values(measure)):
            return None
        return Spread(statistics.fmean(values), statistics.stdev(values) if values[1:] else None)

    def name(self, without: tuple[str, ...] = ()) -> str:
        return " ".join(f"{key}={value}" for key, value in self.keys.items() if key not in without)


def ranked_settings(results: list[dict[str, Any]]) -> list[Setting]:
    """Within each data set, and by validation error alone: the test set never picks a setting."""
    described = [setting_of(result) for result in results]
    telling, implied = _varying_keys(described)
    settings: dict[str, Setting] = {}
    for keys, result in zip(described, results, strict=True):
        own, others = ({key: keys.get(key, ABSENT) for key in part} for part in (telling, implied))
        settings.setdefault(repr(own), Setting(own, others, [])).results.append(result)
    return sorted(
        settings.values(),
        key=lambda one: (one.keys.get("dataset"), (one.spread("val_error") or [math.inf])[0]),
    )


def setting_of(result: dict[str, Any]) -> dict[str, str]:
    """All that makes it this run, but its seeds, in the words that one types."""
    # Through the schema, so that a run from an earlier release gets the later keys' defaults.
    keys = identity(parse_settings(result["config"]))
    keys |= {"compile": result["config"]["compile"], "processes": result["hardware"]["processes"]}
    keys[LABELS] = keys[LABELS] or "all"
    keys["propagation"] = keys.pop("propagation.features.name", None)
    return {
        key.removesuffix(".name"): (
            value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
        )
        for key, value in keys.items()
        if key not in SEEDS and value is not None
    }


def _varying_keys(described: list[dict[str, str]]) -> tuple[list[str], list[str]]:
    def kinds(*keys: str) -> int:
        return len({tuple(run.get(key) for key in keys) for run in described})

    choices: list[str] = []
    for key in _CHOICES:
        choices += [key] * (kinds(*choices, key) > kinds(*choices))
    varying = [key for key in dict.fromkeys(k for run in described for k in run) if kinds(key) > 1]
    telling = choices + [k for k in varying if k == LABELS or kinds(*choices, k) > kinds(*choices)]
    return telling, [key for key in varying if key not in telling]

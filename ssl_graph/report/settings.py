"""A sweep's jobs, grouped by the settings in which they differ."""

import json
import math
import statistics
from dataclasses import dataclass
from typing import Any

from ssl_graph.report.parts import Spread
from ssl_graph.runs.folder import identity
from ssl_graph.settings import parse_settings

_SEEDS = ("seed", "split_seed")
ABSENT = "none"


@dataclass(frozen=True)
class Setting:
    """The results of runs that differ in their seeds alone."""

    keys: dict[str, str]  # Only those that tell it from the sweep's other settings.
    results: list[dict[str, Any]]

    def values(self, measure: str) -> list[float]:
        return [result[measure] for result in self.results if result[measure] is not None]

    def spread(self, measure: str) -> Spread | None:
        if not (values := self.values(measure)):
            return None
        return Spread(statistics.fmean(values), statistics.stdev(values) if values[1:] else None)

    def name(self, without: tuple[str, ...] = ()) -> str:
        return " ".join(f"{key}={value}" for key, value in self.keys.items() if key not in without)


def ranked_settings(results: list[dict[str, Any]]) -> list[Setting]:
    """By validation error alone: the test set never picks a setting."""
    described = [_keys(result) for result in results]
    columns = _telling_keys(described)
    groups: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for keys, result in zip(described, results, strict=True):
        groups.setdefault(tuple(keys.get(key, ABSENT) for key in columns), []).append(result)
    settings = [Setting(dict(zip(columns, row, strict=True)), runs) for row, runs in groups.items()]
    return sorted(settings, key=lambda setting: (setting.spread("val_error") or [math.inf])[0])


def _keys(result: dict[str, Any]) -> dict[str, str]:
    # Through the schema, so that a run from an earlier release gets the later keys' defaults.
    keys = identity(parse_settings(result["config"]))
    keys |= {"compile": result["config"]["compile"], "processes": result["hardware"]["processes"]}
    return {
        # As one types it: `graph` for `graph.name`.
        key.removesuffix(".name"): value if isinstance(value, str) else json.dumps(value)
        for key, value in keys.items()
        if key not in _SEEDS and value is not None
    }


def _telling_keys(described: list[dict[str, str]]) -> list[str]:
    """Those that vary, but not a choice's own keys where they only vary with that choice."""

    def kinds(*keys: str) -> int:
        return len({tuple(run.get(key) for key in keys) for run in described})

    def follows_choice(key: str) -> bool:
        choice = key.partition(".")[0]
        return choice != key and kinds(choice, key) == kinds(choice)

    keys = dict.fromkeys(key for run in described for key in run)
    varying = [key for key in keys if kinds(key) > 1 and not follows_choice(key)]
    return sorted(varying, key=lambda key: "." in key)

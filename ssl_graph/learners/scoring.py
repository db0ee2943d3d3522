"""Scoring a trained model, once, and storing what a report needs."""

import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.data.split import Split
from ssl_graph.learners.learner import Learner, Trained, kind_for
from ssl_graph.runs.atomic import write_arrays, write_json
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import FORMAT

_FEATURE_SAMPLE = 1000
_LIBRARIES = ("ssl-graph", "torch", "lightning", "hydra-core", "numpy", "scikit-learn", "numba")


def write_result(
    learner: Learner, trained: Trained, sample: dict[str, np.ndarray], folder: RunFolder
) -> None:
    settings, split, held_out = learner.settings, learner.split, learner.split.held_out()
    arrays, errors, probabilities = sample | trained.arrays, {}, {}
    for name, rows in held_out.items():
        probabilities[name] = trained.model.predict_proba(rows.x)
        errors[name] = 100 * float(np.mean(probabilities[name].argmax(1) != rows.y))
        arrays |= {f"{name}_labels": rows.y, f"{name}_probabilities": probabilities[name]}
    write_arrays(folder.predictions_npz, {"format": FORMAT, **arrays})

    result = {
        "format": FORMAT,
        "test_error": errors.get("test"),
        "val_error": errors.get("val"),
        "steps": trained.steps,
        "seconds": round(trained.seconds, 2),
        "train_labels": len(split.labeled),
        "val_labels": len(split.validation),
        "train_rows": len(split.pool),
        "classes": split.dataset.classes,
        "versions": {"python": platform.python_version()} | {n: _version(n) for n in _LIBRARIES},
        "hardware": _hardware(trained),
        "learner": kind_for(settings),
        "config": settings.as_config(),
        "inputs": split.dataset.inputs,
    }
    if tracker := learner.metrics.tracker:
        if shown := next(reversed(held_out), None):
            tracker.show_predictions(held_out[shown], probabilities[shown], split.dataset.classes)
        tracker.summarize(result, trained.model_file)
    write_json(folder.result, result)  # Last: its presence marks the run as finished.


def training_sample(trained: Trained, split: Split) -> dict[str, np.ndarray]:
    generator = np.random.default_rng(0)
    drawn = (generator.permutation(rows)[:_FEATURE_SAMPLE] for rows in (split.pool, split.labeled))
    sample = np.union1d(*drawn)
    rows = split.dataset.train.take(sample)
    features, probabilities = trained.model.predict(rows.x)
    return {
        "classes": np.array(split.dataset.classes),
        "labeled_rows": split.labeled,
        "val_rows": split.validation,
        "sample_rows": sample,
        "sample_labels": rows.y,
        "sample_features": features,
        "sample_probabilities": probabilities,
    }


def _version(library: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=library)), None)


def _hardware(trained: Trained) -> dict[str, Any]:
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "device": trained.device,
        "processes": trained.processes,
        "cpu": next(names, platform.processor()),
        "cores": os.cpu_count(),
        "platform": platform.platform(),
    }

"""A finished run as a model that takes a user's own data."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.arrays import Unchanged
from ssl_graph.inputs.custom import encode_source
from ssl_graph.inputs.images import Pixels
from ssl_graph.inputs.kinds import read_source, restore_encoder, source_of
from ssl_graph.inputs.labels.checked import with_key
from ssl_graph.inputs.reading import Reading
from ssl_graph.inputs.source import Encoder, Source
from ssl_graph.learners.learner import Model, load_model
from ssl_graph.runs.folder import RunFolder


@dataclass(frozen=True, repr=False)
class Pipeline:
    """A model with its encoder, as `load` returns it.

    `x` is a path (an image, a folder of them, a table or an array), a list of image paths, a
    DataFrame or an array. The unreadable images of a folder are skipped with a warning.
    """

    classes: list[str]
    _encoder: Encoder
    _predict: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

    def predict(self, x: Any) -> np.ndarray:
        """A class's name for each example."""
        return np.array(self.classes)[self.predict_proba(x).argmax(axis=1)]

    def predict_proba(self, x: Any) -> np.ndarray:
        """(examples, classes), in the order of `classes`."""
        if isinstance(x, str | os.PathLike):
            return _predict_path(self, Path(x))[2]
        source = source_of(x)
        rows, unreadable = self._encoder(source)
        for row, reason in unreadable.items():  # Skipping would shift the later answers.
            raise InputError(f"cannot read {source.ids[row]}: {reason}")
        return self._predict(rows)[1]


def pipeline_of(encoder: Encoder, model: Model) -> Pipeline:
    return Pipeline(model.classes, encoder, model.to_cpu().predict)


def load(
    run: str | os.PathLike[str],
    *,
    pretrained: str | os.PathLike[str] | None = None,
    allow_custom_code: bool = False,
) -> Pipeline:
    """The model in a run's folder, on the CPU. It needs none of the training data.

    Args:
        pretrained: where the run's pretrained model is now, if it has moved.
        allow_custom_code: build a network whose `_target_` is not part of ssl-graph.
    """
    folder = finished_run(run)
    model = load_model(folder, allow_custom_code)
    return pipeline_of(load_encoder(folder, model.input_shape, pretrained), model)


def predictions_for(pipeline: Pipeline, path: Path, reading: Reading) -> pd.DataFrame:
    source, readable, probabilities = _predict_path(pipeline, path, reading)
    table = predictions_table(
        [source.ids[row] for row in readable], probabilities, pipeline.classes
    )
    return with_key(table, source, readable)


def _predict_path(
    pipeline: Pipeline, path: Path, reading: Reading | None = None
) -> tuple[Source, np.ndarray, np.ndarray]:
    """The rows that could be read, and their probabilities."""
    source = read_source(path.expanduser(), reading, pipeline._encoder.column_names)
    rows, readable, _ = encode_source(pipeline._encoder, source)
    return source, readable, pipeline._predict(rows)[1]


def reading_for(folder: RunFolder, stated: dict[str, Any]) -> Reading:
    """For new data: as stated, or else with the run's own marks, key and encoding."""
    stored = folder.read_settings().dataset.arguments
    kept = {key: stored.get(key) for key in ("unlabeled", "match_case", "encoding", "id_column")}
    return Reading.of(kept | {key: value for key, value in stated.items() if value is not None})


def predictions_table(
    ids: list[Any], probabilities: np.ndarray, classes: list[str]
) -> pd.DataFrame:
    labels = np.array(classes, dtype=object)[probabilities.argmax(axis=1)]
    sure = probabilities.max(axis=1).astype(np.float64).round(4)
    return pd.DataFrame({"id": ids, "label": labels, "confidence": sure, "source": "predicted"})


def finished_run(run: str | os.PathLike[str]) -> RunFolder:
    folder = RunFolder(Path(run))
    folder.read_id()  # Refuses a folder that is no run.
    if not folder.result.exists():
        raise InputError(f"the run in {folder.path} has not finished")
    return folder


def load_encoder(
    folder: RunFolder, shape: tuple[int, ...], pretrained: str | os.PathLike[str] | None
) -> Encoder:
    """`shape` is that of one example, as the stored model takes it."""
    result = folder.read_result()
    if (stored := result.get("inputs")) is None:  # The arrays came ready for the model.
        dtype = result.get("input_dtype", "float32")
        is_image = len(shape) == 3 and not dtype.startswith("int")
        return Pixels(shape) if is_image else Unchanged(shape, dtype)
    with refusing(f"{folder.result} is corrupt, or from a later release", KeyError, TypeError):
        encoder = restore_encoder(**stored)
    return encoder.with_pretrained(str(pretrained)) if pretrained else encoder

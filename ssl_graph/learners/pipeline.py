"""A finished run as a model that takes a user's own data."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.arrays import as_examples
from ssl_graph.inputs.custom import encode_source
from ssl_graph.inputs.source import read_source
from ssl_graph.inputs.tabular.files import tidy
from ssl_graph.inputs.vision.encoders import (
    Columns,
    Embeddings,
    Encoder,
    Pixels,
    Unchanged,
    restore_encoder,
)
from ssl_graph.learners.fixed_model import load_fixed_model
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import read_json


@dataclass(frozen=True, repr=False)
class Model:
    """What `load` returns.

    `x` is a path (an image, a folder of them, a table or an .npz), a list of image paths, a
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
            return self._predict_path(Path(x))[1]
        if isinstance(x, pd.DataFrame):
            if x.empty or not x.columns.is_unique:
                raise InputError("the table needs rows, and a different name for each column")
            x = tidy(x.reset_index(drop=True).rename(columns=str))
        elif isinstance(x, list | tuple) and x and isinstance(x[0], str | os.PathLike):
            x = [Path(path) for path in x]
        else:
            x = as_examples(x)
        rows, unreadable = self._encoder(x)
        for position, reason in unreadable.items():  # Skipping would shift the later answers.
            raise InputError(f"cannot read {x[position]}: {reason}")
        return self._predict(rows)[1]

    def _predict_path(self, path: Path) -> tuple[list[str], np.ndarray]:
        """The ids of the examples that could be read, and their probabilities."""
        columns = self._encoder.columns if isinstance(self._encoder, Columns) else []
        source = read_source(path.expanduser(), columns=[column.name for column in columns])
        rows, readable, _ = encode_source(self._encoder, source)
        return [source.ids[row] for row in readable], self._predict(rows)[1]


def load(
    run: str | os.PathLike[str],
    *,
    pretrained: str | os.PathLike[str] | None = None,
    allow_custom_code: bool = False,
) -> Model:
    """The model in a run's folder, on the CPU. It needs none of the training data.

    Args:
        pretrained: where the run's pretrained model is now, if it has moved.
        allow_custom_code: build a network whose `_target_` is not part of ssl-graph.
    """
    folder = finished_run(run)
    if folder.fixed_model.exists():
        fixed = load_fixed_model(folder.fixed_model)
        classes, shape, predict = fixed.classes, fixed.input_shape, fixed.predict
    else:
        from ssl_graph.learners.network import load_network

        network = load_network(folder.checkpoint, allow_custom_code)
        classes, shape, predict = network.classes, network.input_shape, network.predictor.predict
    return Model(classes, load_encoder(folder, shape, pretrained), predict)


def predictions_table(
    ids: list[str], probabilities: np.ndarray, classes: list[str]
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": ids,
            "label": np.array(classes, dtype=object)[probabilities.argmax(axis=1)],
            "confidence": probabilities.max(axis=1).astype(np.float64).round(4),
            "source": "predicted",
        }
    )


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
    stored = read_json(folder.result, ()).get("inputs")
    if stored is None:  # The data set came as arrays that were ready for the model.
        return Pixels(shape) if len(shape) == 3 else Unchanged(shape)
    try:
        encoder = restore_encoder(**stored)
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{folder.result} is corrupt, or from a later release ({error})"
        ) from error
    if pretrained and isinstance(encoder, Embeddings):
        return replace(encoder, model=str(pretrained))
    return encoder

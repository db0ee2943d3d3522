"""Some of a run's rows as its model takes them, for a student to learn from and be scored on."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.corpus import encode_source
from ssl_graph.inputs.kinds import read_source
from ssl_graph.inputs.loading import load_split
from ssl_graph.inputs.source import Encoder
from ssl_graph.models.pipeline import reading_for
from ssl_graph.reading.options import Reading
from ssl_graph.runs.atomic import write_arrays
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import FORMAT, read_arrays

_MOST_ROWS, _MOST_BYTES = 20_000, 40_000_000
_MOST_TEST_ROWS = 2000
_WHY = "the student that is exported needs rows to learn from, and"
_ADVICE = "Name rows like the run's with --data, or export the exact model with --no-student"


@dataclass(frozen=True, eq=False)
class Examples:
    x: np.ndarray
    test_x: np.ndarray
    test_truth: np.ndarray  # The task's targets, or else (rows, classes) with 1 for yes.

    @classmethod
    def of(cls, split: Split) -> Self:
        """A random sample. Labeled rows may fill half of it, so that no rare class is missing."""
        dataset, generator = split.dataset, np.random.default_rng(0)
        room = _room_for(dataset.train.store.take(split.pool[:1]))
        labeled = generator.permutation(split.labeled)[: room // 2]
        others = generator.permutation(np.setdiff1d(split.pool, labeled))[: room - len(labeled)]
        x = dataset.train.store.take(np.union1d(labeled, others))
        if dataset.test is None:
            return cls.without_test(x)
        scored = np.flatnonzero(dataset.test.y != UNLABELED)
        scored = np.sort(generator.permutation(scored)[: min(room, _MOST_TEST_ROWS)])
        if dataset.test_targets is None:
            truth = np.int8(dataset.test.y[scored, None] == np.arange(len(dataset.classes)))
        else:
            truth = dataset.test_targets[scored]
        return cls(x, dataset.test.store.take(scored), np.asarray(truth))

    @classmethod
    def without_test(cls, x: np.ndarray) -> Self:
        return cls(x, x[:0], np.zeros((0, 0), np.int8))

    def save(self, path: Path) -> None:
        write_arrays(path, {"format": FORMAT, **vars(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = read_arrays(path)
        with refusing(f"{path} is truncated or corrupt", KeyError):
            return cls(*(arrays[field.name] for field in fields(cls)))


def examples_for(folder: RunFolder, encoder: Encoder, data: Path | None) -> Examples:
    """Those of `data`, or else those that the run has stored, or else those of its data set."""
    if data:
        return _read(data.expanduser(), reading_for(folder, {}), encoder)
    if folder.examples.exists():
        return Examples.load(folder.examples)
    settings = folder.read_settings()
    if settings.dataset.name != "custom":
        return Examples.of(load_split(settings))
    keys = settings.dataset.arguments
    if not keys["path"]:
        raise InputError(f"{_WHY} this file has none. {_ADVICE}")
    reading = Reading.among(keys)
    try:
        return _read(Path(keys["path"]).expanduser(), reading, encoder)
    except InputError as error:
        raise InputError(f"{_WHY} {keys['path']} no longer serves: {error}. {_ADVICE}") from error


def _read(path: Path, reading: Reading, encoder: Encoder) -> Examples:
    encoded = encode_source(encoder, read_source(path, reading, encoder.column_names))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~encoded.is_blank))
    return Examples.without_test(encoded.x[np.sort(rows[:_MOST_ROWS])])


def _room_for(example: np.ndarray) -> int:
    return int(np.clip(_MOST_BYTES // example.nbytes, 200, _MOST_ROWS))

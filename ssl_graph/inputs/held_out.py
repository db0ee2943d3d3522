"""Labeled data that a model is scored on, read as the model's own data was."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ssl_graph.data.dataset import UNLABELED, Dataset, Rows
from ssl_graph.errors import InputError
from ssl_graph.inputs.arrays.source import encoder_of_arrays
from ssl_graph.inputs.corpus import encode_source
from ssl_graph.inputs.kinds import kind_of, read_source, restore_encoder
from ssl_graph.inputs.source import Encoder, Source
from ssl_graph.reading.labels.files import read_label_file
from ssl_graph.reading.labels.merging import merge_labels
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import NO_CLASS, spelling_key
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import listing
from ssl_graph.settings import Settings
from ssl_graph.tasks.task import task_of

log = logging.getLogger(__name__)


class Labeled(NamedTuple):
    source: Source
    labels: np.ndarray  # One for each row, or "" where the row is not scored.
    classes: list[str]  # The model's.
    parser: LabelParser

    def truth_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these rows are scored, and the truth of those, as `Task.scores` takes it."""
        task, labels = task_of(self.source.reading), self.labels[rows]
        y = task.indices(labels.tolist(), self.classes, self.parser)
        is_scored = y != UNLABELED
        if not is_scored.any():
            raise InputError(
                f"{self.source.path} has no labels to score against. `ssl-graph predict` labels it"
            )
        targets = task.targets(labels, self.classes, self.parser)
        return is_scored, (y if targets is None else targets)[is_scored]


class FurtherTest(NamedTuple):
    x: Any  # As `Rows.x`.
    truth: np.ndarray
    fingerprint: str  # Of its rows and labels, whichever features a run has.


def read_labeled(
    path: Path,
    reading: Reading,
    encoder: Encoder,
    classes: list[str],
    label_files: Sequence[Path] = (),
    unscored: Collection[str] = (),
) -> Labeled:
    """Rows of the `unscored` classes are left out. Any other class must be among `classes`."""
    named = [*classes, *unscored]
    reading = reading.but(minus_one_is_class=not named or "-1" in map(spelling_key, named))
    source = read_source(path, reading, encoder.column_names)
    parser = task_of(reading).parser_type.of(source.reading, named).keeping(named).knowing(named)
    files = [read_label_file(file.expanduser(), source, parser) for file in label_files]
    labels = np.array(merge_labels(source, files, parser)[0], object)
    if "test" in source.splits:
        log.info(f"{path} has a test folder, so only that is scored")
        labels[np.array(source.splits) != "test"] = ""
    left_out = set(map(parser.key, unscored))
    if parser.answer(NO_CLASS):  # The model has not learned it.
        left_out.add(parser.key(NO_CLASS))
    is_left_out = np.array([parser.key(label) in left_out for label in labels])
    if is_left_out.any() and not labels[~is_left_out].any():
        raise InputError(f"{path} has only classes that the model was not taught")
    labels[is_left_out] = ""

    known = {"", *map(parser.key, classes)}
    used = dict.fromkeys(name for label in dict.fromkeys(labels) for name in parser.names_in(label))
    if unknown := [name for name in used if parser.key(name) not in known]:
        raise InputError(
            f"{path} has classes that the model lacks: {listing(unknown)}. "
            f"It knows {listing(classes, 20)}"
        )
    return Labeled(source, labels, classes, parser)


def further_tests(settings: Settings, dataset: Dataset) -> dict[str, FurtherTest]:
    """The sets that `tests` names. They are read before training, so a bad one costs no run."""
    found = {}
    for name, path in settings.tests.items():
        try:
            found[name] = _further_test(Path(path).expanduser(), settings, dataset)
        except InputError as error:
            raise InputError(f"tests.{name}: {error}") from error
    return found


def _further_test(path: Path, settings: Settings, dataset: Dataset) -> FurtherTest:
    if dataset.inputs is None:
        dtype = dataset.train.store.take(np.arange(1)).dtype.name
        encoder = encoder_of_arrays(dataset.input_shape, dtype)
    else:
        encoder = restore_encoder(**dataset.inputs)
    stored = settings.dataset.arguments
    target = stored.get("target_column") if kind_of(path).has_columns else None
    reading = Reading.for_new_data(stored, {"target_column": target, "task": dataset.task})
    unscored = list(map(str, settings.split.unlabeled_classes))
    labeled = read_labeled(path, reading, encoder, dataset.classes, unscored=unscored)
    encoded = encode_source(encoder, labeled.source)
    is_scored, truth = labeled.truth_of(encoded.rows)
    x = Rows(encoded.x, encoded.rows).subset(is_scored).x
    checksums = labeled.source.checksums(range(len(labeled.labels)))
    return FurtherTest(x, truth, repr((checksums, labeled.labels.tolist())))

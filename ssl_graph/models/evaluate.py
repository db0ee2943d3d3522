"""Scoring a stored model on labeled data."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.embedding.cache import usual_folder
from ssl_graph.errors import InputError
from ssl_graph.inputs.kinds import kind_of, read_source
from ssl_graph.models.pipeline import folder_of, load, reading_for
from ssl_graph.reading.labels.files import read_label_file
from ssl_graph.reading.labels.merging import merge_labels
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing

log = logging.getLogger(__name__)


def evaluate(
    run: Path,
    data: Path,
    target: str | None = None,
    label_files: Sequence[Path] = (),
    pretrained: str | None = None,
    allow_custom_code: bool = False,
    **reading: Any,
) -> dict[str, Any]:
    """The scores over the rows that have a label. A table's `target` defaults to the run's."""
    # A test set is scored again after each round, so its vectors are kept.
    cache = usual_folder()
    model = load(run, pretrained=pretrained, allow_custom_code=allow_custom_code, cache=cache)
    folder, data = folder_of(run), data.expanduser()
    trained_on = folder.read_settings().dataset.arguments.get("target_column")
    if target is None and trained_on is not None and kind_of(data).has_columns:
        target = str(trained_on)
    reading |= {
        "target_column": target,
        "minus_one_is_class": "-1" in map(spelling_key, model.classes),
        "task": model.task.name,
    }
    source = read_source(data, reading_for(folder, reading), model.encoder.column_names)
    task, classes = model.task, model.classes
    parser = task.parser_type.of(source.reading, classes).keeping(classes).knowing(classes)
    files = [read_label_file(file.expanduser(), source, parser) for file in label_files]
    names, _ = merge_labels(source, files, parser)
    known = set(map(parser.key, classes))
    if "test" in source.splits:
        log.info(f"{data} has a test folder, so only that is scored")
        names = [n if part == "test" else "" for n, part in zip(names, source.splits, strict=True)]
    named = dict.fromkeys(name for label in dict.fromkeys(names) for name in parser.names_in(label))
    if unknown := [name for name in named if parser.key(name) not in {"", *known}]:
        raise InputError(
            f"{data} has classes that the model lacks: {listing(unknown)}. "
            f"It knows {listing(model.classes, 20)}"
        )

    ((_, readable, predictions),) = model.predicted(source, has_distances=False)
    labels = np.array(names, object)[readable]
    y = task.indices(labels.tolist(), classes, parser)
    is_scored = y != UNLABELED
    if not is_scored.any():
        raise InputError(f"{data} has no labels to score against. `ssl-graph predict` labels it")
    targets = task.targets(labels, classes, parser)
    truth = y if targets is None else targets
    rows, p = int(is_scored.sum()), predictions.probabilities[is_scored]
    counts = {"rows": rows, "skipped_rows": len(source.ids) - rows}
    return counts | task.evaluation(predictions.decision, p, truth[is_scored])

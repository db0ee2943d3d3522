"""Scoring a stored model on labeled data."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.embedding.cache import usual_folder
from ssl_graph.errors import InputError
from ssl_graph.inputs.kinds import kind_of, read_source
from ssl_graph.models.costs import decided
from ssl_graph.models.intervals import confused, counted_figures
from ssl_graph.models.pipeline import folder_of, load, reading_for
from ssl_graph.models.scores import scores
from ssl_graph.models.tag_scores import counted_scores
from ssl_graph.reading.labels.classes import indices_by_name
from ssl_graph.reading.labels.files import read_label_file
from ssl_graph.reading.labels.merging import merge_labels
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing
from ssl_graph.reading.tags.sets import naming_for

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
        "tags": model.thresholds is not None,
    }
    source = read_source(data, reading_for(folder, reading), model.encoder.column_names)
    naming = naming_for(source.reading, model.classes).keeping(model.classes).knowing(model.classes)
    files = [read_label_file(file.expanduser(), source, naming) for file in label_files]
    names, known = (
        merge_labels(source, files, naming)[0],
        set(map(naming.key, model.classes)),
    )
    if "test" in source.splits:
        log.info(f"{data} has a test folder, so only that is scored")
        names = [n if part == "test" else "" for n, part in zip(names, source.splits, strict=True)]
    named = dict.fromkeys(name for label in dict.fromkeys(names) for name in naming.names_in(label))
    if unknown := [name for name in named if naming.key(name) not in {"", *known}]:
        raise InputError(
            f"{data} has classes that the model lacks: {listing(unknown)}. "
            f"It knows {listing(model.classes, 20)}"
        )

    ((_, readable, predictions),) = model.predicted(source, has_distances=False)
    names = [names[row] for row in readable]
    if not len(scored := np.flatnonzero([bool(naming.key(name)) for name in names])):
        raise InputError(f"{data} has no labels to score against. `ssl-graph predict` labels it")
    counts = {"rows": len(scored), "skipped_rows": len(source.ids) - len(scored)}
    names, decision, costs = [names[row] for row in scored], predictions.decision, predictions.costs
    probabilities = predictions.probabilities[scored]
    if naming.has_tags:
        truth = naming.matrix(names, model.classes)
        return counts | counted_scores(truth, decision.chosen(probabilities), model.classes)
    labels = indices_by_name(names, model.classes, naming)
    figures = counted_figures(
        labels, decisions := decided(probabilities, costs), len(model.classes)
    )
    by_class = {
        "classes": {name: each.stated() for name, each in zip(model.classes, figures, strict=True)},
        "confused": confused(labels, decisions, model.classes),
    }
    return counts | scores(probabilities, labels, costs=costs) | by_class

"""What one round of labeling gives, as values and as files."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.estimators.selection import rows_to_label
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.inputs.labels.checked import shown_name, with_key
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tabular.safe_csv import spreadsheet_csv
from ssl_graph.labeling.assessment import assess
from ssl_graph.learners.gallery import NEXT_ROWS, store_thumbnails
from ssl_graph.learners.learner import Model
from ssl_graph.learners.pipeline import Pipeline, pipeline_of, predictions_table
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.rounds import LabelFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Round:
    predictions: pd.DataFrame  # as predictions.csv
    questions: pd.DataFrame  # as label_next.csv
    assessment: dict[str, Any]
    model: Pipeline


def given_labels(dataset: CustomDataset) -> pd.DataFrame:
    rows, source = sorted(dataset.typed), dataset.source
    ids, labels = [source.ids[row] for row in rows], [dataset.typed[row] for row in rows]
    table = pd.DataFrame({"id": ids, "label": labels, "check": source.checksums(rows)})
    return with_key(table, source, rows)


def finish_round(
    model: Model, split: Split[CustomDataset], seed: int, folder: LabelFolder
) -> Round:
    dataset = split.dataset
    source, examples, readable = dataset.source, dataset.examples, dataset.readable
    features, probabilities = model.predict(examples.x)
    given = examples.y != UNLABELED
    probabilities[given] = examples.y[given, None] == np.arange(len(model.classes))
    keys = [source.keys[row] for row in readable]
    predictions = predictions_table(keys, probabilities, model.classes)
    predictions.loc[given, "source"] = "given"
    open_rows = np.flatnonzero(~given & (np.array(source.splits)[readable] == "train"))
    chosen = rows_to_label(features, probabilities, open_rows, NEXT_ROWS, seed)
    questions = _questions(predictions.iloc[chosen], source, readable[chosen].tolist())
    predictions = with_key(predictions, source, readable)

    ids = np.array(source.ids, dtype=object)[readable]
    write_atomically(folder.predictions_csv, spreadsheet_csv(predictions.assign(id=ids)))
    write_atomically(folder.label_next, spreadsheet_csv(questions.assign(id=ids[chosen])))
    if dataset.unreadable:
        skipped = pd.DataFrame(dataset.unreadable.items(), columns=["id", "reason"])
        write_atomically(folder.skipped, spreadsheet_csv(skipped))
    if dataset.example_preview(0)[1] is not None:
        preview = dataset.example_preview
        store_thumbnails(folder, preview, probabilities, model.classes, open_rows, chosen)

    train_features = features[np.isin(readable, dataset.train_rows)]
    predicted = probabilities[~given].argmax(axis=1)
    assessment = assess(model, split, train_features, predicted, seed, folder)
    log.info(
        f"Wrote    {folder.predictions_csv}: {len(predicted):,} predicted, {given.sum():,} given"
    )
    if len(chosen):
        log.info(f"Next     fill in the column label of {folder.label_next}, and run this again")
    return Round(predictions, questions, assessment, pipeline_of(dataset.encoder, model))


def _questions(predictions: pd.DataFrame, source: Source, rows: list[int]) -> pd.DataFrame:
    table = predictions.reset_index(drop=True).rename(columns={"label": "suggestion"})
    table.insert(1, "label", "")
    table = table.drop(columns="source").assign(check=source.checksums(rows))
    # The user needs to see a row to label it.
    shown = source.cells(rows).rename(columns=shown_name)
    return pd.concat([table, shown], axis=1)

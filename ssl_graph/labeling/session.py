"""One round of `ssl-graph label`: read, train, predict every row, and ask for the next labels."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from ssl_graph.config.compose import compose_settings, with_dataset
from ssl_graph.config.construct import construct, load_split
from ssl_graph.config.recipe import Kind, choose_recipe, kind_of_array
from ssl_graph.data.dataset import UNLABELED, Rows
from ssl_graph.data.split import Split
from ssl_graph.errors import InputError
from ssl_graph.estimators.selection import rows_to_label
from ssl_graph.inputs.arrays import read_npz
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.inputs.labels.classes import label_key
from ssl_graph.inputs.source import kind_of
from ssl_graph.inputs.tabular.files import fold
from ssl_graph.inputs.tabular.safe_csv import spreadsheet_csv
from ssl_graph.labeling.assessment import assess, warn_of_one_class
from ssl_graph.learners.gallery import NEXT_ROWS, source_images, store_thumbnails
from ssl_graph.learners.pipeline import load, predictions_table
from ssl_graph.learners.run import train
from ssl_graph.report.page import write_report
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.log import logging_to_file
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.settings import Settings

# How the data is read carries over from round to round.
_INHERITED = ("target_column", "minus_one_is_class", "folders_are_classes")

log = logging.getLogger(__name__)


def label(
    data: Path, out: Path, label_files: Sequence[Path], target: str | None, overrides: Sequence[str]
) -> None:
    folder, data = LabelFolder(out), data.expanduser().absolute()
    folder.require_ours()
    if data.resolve() in (path.resolve() for path in (*folder.round_files(), folder.given_labels)):
        raise InputError(f"{data} would be replaced by the new round: choose another --out")
    settings = _settings(data, folder, label_files, target, overrides)
    earlier = [path for path in (folder.given_labels, folder.label_next) if path.exists()]
    split = load_split(settings, earlier_labels=earlier)
    dataset = cast(CustomDataset, split.dataset)
    _warn_of_unread_labels(folder, label_files)
    counts = np.bincount(dataset.train.y[split.labeled])
    named = (f"{name} ({count:,})" for name, count in zip(dataset.classes, counts, strict=True))
    log.info(f"Classes  {', '.join(named)}")

    # From here on the run's own file holds the labels, so that its config can repeat it.
    settings = with_dataset(settings, labels=str(folder.given_labels))
    if dataset.folders_are_classes:
        settings = with_dataset(settings, folders_are_classes=True)
    if "-1" in map(label_key, dataset.typed.values()):  # Or a new class could unlabel these rows.
        settings = with_dataset(settings, minus_one_is_class=True)
    with folder.locked(".round.lock"):
        with folder.new_round(spreadsheet_csv(_given_labels(dataset))):
            result = train(settings, folder.path, split=split)
        with logging_to_file(folder.log):
            _write_answers(settings, split, folder, result["test_error"])
            try:
                log.info(f"Report   {write_report(folder.path)}")
            except InputError as error:
                log.warning(f"Warning: no report was written: {error}")


def _settings(
    data: Path,
    folder: LabelFolder,
    label_files: Sequence[Path],
    target: str | None,
    overrides: Sequence[str],
) -> Settings:
    for override in overrides:
        if override.lstrip("+").startswith(
            ("dataset=", "dataset.path=", "dataset.labels=", "hydra.", "resume=")
        ):
            raise InputError(f"{override}: DATA, --labels and --out say that")
    kinds: dict[str, Kind] = {"images": "photographs", "table": "columns"}
    recipe = choose_recipe(
        kinds.get(kind_of(data)) or kind_of_array(read_npz(data)[0].shape), overrides
    )
    settings = compose_settings(["dataset=custom", "dataset.path=.", "logger=csv", *recipe])
    log.info(f"Recipe   {' '.join(recipe)}")
    keys: dict[str, Any] = {}
    if folder.config.exists():
        before = folder.read_settings().dataset.arguments
        if kind_of(data) == "table" or before["target_column"] is None:
            keys = {
                key: before[key] for key in _INHERITED if settings.dataset.arguments[key] is None
            }
    if target is not None:
        keys["target_column"] = target
    return with_dataset(settings, path=str(data), labels=list(map(str, label_files)), **keys)


def _warn_of_unread_labels(folder: LabelFolder, label_files: Sequence[Path]) -> None:
    """A spreadsheet program likes to save label_next.csv in its own format."""
    if folder.label_next.exists():
        read = {path.expanduser().resolve() for path in (folder.label_next, *label_files)}
        for path in sorted(folder.path.glob("label_next*")):
            if (
                path.resolve() not in read
                and path.stat().st_mtime >= folder.label_next.stat().st_mtime
            ):
                log.warning(f"Warning: {path} is not read unless you name it with --labels")


def _given_labels(dataset: CustomDataset) -> pd.DataFrame:
    rows, source = sorted(dataset.typed), dataset.source
    return pd.DataFrame(
        {
            "id": [source.ids[row] for row in rows],
            "label": [dataset.typed[row] for row in rows],
            "check": source.checksums(rows),
        }
    )


def _write_answers(
    settings: Settings, split: Split, folder: LabelFolder, test_error: float | None
) -> None:
    dataset = cast(CustomDataset, split.dataset)
    source, examples, classes = dataset.source, dataset.examples, dataset.classes
    model = load(folder.path, allow_custom_code=True)  # Its settings are this command's own.
    features, probabilities = model._predict(examples.x)
    given = examples.y != UNLABELED
    probabilities[given] = examples.y[given, None] == np.arange(len(classes))
    table = predictions_table([source.ids[row] for row in dataset.readable], probabilities, classes)
    table.loc[given, "source"] = "given"
    write_atomically(folder.predictions_csv, spreadsheet_csv(table))
    if dataset.unreadable:
        skipped = pd.DataFrame(dataset.unreadable.items(), columns=["id", "reason"])
        write_atomically(folder.skipped, spreadsheet_csv(skipped))

    open_rows = np.flatnonzero(~given & (np.array(source.splits)[dataset.readable] == "train"))
    chosen = rows_to_label(features, probabilities, open_rows, NEXT_ROWS, settings.seed)
    write_atomically(folder.label_next, spreadsheet_csv(_questions(dataset, table, chosen)))
    if images := source_images(dataset, dataset.readable):
        store_thumbnails(folder, images, probabilities, classes, open_rows, chosen)

    # The baseline gets the same features as an estimator, and a network's inputs.
    fixed = folder.fixed_model.exists()
    train_x, test = dataset.train.x.reshape(len(dataset.train.x), -1), dataset.test
    if fixed:
        train_x = features[np.isin(dataset.readable, dataset.train_rows)]
    if test is not None:
        test = Rows(model._predict(test.x)[0] if fixed else test.x.reshape(len(test.x), -1), test.y)
    assess(
        construct("method", settings.method, random_state=settings.seed) if fixed else None,
        Rows(train_x, split.visible_labels()).take(split.pool),
        test,
        None if test_error is None else 1 - test_error / 100,
        settings.seed,
        folder,
    )
    warn_of_one_class(probabilities[~given].argmax(axis=1), classes)
    log.info(
        f"Wrote    {folder.predictions_csv}: {(~given).sum():,} predicted, {given.sum():,} given"
    )
    if len(chosen):
        log.info(f"Next     fill in the column label of {folder.label_next}, and run this again")


def _questions(
    dataset: CustomDataset, predictions: pd.DataFrame, chosen: np.ndarray
) -> pd.DataFrame:
    rows, items = dataset.readable[chosen].tolist(), dataset.source.items
    table = predictions.iloc[chosen].reset_index(drop=True).rename(columns={"label": "suggestion"})
    table.insert(1, "label", "")
    table = table.drop(columns="source").assign(check=dataset.source.checksums(rows))
    if not isinstance(items, pd.DataFrame):
        return table
    # The user needs to see a row to label it.
    taken = {*table.columns, "source"}
    shown = items.iloc[rows].reset_index(drop=True)
    shown = shown.rename(
        columns=lambda name: f"{name} (data)" if fold(name) in taken or not name else name
    )
    return pd.concat([table, shown], axis=1)

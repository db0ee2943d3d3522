"""A labeling session: labels go in, and each fit gives predictions and the next questions."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.config.compose import with_dataset
from ssl_graph.config.construct import load_split
from ssl_graph.config.overrides import listed, value_of
from ssl_graph.config.recipe import custom_settings
from ssl_graph.data.split import Split
from ssl_graph.errors import InputError
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.inputs.kinds import kind_of, read_source
from ssl_graph.inputs.labels.classes import label_key
from ssl_graph.inputs.labels.files import LabelFile, labels_in, read_label_file
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tables import TableRows
from ssl_graph.inputs.tabular.files import find_column, tidy
from ssl_graph.inputs.tabular.safe_csv import spreadsheet_csv
from ssl_graph.labeling.round import Round, finish_round, given_labels
from ssl_graph.learners.run import train_on
from ssl_graph.report.page import write_report
from ssl_graph.runs.log import logging_to_file
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.settings import Settings

# How the labels are read carries over from round to round, as the target does.
_INHERITED = ("minus_one_is_class", "folders_are_classes")
_NOT_OVERRIDES = ("dataset=", "dataset.path=", "dataset.labels=", "hydra.", "resume=")

log = logging.getLogger(__name__)


class LabelingSession:
    """What `ssl-graph label` does, with its results as values.

    Args:
        data: a path, as for `ssl-graph label`, or a DataFrame, whose index names its rows.
        out: the folder for the results and the labels, which the command can go on with.
            Without one, nothing outlives the session.
        target: a table's column of labels.
        overrides: settings as for `train.py`, such as `["method=ict"]`.
        config_dir: a folder with your own choices, as for `--config-dir`.
    """

    def __init__(
        self,
        data: str | os.PathLike[str] | pd.DataFrame,
        out: str | os.PathLike[str] | None = None,
        *,
        target: str | int | None = None,
        overrides: Sequence[str] = (),
        config_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        overrides = _checked(overrides)
        self._scratch = TemporaryDirectory(prefix="ssl-graph-") if out is None else None
        self._folder = LabelFolder(Path(self._scratch.name if self._scratch else out or ""))
        named = value_of("dataset.target_column", overrides) if target is None else str(target)
        self._source, self._target = _open(data, named, self._folder)
        own = None if config_dir is None else Path(config_dir).expanduser()
        settings, path = (
            custom_settings(self._source.recipe, overrides, own),
            str(self._source.path),
        )
        self._settings = with_dataset(settings, path=path, target_column=self._target)
        self._added: list[LabelFile] = []

    def add_labels(
        self, *labels: Mapping[Any, Any] | pd.Series | pd.DataFrame | str | os.PathLike[str]
    ) -> None:
        """Take labels by id, or a table or file with the columns `id` and `label`.

        They replace those of earlier calls and rounds. The next `fit` uses and saves them.
        """
        new = [self._read_labels(each) for each in labels]
        rows = {row for file in new for row in file.labels}
        self._added = [
            replace(file, labels={row: file.labels[row] for row in file.labels if row not in rows})
            for file in self._added
        ] + new

    def fit(self) -> Round:
        """Train on all labels so far, those in the folder included, and predict every row."""
        folder = self._folder
        with folder.held():  # Before its labels are read, or another round's could be lost.
            _warn_of_unread_labels(folder, [file.path for file in self._added])
            settings, split = self._split()
            with folder.new_round(spreadsheet_csv(given_labels(split.dataset))):
                model = train_on(split, settings, folder)
            self._added = []
            with logging_to_file(folder.log):
                finished = finish_round(model, split, settings.seed, folder)
                try:
                    if self._scratch is None:
                        log.info(f"Report   {write_report(folder.path)}")
                except InputError as error:
                    log.warning(f"Warning: no report was written: {error}")
        return finished

    def _read_labels(self, labels: Any) -> LabelFile:
        if isinstance(labels, str | os.PathLike):
            return read_label_file(Path(labels).expanduser(), self._source, self._target)
        if isinstance(labels, Mapping | pd.Series):
            labels = pd.DataFrame(list(labels.items()), columns=["id", "label"])
        if not isinstance(labels, pd.DataFrame):
            raise InputError("add_labels takes a dict or Series by id, a DataFrame, or a path")
        table = labels.reset_index(drop=True).rename(columns=str)
        if column := find_column(table, ["id"]):
            table[column] = [str(key) for key in table[column]]  # As the source spells its ids.
        return labels_in(tidy(table), Path("add_labels"), self._source, self._target)

    def _split(self) -> tuple[Settings, Split[CustomDataset]]:
        folder, settings = self._folder, self._settings
        before = folder.earlier_reading(self._source.has_columns)
        unset = [key for key in _INHERITED if settings.dataset.arguments[key] is None]
        settings = with_dataset(settings, **{key: before.get(key) for key in unset})
        earlier = [path for path in (folder.given_labels, folder.label_next) if path.exists()]
        split: Split[CustomDataset] = load_split(
            settings, source=self._source, given=self._added, earlier_labels=earlier
        )
        dataset = split.dataset
        counts = np.bincount(dataset.train.y[split.labeled])
        named = (f"{name} ({count:,})" for name, count in zip(dataset.classes, counts, strict=True))
        log.info(f"Classes  {', '.join(named)}")

        # From here on the run's own file holds the labels, so that its config can repeat it.
        keys: dict[str, Any] = {"labels": str(folder.given_labels)}
        if dataset.folders_are_classes:
            keys["folders_are_classes"] = True
        if "-1" in map(label_key, dataset.typed.values()):  # Or a new class could unlabel them.
            keys["minus_one_is_class"] = True
        return with_dataset(settings, **keys), split


def _checked(overrides: Sequence[str]) -> list[str]:
    for override in (overrides := listed(overrides)):
        if override.lstrip("+").startswith(_NOT_OVERRIDES):
            raise InputError(f"{override}: DATA, --labels and --out say that")
        if override.lstrip("+").startswith("split."):
            raise InputError(f"{override}: the split's protocols are for `ssl-graph train`")
    return overrides


def _open(data: Any, target: str | None, folder: LabelFolder) -> tuple[Source, str | None]:
    """The source, and its target: the given one, or else that of the last round."""
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise InputError(f"the data must be a path or a DataFrame, not {type(data).__name__}")
    path = None if isinstance(data, pd.DataFrame) else Path(data).expanduser().absolute()
    with folder.held() if folder.path.exists() else nullcontext():
        ours = {file.resolve() for file in (*folder.round_files(), folder.given_labels)}
        if path and path.resolve() in ours:
            raise InputError(f"{path} would be replaced by the new round: choose another --out")
        earlier = folder.earlier_reading(has_columns=True).get("target_column")
    if target is None and earlier is not None and (not path or kind_of(path).has_columns):
        target = str(earlier)
    return read_source(path, target) if path else TableRows.of(data, target), target


def _warn_of_unread_labels(folder: LabelFolder, label_files: Sequence[Path]) -> None:
    """A spreadsheet program likes to save label_next.csv in its own format."""
    if folder.label_next.exists():
        read = {path.resolve() for path in (folder.label_next, *label_files)}
        for path in sorted(folder.path.glob("label_next*")):
            is_newer = path.stat().st_mtime >= folder.label_next.stat().st_mtime
            if is_newer and path.resolve() not in read:
                log.warning(f"Warning: {path} is not read unless you name it with --labels")

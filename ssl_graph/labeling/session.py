"""A labeling session: labels go in, and each fit gives predictions and the next questions."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.files import Round, themes_table
from ssl_graph.labeling.history import folder_with_rounds
from ssl_graph.labeling.migration import open_record
from ssl_graph.labeling.record import OPTION
from ssl_graph.labeling.voters import FLAGS
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.runs.rounds import LabelFolder

_Table: TypeAlias = pd.DataFrame | str | os.PathLike[str]


class LabelingSession:
    """What `ssl-graph label` does, with its results as values.

    Args:
        data: a path, as for `ssl-graph label`, or a DataFrame, whose index names its rows.
        out: the folder for the results and the labels, which the command can go on with.
            Without one, nothing outlives the session.
        target: the column of labels, in the table or in its label files.
        overrides: settings as for `train.py`, such as `["method=ict"]`.
        config_dir: a folder with your own choices, as for `--config-dir`.
        questions: how many rows each round asks about. By default 20, or two for each class.
        annotator_file: one person's labels, or a list of such files, as for `--annotator-file`.
        write: a .csv, .xlsx or .parquet file for your table with our columns, as for `--write`.
        classes: names, descriptions by name, a DataFrame or a path, as for `--classes`.
        rules, votes: a DataFrame or a path, as for `--rules` and `--votes`.
        ask, ask_url, ask_limit: a language model that votes, as for `--ask`.
        reading: keys of `dataset` that say how files are read, such as `id_column="customer"`,
            what the labels mean, or what is wanted, as in `by=["region"]` or `themes=30`.
    """

    def __init__(
        self,
        data: str | os.PathLike[str] | pd.DataFrame,
        out: str | os.PathLike[str] | None = None,
        *,
        target: str | int | None = None,
        overrides: Sequence[str] = (),
        config_dir: str | os.PathLike[str] | None = None,
        questions: int | None = None,
        classes: Sequence[str] | Mapping[str, str] | _Table | None = None,
        rules: _Table | None = None,
        votes: _Table | None = None,
        ask: str | None = None,
        ask_url: str | None = None,
        ask_limit: int | None = None,
        annotator_file: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
        write: str | os.PathLike[str] | None = None,
        **reading: Any,
    ) -> None:
        self._scratch = None
        if out is None:
            self._scratch = TemporaryDirectory(prefix="ssl-graph-")
            out = self._scratch.name
        reading["target_column"] = target
        # A kind of voter that has no argument above arrives among the other keywords.
        voters = {flag.key: reading.pop(flag.key, None) for flag in FLAGS}
        voters.update(classes=classes, rules=rules, votes=votes)
        voters.update(ask=ask, ask_url=ask_url, ask_limit=ask_limit)
        folder = LabelFolder(Path(out))
        self._workspace = Workspace(
            data, folder, overrides, config_dir, questions, reading, voters, annotator_file, write
        )

    def add_labels(
        self, *labels: Mapping[Any, Any] | pd.Series | pd.DataFrame | str | os.PathLike[str]
    ) -> None:
        """Take labels by id, or a table or file with the columns `id` and `label`.

        A dict's or a Series's ids are the rows' own, or the values of `id_column` if you gave one.
        They replace those of earlier calls and rounds. The next `fit` uses and saves them.
        """
        self._workspace.add_labels(*labels)

    def dry_run(self) -> None:
        """Log what has been read, as `fit` does before it trains. Nothing is written."""
        self._workspace.dry_run()

    def fit(self) -> Round:
        """Train on all labels so far, those in the folder included, and predict every row."""
        return self._round()

    def rename(self, old: str, new: str) -> Round:
        """Give a class another name, and `fit`."""
        return self._round(lambda edits: edits.rename(old, new))

    def merge(self, name: str, into: str) -> Round:
        """Move all labels of a class into another, and `fit`."""
        return self._round(lambda edits: edits.merge(name, into))

    def split(self, name: str, first: str, second: str) -> Round:
        """Split a class in two, and `fit`. One half may keep its name.

        The class's rows are the round's `unsorted`, and count for neither half until you have
        passed their labels to `add_labels`.
        """
        return self._round(lambda edits: edits.split(name, first, second))

    def themes(self) -> pd.DataFrame:
        """Groups of similar rows, as themes.csv. It calls `fit` if there has been none."""
        if not hasattr(self._workspace, "fit"):
            self.fit()
        return themes_table(self._workspace.fit, self._workspace.themes())

    def _round(self, edit: Callable[[ClassEdits], object] | None = None) -> Round:
        return self._workspace.round(has_report=self._scratch is None, edit=edit)


def session_in(run: Path) -> LabelingSession:
    """The session that goes on with a folder's data, options and settings."""
    data = open_record(folder_with_rounds(run))[OPTION].get("path")
    if data is None or not Path(data).exists():
        raise InputError(
            f"the data of {run} is not found{f' at {data}' if data else ''}. Run `ssl-graph label` "
            "on it first, or use a LabelingSession if it is a DataFrame"
        )
    return LabelingSession(data, run)

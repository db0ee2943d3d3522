"""--write: the user's table with our columns, which replaces nothing but its own last version."""

import hashlib
import logging
import os
from pathlib import Path

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.fit import Fit
from ssl_graph.reading.originals import Original
from ssl_graph.reading.table_writers import table_bytes, writable
from ssl_graph.runs.atomic import write_atomically, write_json
from ssl_graph.runs.formats import FORMAT, read_json
from ssl_graph.runs.rounds import LabelFolder

log = logging.getLogger(__name__)


def labeled_table(fit: Fit) -> Original:
    """A row that could not be read has nothing in our columns."""
    source, ours = fit.corpus.source, fit.table(has_key=False)
    if ours is None:
        raise InputError(f"there are no predictions until {fit.assessment.waits_for}")
    ours = ours.drop(columns="id").set_index(np.flatnonzero(fit.corpus.is_readable))
    return source.original().joined(ours)


class WrittenTable:
    """Making one refuses a `stated` path that cannot be written, before the round has begun."""

    def __init__(
        self, stated: str | os.PathLike[str] | None, source: Source, folder: LabelFolder
    ) -> None:
        self._data, self._folder, self._is_stated = source.path, folder, stated is not None
        self.path: Path | None = None
        if stated is None:
            # The folder may be someone else's, whose path must not receive this user's rows.
            if (last := self._last()) and last["data"] == str(source.path):
                self.path = writable(Path(last["path"]), source.path)
        elif stated != "none":
            if not source.has_columns:
                raise InputError("--write gives a table back. For files, see predictions.csv")
            self.path = writable(Path(stated), source.path)
            if folder.is_own_file(self.path):
                raise InputError(f"--write {self.path} is a file of the run: choose another name")
            self._require_unchanged(self.path)

    def write(self, fit: Fit) -> None:
        """The round has succeeded by now, so a refusal is only a warning."""
        path, last = self.path, self._last()
        if path is None:
            if self._is_stated:
                self._folder.written.unlink(missing_ok=True)
            return
        digest = last["sha256"] if last.get("path") == str(path) else ""
        try:
            self._require_unchanged(path)
            content = table_bytes(labeled_table(fit), path.suffix)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
            digest = hashlib.sha256(content).hexdigest()
            log.info(f"Wrote    {path} is your table, with our columns after its own")
        except (InputError, OSError) as error:
            log.warning(f"Warning: the table was not written: {error}")
        about = {"path": str(path), "data": str(self._data), "sha256": digest}
        write_json(self._folder.written, {"format": FORMAT, **about})

    def _last(self) -> dict[str, str]:
        file = self._folder.written
        return read_json(file, ("path", "data", "sha256")) if file.exists() else {}

    def _require_unchanged(self, path: Path) -> None:
        is_ours = not path.exists() or (
            hashlib.sha256(path.read_bytes()).hexdigest() == self._last().get("sha256")
        )
        if not is_ours:
            raise InputError(
                f"{path} is your own file, or has changed since a round wrote it, and would be "
                "lost. Move it away, or give --write another name, or the word none"
            )

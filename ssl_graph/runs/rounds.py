"""The folder of `ssl-graph label`: a run, the files for the user, and the earlier rounds."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.folder import RunFolder

_LOCK = ".round.lock"

log = logging.getLogger(__name__)


class LabelFolder(RunFolder):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.given_labels = self.path / "given_labels.csv"
        self.label_next = self.path / "label_next.csv"
        self.predictions_csv = self.path / "predictions.csv"
        self.label_check = self.path / "label_check.csv"
        self.asked = self.path / "asked.json"  # It serves all rounds.
        self.skipped = self.path / "skipped.csv"
        self._is_held = False

    def round_files(self) -> list[Path]:
        """Those of a round's files that exist. The user's other files here are never touched."""
        run = (self.result, self.config, self.metrics, self.predictions_npz, self.log)
        models = (self.checkpoint, self.fixed_model, self.encoder_arrays, self.familiarity)
        tables = (
            self.predictions_csv,
            self.skipped,
            self.label_next,
            self.label_check,
            self.assessment,
        )
        report = (self.thumbnails, self.cross_validation, *[self.report] * self.holds_our_report())
        return [path for path in (*run, *models, *tables, *report) if path.exists()]

    def label_files(self) -> list[Path]:
        """Those that the next round reads, oldest first."""
        return [path for path in (self.given_labels, self.label_next) if path.exists()]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other rounds out. If the input is refused, leave no new folder behind."""
        if self._is_held:
            yield
            return
        if not (self.path / _LOCK).exists():
            self._require_ours()  # Before we put a lock into someone else's folder.
        new = [path for path in (self.path, *self.path.parents) if not path.exists()]
        with self.locked(_LOCK):
            self._require_ours()
            try:
                self._is_held = True
                yield
            except InputError:
                if new and all(path.name.endswith(".lock") for path in self.path.iterdir()):
                    with suppress(OSError):
                        for path in self.path.iterdir():
                            path.unlink()
                        for path in new:
                            path.rmdir()
                raise
            finally:
                self._is_held = False

    def earlier_reading(self, has_columns: bool) -> dict[str, Any]:
        """The last round's keys of `dataset`, unless they were for a table and this is none."""
        keys = self.read_settings().dataset.arguments if self.config.exists() else {}
        return keys if has_columns or keys.get("target_column") is None else {}

    def earlier_classes(self) -> list[str]:
        return self.read_result()["classes"] if self.result.exists() else []

    def was_interrupted(self, given_labels: bytes) -> bool:
        """Whether a network has stopped halfway through training on these labels."""
        is_halfway = self.checkpoint.exists() and not self.result.exists()
        return is_halfway and self.given_labels.read_bytes() == given_labels

    def _require_ours(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file, and must be a folder")
        if (files := self.round_files()) and not self.given_labels.exists():
            raise InputError(
                f"{self.path} holds a {files[0].name} from something else: choose another --out"
            )

    @contextmanager
    def new_round(self, given_labels: bytes) -> Iterator[None]:
        """Move the last round into a subfolder. If the new one's input is refused, move it back."""
        before = self.given_labels.read_bytes() if self.given_labels.exists() else None
        archive = next(p for n in count(1) if not (p := self.path / f"round-{n}").exists())
        if before is not None:
            archive.mkdir()
            write_atomically(archive / self.given_labels.name, before)
        # First, so that the labels typed into label_next.csv are here whatever stops us.
        write_atomically(self.given_labels, given_labels)
        for path in self.round_files():
            path.rename(archive / path.name)
        try:
            yield
        except InputError:
            for path in (*self.round_files(), self.given_labels):
                path.unlink()
            if before is not None:
                for path in list(archive.iterdir()):
                    path.rename(self.path / path.name)
                archive.rmdir()
            raise
        if before is not None:
            log.info(f"Kept     the earlier round in {archive}")

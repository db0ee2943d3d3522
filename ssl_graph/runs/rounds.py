"""The folder of `ssl-graph label`: a run, the files for the user, and the earlier rounds."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ssl_graph.errors import InputError
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.folder import RunFolder

LOCK = ".round.lock"

log = logging.getLogger(__name__)


class LabelFolder(RunFolder):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.given_labels = self.path / "given_labels.csv"
        self.label_next = self.path / "label_next.csv"
        self.label_next_xlsx = self.path / "label_next.xlsx"
        self.order = self.path / "rows.json"  # The rows that the ids of this round's files mean.
        self.seats = self.path / ".seats.json"  # The question that each of the page's tabs holds.
        self.predictions_csv = self.path / "predictions.csv"
        self.label_check = self.path / "label_check.csv"
        self.shares = self.path / "shares.csv"
        self.written = self.path / "written.json"  # Where --write has put its table.
        self.disputes = self.path / "disputes.csv"
        self.unsorted = self.path / "unsorted.csv"
        self.themes = self.path / "themes.csv"
        self.voted_labels = self.path / "voted_labels.csv"
        self.replies = self.path / "replies.sqlite"  # A language model's, for all rounds.
        self.estimates = self.path / "estimates.json"  # For the page's chart, over all rounds.
        self.record = self.path / "labels.sqlite"  # It serves all rounds.
        # Before there was a record, these held what given_labels.csv did not.
        self.asked, self.classes = self.path / "asked.json", self.path / "classes.json"
        self.skipped, self.duplicates = self.path / "skipped.csv", self.path / "duplicates.csv"
        to_correct = self.label_check, self.disputes, self.unsorted
        self.questions = self.label_next, self.label_next_xlsx, *to_correct
        self._is_held = False

    def rounds(self) -> list["LabelFolder"]:
        """This folder and those of its earlier rounds, the latest first."""
        paths = sorted(self.path.glob("round-*"), key=lambda path: (len(path.name), path.name))
        return [self, *map(LabelFolder, reversed(paths))]

    def round_files(self) -> list[Path]:
        """Those of a round's files that exist. The user's other files here are never touched."""
        run = (self.result, self.config, self.metrics, self.predictions_npz, self.log)
        models = (self.checkpoint, self.fixed_model, self.encoder_arrays, self.familiarity)
        tables = (
            self.predictions_csv,
            self.shares,
            self.skipped,
            self.duplicates,
            self.themes,
            *self.questions,
            self.voted_labels,
            self.assessment,
        )
        report = (self.thumbnails, self.cross_validation, *[self.report] * self.holds_our_report())
        return [path for path in (*run, *models, self.examples, *tables, *report) if path.exists()]

    def is_own_file(self, path: Path) -> bool:
        """Whether a round, or its report, may write there."""
        own = {each.resolve() for each in vars(self).values() if isinstance(each, Path)}
        path = path.resolve()
        return path in own or self.report_files.resolve() in path.parents

    def label_files(self) -> list[Path]:
        """Those that a user can type labels into, in the order in which they were saved."""
        found = filter(Path.exists, (self.given_labels, *self.questions))
        return sorted(found, key=lambda path: path.stat().st_mtime_ns)

    def stamps(self) -> dict[Path, tuple[int, int]]:
        """They change when one of the `label_files` is saved."""
        stats = {path: path.stat() for path in self.label_files()}
        return {path: (stat.st_mtime_ns, stat.st_size) for path, stat in stats.items()}

    @property
    def has_rounds(self) -> bool:
        return self.record.exists() or self.given_labels.exists()

    @property
    def is_halfway(self) -> bool:
        """Whether a network has stopped before the end of its training."""
        return self.checkpoint.exists() and not self.result.exists()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other rounds out. If the input is refused, leave no new folder behind."""
        if self._is_held:
            yield
            return
        if not (self.path / LOCK).exists():
            self._require_ours()  # Before we put a lock into someone else's folder.
        new = [path for path in (self.path, *self.path.parents) if not path.exists()]
        with self.locked(LOCK):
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

    def _require_ours(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file, and must be a folder")
        if (files := self.round_files()) and not self.has_rounds:
            raise InputError(
                f"{self.path} holds a {files[0].name} from something else: choose another --out"
            )

    @contextmanager
    def new_round(self, save_labels: Callable[[], None]) -> Iterator[None]:
        """Move the last round into a subfolder. If that fails, or the input is refused, undo it."""
        lasting = (self.given_labels, self.order, self.record)
        before = {path: path.read_bytes() for path in lasting if path.exists()}
        archive = next(p for n in count(1) if not (p := self.path / f"round-{n}").exists())
        moved: list[Path] = []

        def put_back() -> None:
            for path in reversed(moved):
                (archive / path.name).rename(path)
            for path in lasting:
                if path not in before:
                    path.unlink(missing_ok=True)
                elif path.read_bytes() != before[path]:
                    write_atomically(path, before[path])
            if before:
                shutil.rmtree(archive)

        if before:
            archive.mkdir()
        try:
            for path in before.keys() - {self.record}:
                write_atomically(archive / path.name, before[path])
            save_labels()  # First, so that what was typed into the round's files outlasts any kill.
            outdated = [path for path in (self.asked, self.classes) if before and path.exists()]
            for path in [*self.round_files(), *outdated]:
                path.rename(archive / path.name)
                moved.append(path)
        except OSError as error:
            put_back()
            if not isinstance(error, PermissionError):
                raise
            raise InputError(
                f"cannot replace {error.filename}: {error.strerror}. If a spreadsheet has it open, "
                "close it, and run this again. Nothing has moved"
            ) from error
        try:
            yield
        except InputError:
            for path in self.round_files():
                path.unlink()
            put_back()
            raise
        if before:
            (archive / self.examples.name).unlink(
                missing_ok=True
            )  # It is large, and can be remade.
            log.info(f"Kept     the earlier round in {archive}")

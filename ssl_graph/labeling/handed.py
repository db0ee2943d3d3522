"""The label files that a user hands to a round: by --labels, `add_labels` or --annotator-file."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.labeling.memory import last_reading
from ssl_graph.labeling.record import ANNOTATOR_FILE, BORN, LABEL, Record
from ssl_graph.labeling.setup import Setup
from ssl_graph.labeling.store import LabelStore
from ssl_graph.reading.labels.files import labels_of, read_label_file
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.runs.journal import Entry
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.tasks.task import task_of

PathLike = str | os.PathLike[str]

log = logging.getLogger(__name__)


class HandedFiles:
    """They wait here until a round has saved them. A file is read, and checked, as it is added."""

    def __init__(
        self,
        setup: Setup,
        folder: LabelFolder,
        record: Record,
        of_annotators: PathLike | Sequence[PathLike] = (),
    ) -> None:
        self._setup, self._folder, self._record = setup, folder, record
        self._of_annotators = of_annotators
        self._calls: list[list[LabelFile]] = []  # A later call's labels replace an earlier one's.

    def add(self, *labels: Any) -> None:
        files = [self._read(each) for each in labels]
        self._calls.append([file for file in files if not self._is_in_folder(file.path)])

    def open_store(self) -> LabelStore:
        """The folder's labels, with these files taken in."""
        people = self._annotators()
        signed = []
        for path, person in people.items():
            if self._is_in_folder(path):
                raise InputError(f"--annotator-file {path}: copy it, under its person's name")
            signed.append(replace(self._read(path, person), annotator=person))
        calls = [[f for f in call if f.path.resolve() not in people] for call in self._calls]
        store = LabelStore(self._folder, self._setup.source, self._setup.stated, [*calls, signed])

        ended = [Entry(ANNOTATOR_FILE, path, None) for path in store.record[ANNOTATOR_FILE]]
        kept = [Entry(ANNOTATOR_FILE, str(path), person) for path, person in people.items()]
        store.record.add("options", "set options", ended + kept)
        return store

    def warn_of_unread_copies(self) -> None:
        """A spreadsheet program likes to save label_next.csv under another name or format."""
        folder = self._folder
        if not folder.label_next.exists():
            return
        handed = [file.path for call in self._calls for file in call]
        read = {path.resolve() for path in (*folder.questions, *handed)}
        for path in sorted(folder.path.glob("label_next*")):
            is_newer = path.stat().st_mtime >= folder.label_next.stat().st_mtime
            if is_newer and path.resolve() not in read:
                log.warning(f"Warning: {path} is not read unless you name it with --labels")

    def _is_in_folder(self, path: Path) -> bool:
        """Whether it is one of the folder's own files, which every round reads anyway."""
        return path.resolve() in {own.resolve() for own in self._folder.label_files()}

    def _annotators(self) -> dict[Path, str]:
        """Each annotator's file. Earlier rounds' are read again, unless `none` is among them."""
        stated = self._of_annotators
        stated = [stated] if isinstance(stated, str | os.PathLike) else stated
        paths = [Path(each).expanduser().resolve() for each in stated if str(each) != "none"]
        earlier = self._record[ANNOTATOR_FILE] if len(paths) == len(stated) else {}
        people = {Path(path): name for path, name in earlier.items() if Path(path).is_file()}
        stems = Counter(path.stem for path in set(paths))
        for path in paths:
            name = path.stem if stems[path.stem] == 1 else f"{path.parent.name}/{path.stem}"
            people.setdefault(path, name)
        return people

    def _read(self, labels: Any, person: str = "") -> LabelFile:
        """`labels` is a path, or else values as `add_labels` takes them."""
        source, was_read_before = self._setup.source, False
        known = [*self._record[BORN], *(entry["label"] for entry in self._record[LABEL].values())]
        parser = task_of(source.reading).parser_for(source).knowing(known)
        if isinstance(labels, str | os.PathLike):
            file = read_label_file(Path(labels).expanduser(), source, parser)
            people = {"", person, *(line.who for line in file.all_lines)}
            was_read_before = any(
                last_reading(file.path, who, self._record).stored for who in people
            )
        else:
            file = labels_of(labels, source, parser, "id_column" not in self._setup.stated)
        # A file that the record knows may name rows that have since left the data.
        if not was_read_before and not file.landmarks:
            file.require_rows(source)
        return file

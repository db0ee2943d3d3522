"""While the page is open: given_labels.csv follows the record, and edits to files come in."""

import threading

from ssl_graph.errors import InputError, Unreadable
from ssl_graph.labeling.given_labels import GivenLabelsFile
from ssl_graph.labeling.live import Live
from ssl_graph.labeling.store import LabelStore
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.log import quietly

_PERIOD = 0.2  # seconds


class Mirror:
    """A thread that watches the folder. `problem` tells the page if it cannot keep up."""

    def __init__(self, store: LabelStore, live: Live) -> None:
        self._store, self._live = store, live
        self.problem = ""
        # The label files' stamps when they were last taken in, and at the last look.
        self._read = self._seen = store.folder.stamps()
        self._written_version = live.version  # Of the labels in given_labels.csv.
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        self._restore_record()

    def _restore_record(self) -> None:
        """Saving writes again whatever the file has lost."""
        with self._live.changed:
            self._store.record.save()

    def _follow(self) -> None:
        while not self._stopped.wait(_PERIOD):
            try:
                self._catch_up()
                self.problem = ""
            except (InputError, Unreadable, OSError) as error:
                self.problem = f"Your answers are saved, but the folder's files are behind: {error}"
                self._stopped.wait(10 * _PERIOD)

    def _catch_up(self) -> None:
        if not self._store.folder.record.exists():
            self._restore_record()
        stamps = self._store.folder.stamps()
        # A file that is still being saved may end in half a line, so wait until it rests.
        is_at_rest = stamps == self._seen
        self._seen = stamps
        if is_at_rest and stamps != self._read:
            self._take_in()
        # An edit that has not been read yet must not be overwritten.
        if stamps == self._read and self._written_version < self._live.version:
            self._write_given_labels()

    def _take_in(self) -> None:
        record = self._store.record
        with self._live.changed, quietly():
            count, labels = len(record.changes), self._store.labels
            try:
                self._store.take_in()
                record.save()
            except OSError:
                self._store.labels = labels
                raise
            self._read = self._seen
            self._written_version = 0  # So that given_labels.csv is written anew.
            if len(record.changes) > count:
                self._live.note_change()

    def _write_given_labels(self) -> None:
        folder = self._store.folder
        with self._live.changed:
            version, file = self._live.version, GivenLabelsFile.of(self._store.record)
        content = file.content()
        if folder.stamps() != self._read:  # The user has saved a file meanwhile.
            return
        write_atomically(folder.given_labels, content)
        our_stamp = {folder.given_labels: folder.stamps()[folder.given_labels]}
        self._read = self._seen = self._read | our_stamp
        with self._live.changed:
            self._store.note_exported()
        self._written_version = version

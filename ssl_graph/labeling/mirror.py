"""While the page is open: given_labels.csv follows the record, and edits to files come in."""

import threading

from ssl_graph.errors import InputError, Unreadable
from ssl_graph.labeling.exported import Export
from ssl_graph.labeling.live import Live
from ssl_graph.labeling.store import LabelStore
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.log import quietly

_PERIOD = 0.2  # seconds


class Mirror:
    def __init__(self, store: LabelStore, live: Live) -> None:
        self._store, self._live, self.problem = store, live, ""
        self._read = self._seen = self._store.folder.stamps()
        self._exported, self._stopped = live.version, threading.Event()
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
                if not self._store.folder.record.exists():
                    self._restore_record()
                # A file that is still being saved may end in half a line.
                self._seen, before = self._store.folder.stamps(), self._seen
                if self._seen == before != self._read:
                    self._take_in()
                if self._seen == self._read and self._exported < self._live.version:
                    self._export()
                self.problem = ""
            except (InputError, Unreadable, OSError) as error:
                self.problem = f"Your answers are saved, but the folder's files are behind: {error}"
                self._stopped.wait(10 * _PERIOD)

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
            self._read, self._exported = self._seen, 0
            if len(record.changes) > count:
                self._live.note_change()

    def _export(self) -> None:
        with self._live.changed:
            version, export = self._live.version, Export.of(self._store.record)
        content, path = export.content(), self._store.folder.given_labels
        if self._store.folder.stamps() == self._read:
            write_atomically(path, content)
            self._read = self._seen = self._read | {path: self._store.folder.stamps()[path]}
            with self._live.changed:
                self._store.note_exported()
            self._exported = version

"""Takes the voters' files, such as those of classes, rules and votes, into the record.

As with a label file, only what is new in a file counts, so a change made on the page lasts. For
that, the record keeps a *memory* of each flag's file, with these keys:

- `path` and `digest` identify the file. Both are None for values that a program has passed.
- `data` is a digest of the data's rows, if the file names rows.
- `order` is a digest of their order, if the file names them by their place.
- `classes` are those that the file named, and `entries` has a fingerprint of each of its entries.
"""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.class_names import misspelled, spelled
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.record import CLASSES, DESCRIPTION, VOTER_OPTION
from ssl_graph.labeling.store import LabelStore
from ssl_graph.labeling.voters.voter import VoterFile, VoterKind, kinds_with_files, title_of
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import Entry
from ssl_graph.tasks.task import task_of

Memory = dict[str, Any]
_NEVER_READ: Memory = {"path": None, "classes": [], "entries": []}

log = logging.getLogger(__name__)


def is_ended(given: Any) -> bool:
    """Whether the user asks to remove a flag's voters, as with `--rules none`."""
    return isinstance(given, str | Path) and str(given) == "none"


def take_voters(store: LabelStore, stated: Mapping[str, Any]) -> None:
    """Take in the files that are `stated` by flag, and those of earlier rounds that have changed.

    If an earlier round's file is gone, its voters stay.
    """
    for flag, kind in kinds_with_files().items():
        before = store.record[VOTER_OPTION].get(flag, _NEVER_READ)
        intake = _Intake(store, flag, kind, before)
        given = stated.get(flag)
        if not is_ended(given) and (given is not None or before["path"]):
            task_of(store.source.reading).require_voter(flag)
        if is_ended(given):
            intake.end()
        elif given is not None:
            intake.read(given, is_stated=True)
        elif before["path"] and Path(before["path"]).is_file():
            intake.read(before["path"], is_stated=False)


class _Intake:
    """Brings the record up to date with one flag's file. `before` is the memory of that file."""

    def __init__(self, store: LabelStore, flag: str, kind: VoterKind, before: Memory) -> None:
        self.store, self.flag, self.kind, self.before = store, flag, kind, before

    def end(self) -> None:
        self._record("ended", VoterFile([], []), self.flag, memory=None)

    def read(self, given: Any, is_stated: bool) -> None:
        identity: Memory = {"path": None, "digest": None}
        if isinstance(given, str | os.PathLike):
            given = Path(given).expanduser()
            with refusing(f"cannot read {given}", OSError):
                identity = {"path": str(given.absolute()), "digest": _digest(given.read_bytes())}

        if self._has_nothing_new(identity["digest"], is_stated):
            # Only its path may differ.
            entry = Entry(VOTER_OPTION, self.flag, self.before | identity)
            self.store.record.add(f"--{self.flag}", "moved", [entry])
            return

        file = self.kind.read(given, self.store.source, self.store.labels)
        title = title_of(given, self.flag)
        self._record("read", file, title, self._memory_of(file, identity))
        present = [self.store.labels.present(name) for name in file.classes]
        if named := [name for name in dict.fromkeys(present) if name]:
            log.info(f"Read     {title}, with the class(es) {listing(named, 20)}")

    def _has_nothing_new(self, digest: str | None, is_stated: bool) -> bool:
        if digest is None or digest != self.before.get("digest"):
            return False
        if self.kind.names_rows and is_stated:  # It is joined again if the data has changed.
            return self.before["data"] == _digest_of_rows(self.store.source)
        return True

    def _memory_of(self, file: VoterFile, identity: Memory) -> Memory:
        memory = identity | {"data": None}
        if self.kind.names_rows:
            memory["data"] = _digest_of_rows(self.store.source)
        if file.is_by_place:
            memory["order"] = _digest_of_order(self.store.source)
            _require_same_order(self.before, memory)
        memory["classes"] = list(dict.fromkeys(file.classes))
        memory["entries"] = [_fingerprint(entry) for entry in file.entries]
        return memory

    def _record(self, verb: str, file: VoterFile, title: str, memory: Memory | None) -> None:
        """Add one change, which turns what the file said before into what it says now."""
        classes = self._classes_after(file, title)
        entries = [
            _with_class_spelled(entry, classes, self.store.labels)
            for entry in _differences(self.before["entries"], file.entries)
        ]
        entries += [Entry(CLASSES, "", classes), Entry(VOTER_OPTION, self.flag, memory)]
        self.store.record.add(f"--{self.flag}", f"{verb} the {self.flag}", entries)
        self.store.relabel()

    def _classes_after(self, file: VoterFile, title: str) -> list[str]:
        """All classes, without those that only this file had, and with its new ones."""
        labels = self.store.labels
        known = self._classes_that_stay(file)
        added: list[str] = []
        for typed in dict.fromkeys(file.classes):
            if typed in self.before["classes"] or labels.present(typed) is not None:
                continue
            name = _new_class(typed, known + added, labels, title)
            if name not in known + added:
                added.append(name)

        named = {labels.present(typed) for typed in file.classes}
        if self.kind.declares_classes:
            missing = [name for name in known if name not in named]
            if file.classes and missing:
                log.warning(f"Warning: {title} lacks the class(es) {listing(missing)}, which stay")
        elif added and known:
            self._check_new_classes(added, known, named, title)
        return known + added

    def _classes_that_stay(self, file: VoterFile) -> list[str]:
        """A class that the file has dropped stays only if a label or another file has it."""
        labels, memories = self.store.labels, self.store.record[VOTER_OPTION]
        in_use = {labels.present(name) for name in file.classes}
        for flag in kinds_with_files():
            if flag != self.flag and flag in memories:
                in_use.update(labels.present(name) for name in memories[flag]["classes"])
        for label in set(labels.class_names):
            in_use.update(labels.parser.names_in(label))
        dropped = {labels.present(name) for name in self.before["classes"]} - in_use
        return [name for name in labels.classes if name not in dropped]

    def _check_new_classes(
        self, added: list[str], known: list[str], named: set[str | None], title: str
    ) -> None:
        """A slip in a rule, or classes given as numbers, must not make new classes unnoticed."""
        memories = self.store.record[VOTER_OPTION]
        are_declared = any(
            kind.declares_classes and flag in memories for flag, kind in kinds_with_files().items()
        )
        are_slips = any(misspelled(name, known) and not name[-1].isdigit() for name in added)
        shares_no_class = len(known) > 1 and named.isdisjoint(known)
        if are_declared or are_slips or shares_no_class:
            raise InputError(
                f"{title} has {listing(added)}, but the classes are {listing(known, 20)}. "
                "Correct that, or list all classes with --classes"
            )
        log.warning(f"Warning: {title} adds the class(es) {listing(added)}")


def _new_class(typed: str, classes: list[str], labels: Labels, title: str) -> str:
    """Return the class's spelling, or refuse a name that no class can have."""
    try:
        name = spelled(typed, classes, labels.parser)
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    if labels.parser.answer(name):
        raise InputError(f"{title}: “{name}” is an answer, and cannot be a class")
    return name


def _differences(before: list[list[str]], entries: list[Entry]) -> list[Entry]:
    """Entries that remove what the file no longer has, followed by those that are new in it."""
    now = [_fingerprint(entry) for entry in entries]
    removed = [Entry(old[0], old[1], None) for old in before if old not in now]
    added = [entry for entry, new in zip(entries, now, strict=True) if new not in before]
    return removed + added


def _with_class_spelled(entry: Entry, classes: list[str], labels: Labels) -> Entry:
    """A description is kept under its class's present name, however the file spells that."""
    if entry.kind != DESCRIPTION:
        return entry
    name = labels.present(entry.subject) or labels.parser.among(classes, entry.subject)
    return entry._replace(subject=name or entry.subject)


def _require_same_order(before: Memory, now: Memory) -> None:
    """Refuse a file of row numbers if the data has only been sorted since the file was read."""
    is_same_file = now["path"] is not None and before["path"] == now["path"]
    has_same_rows = before.get("data") == now["data"]
    was_sorted = "order" in before and before["order"] != now["order"]
    if is_same_file and has_same_rows and was_sorted:
        raise InputError(
            f"{now['path']} names rows by their numbers, and the data has been sorted since it was "
            "read. Undo the sorting or your change of the file. If the file has the new numbers, "
            "give it a new name"
        )


def _fingerprint(entry: Entry) -> list[str]:
    return [entry.kind, entry.subject, _digest(json.dumps(entry.value).encode())]


def _digest_of_rows(source: Source) -> str:
    """It is the same for every order of the rows."""
    checksums = source.checksums(range(len(source.ids)))
    return _digest("".join(sorted(checksums)).encode())


def _digest_of_order(source: Source) -> str:
    checksums = source.checksums(range(len(source.ids)))
    return _digest("".join(checksums).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]

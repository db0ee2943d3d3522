"""Files of classes, rules and votes, taken into the record.

As with a label file, only what is new in a file counts, so a change made on the page lasts.
"""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError, refusing
from ssl_graph.labeling.class_names import misspelled, spelled
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.record import CLASSES, DESCRIPTION, VOTER_OPTION
from ssl_graph.labeling.store import LabelStore
from ssl_graph.labeling.voters.listed import read_votes
from ssl_graph.labeling.voters.names import read_classes
from ssl_graph.labeling.voters.rules import read_rules
from ssl_graph.labeling.voters.voter import Said, title_of
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import Entry

READERS = {"classes": read_classes, "rules": read_rules, "votes": read_votes}

log = logging.getLogger(__name__)


def is_ended(given: Any) -> bool:
    return isinstance(given, str | Path) and str(given) == "none"


def take_voters(store: LabelStore, stated: Mapping[str, Any]) -> None:
    """A file of an earlier round is read again if it has changed."""
    for flag, read in READERS.items():
        before = store.record[VOTER_OPTION].get(flag, {"path": None, "classes": [], "entries": []})
        given, said, memory = stated.get(flag), Said([], []), None
        if given is None and not (before["path"] and Path(before["path"]).is_file()):
            continue  # What it said stays.
        if not is_ended(given):
            given, about = _opened(before["path"] if given is None else given)
            is_known = about["digest"] and about["digest"] == before.get("digest")
            is_joined = flag == "votes" and stated.get(flag) is not None
            if is_known and not (is_joined and before["data"] != _stamp(store)):
                moved = [Entry(VOTER_OPTION, flag, before | about)]
                store.record.add(f"--{flag}", "moved", moved)
                continue
            said = read(given, store.source, store.labels)
            memory = about | {"data": _stamp(store) if flag == "votes" else None}
            if said.is_by_place:
                memory["order"] = _stamp(store, list)
                _require_same_order(before, memory)
            memory |= {"classes": [*dict.fromkeys(said.classes)], "entries": _marks(said.entries)}
        classes = _classes_after(said, before["classes"], flag, title_of(given, flag), store)
        news = [Entry(kind, subject, None) for kind, subject, _ in before["entries"]]
        marks = _marks(said.entries)
        news = [new for new, mark in zip(news, before["entries"], strict=True) if mark not in marks]
        news += [e for e, m in zip(said.entries, marks, strict=True) if m not in before["entries"]]
        news = [_as_spelled(entry, classes, store.labels) for entry in news]
        news += [Entry(CLASSES, "", classes), Entry(VOTER_OPTION, flag, memory)]
        store.record.add(f"--{flag}", f"read the {flag}" if memory else f"ended the {flag}", news)
        store.relabel()
        if named := [*dict.fromkeys(filter(None, map(store.labels.present, said.classes)))]:
            log.info(f"Read     {title_of(given, flag)}, with the class(es) {listing(named, 20)}")


def _opened(given: Any) -> tuple[Any, dict[str, Any]]:
    if not isinstance(given, str | os.PathLike):
        return given, {"path": None, "digest": None}
    path = Path(given).expanduser()
    with refusing(f"cannot read {path}", OSError):
        return path, {"path": str(path.absolute()), "digest": _digest(path.read_bytes())}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _marks(entries: list[Entry]) -> list[list[str]]:
    return [[kind, name, _digest(json.dumps(value).encode())] for kind, name, value in entries]


def _stamp(store: LabelStore, ordered: Callable[[list[str]], list[str]] = sorted) -> str:
    """Of the rows' content in any order. Votes by row number must not follow a mere sorting."""
    return _digest("".join(ordered(store.source.checksums(range(len(store.source.ids))))).encode())


def _require_same_order(before: dict[str, Any], now: dict[str, Any]) -> None:
    is_same = now["path"] and all(before.get(key) == now[key] for key in ("path", "data"))
    if is_same and before.get("order", now["order"]) != now["order"]:
        raise InputError(
            f"{now['path']} names rows by their numbers, and the data has been sorted since it was "
            "read. Undo the sorting or your change of the file. If the file has the new numbers, "
            "give it a new name"
        )


def _as_spelled(entry: Entry, classes: list[str], labels: Labels) -> Entry:
    if entry.kind != DESCRIPTION:
        return entry
    name = labels.present(entry.subject) or labels.parser.among(classes, entry.subject)
    return entry._replace(subject=name or entry.subject)


def _classes_after(
    said: Said, before: list[str], flag: str, title: str, store: LabelStore
) -> list[str]:
    """Without those that only this file had, and with its new ones."""
    labels, options = store.labels, store.record[VOTER_OPTION]
    others = [
        n for key in READERS if key != flag and key in options for n in options[key]["classes"]
    ]
    kept = {*map(labels.present, [*said.classes, *others]), *named_in(labels)}
    gone = {*map(labels.present, before)} - kept
    classes = [name for name in labels.classes if name not in gone]
    known, added = list(classes), []
    for typed in dict.fromkeys(said.classes):
        if typed not in before and labels.present(typed) is None:
            try:
                name = spelled(typed, classes, labels.parser)
            except InputError as error:
                raise InputError(f"{title}: {error}") from None
            if labels.parser.answer(name):
                raise InputError(f"{title}: “{name}” is an answer, and cannot be a class")
            added += [name] * (name not in classes)
            classes += [name] * (name not in classes)
    named = {labels.present(typed) for typed in said.classes}
    if flag != "classes":
        _check_new(added, known, named, "classes" in options, title)
    elif said.classes and (missing := [name for name in known if name not in named]):
        log.warning(f"Warning: {title} lacks the class(es) {listing(missing)}, which stay")
    return classes


def named_in(labels: Labels) -> set[str]:
    return {name for label in set(labels.class_names) for name in labels.parser.names_in(label)}


def _check_new(
    added: list[str], known: list[str], named: set, is_declared: bool, title: str
) -> None:
    """A slip in a rule, or classes given as numbers, must not make new classes unnoticed."""
    if not added or not known:
        return
    are_slips = any(misspelled(name, known) and not name[-1].isdigit() for name in added)
    if is_declared or are_slips or (len(known) > 1 and named.isdisjoint(known)):
        raise InputError(
            f"{title} has {listing(added)}, but the classes are {listing(known, 20)}. "
            "Correct that, or list all classes with --classes"
        )
    log.warning(f"Warning: {title} adds the class(es) {listing(added)}")

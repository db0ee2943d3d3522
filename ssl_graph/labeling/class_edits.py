"""Adding, describing, renaming, merging and removing classes."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.answers import OWNER, Answers
from ssl_graph.labeling.class_names import Unconfirmed, misspelled, spelled
from ssl_graph.labeling.opinions import Team
from ssl_graph.labeling.record import (
    ALIAS,
    BORN,
    DESCRIPTION,
    DOUBT,
    NAMED,
    OPINION,
    RULE,
    STANDING,
    folded,
)
from ssl_graph.labeling.steps import Author
from ssl_graph.labeling.voters.rules import rules_of
from ssl_graph.runs.journal import LABEL, Change, Entry

_LONGEST_DESCRIPTION = 2000
_NAMES_VOTE = Entry(NAMED, "", True)


class ClassEdits:
    """Unless it `is_confirmed`, a merge or a near copy of a class raises `Unconfirmed`."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers

    def add(self, name: str, author: Author = OWNER, is_confirmed: bool = True) -> None:
        classes = list(before := self._answers.labels.classes)
        if (name := self._class(name, classes)) in before and not is_confirmed:
            raise InputError(f"The class “{name}” exists already")
        if not is_confirmed and (near := misspelled(name, before)):
            raise Unconfirmed(f"There is a class “{near[0]}” already. Add “{name}” beside it?")
        self._answers.save(author, "Classes", f"the class {name!r}", [_NAMES_VOTE], classes)
        self._answers.store.relabel()

    def remove(self, name: str, author: Author = OWNER) -> None:
        now, key = self._answers.labels, self._answers.labels.parser.key
        used = [entry["label"] for entry in self._answers.store.record[LABEL].values()]
        used += [*now.names, *(label for each in now.opinions.values() for label in each.values())]
        if key(self._existing(name)) in (key(n) for u in set(used) for n in now.parser.names_in(u)):
            raise InputError(f"“{name}” has labels. Correct them, or merge it into another class")
        if any(rule.label == name for rule in rules_of(now).values()):
            raise InputError(f"“{name}” has rules. Remove them, or merge it into another class")
        classes = [each for each in now.classes if each != name]
        gone = [Entry(DESCRIPTION, name, None)]
        self._answers.save(author, "Classes", f"removing the class {name!r}", gone, classes)
        self._answers.store.relabel()

    def describe(self, name: str, description: str, author: Author = OWNER) -> None:
        if len(description := " ".join(description.split())) > _LONGEST_DESCRIPTION:
            raise InputError(f"A description takes up to {_LONGEST_DESCRIPTION:,} characters")
        entries = [Entry(DESCRIPTION, self._existing(name), description or None)]
        self._answers.save(
            author, "Classes", f"the description of {name!r}", entries, self._answers.labels.classes
        )
        self._answers.store.relabel()

    def rename(self, old: str, new: str, author: Author = OWNER, is_confirmed: bool = True) -> str:
        """To the name of another class merges the two. Returns the name as it is spelled."""
        now, others = (
            self._answers.labels,
            [name for name in self._answers.labels.classes if name != old],
        )
        name = self._class(new, others)
        is_merged = name != self._existing(old) and name in now.classes
        if is_merged and not is_confirmed:
            raise Unconfirmed(f"Merge “{old}” into the class “{name}”?")
        classes = others if is_merged else [name if each == old else each for each in now.classes]
        affected = [label for label in set(now.names) if old in now.parser.names_in(label)]
        rows = np.flatnonzero(pd.Index(now.names).isin(affected)).tolist()
        self._answers.require_a_way_on(dict.fromkeys(rows, name), classes)
        entries = [*self._answers.store.handles.name(rows), *self._renaming(old, name, rows)]
        if is_merged:
            entries += self._ended_disputes(entries, classes)
        self._answers.save(author, "Classes", f"{old!r} to {name!r}", entries, classes, {old: name})
        self._answers.store.relabel()
        return name

    def _renaming(self, old: str, new: str, rows: list[int]) -> Iterable[Entry]:
        """Rows that have gone follow too, or their return would bring the class back."""
        record, handles, now = (
            self._answers.store.record,
            self._answers.store.handles,
            self._answers.labels,
        )
        key, anew = (
            now.parser.key,
            partial(now.parser.knowing(now.classes).renamed, old=old, new=new),
        )
        for handle, opinions in record[OPINION].items():
            yield Entry(OPINION, handle, {who: anew(label) for who, label in opinions.items()})
        for handle, standing in record[STANDING].items():
            entry = standing["entry"] or {"label": standing["label"], "own": standing["own"]}
            overruled = {who: anew(label) for who, label in standing["overruled"].items()}
            about: dict = {"label": anew(standing["label"]), "overruled": overruled}
            if about["label"] != standing["label"]:
                about["entry"] = entry | {"label": about["label"]}
            yield Entry(STANDING, handle, standing | about)
        renamed = {
            handles.get(row): {"label": now.names[row], "own": now.from_data.own[row]}
            for row in rows
        }
        renamed |= {h: e for h, e in record[LABEL].items() if anew(e["label"]) != e["label"]}
        yield from (Entry(LABEL, h, e | {"label": anew(e["label"])}) for h, e in renamed.items())
        if (born := record[BORN].get(key(old))) is not None:
            yield Entry(BORN, key(new), max(born, record[BORN].get(key(new), born)))
        for handle, doubt in record[DOUBT].items():
            label = now.names[handles.rows[handle]] if handle in handles.rows else ""
            if {label, doubt} == {old, new} and label != doubt:  # It ends when the two are merged.
                yield Entry(DOUBT, handle, None)
            else:
                yield Entry(DOUBT, handle, anew(doubt))
        for subject, rule in rules_of(now).items():
            if rule.label == old:
                yield Entry(RULE, subject, rule._replace(label=new)._asdict())
        aliases = {key(old): old} | record[ALIAS]
        yield from (Entry(ALIAS, theirs, new) for theirs, ours in aliases.items() if ours == old)
        yield Entry(DESCRIPTION, old, None)
        yield Entry(DESCRIPTION, new, now.descriptions.get(new) or now.descriptions.get(old))

    def _ended_disputes(self, entries: list[Entry], classes: list[str]) -> list[Entry]:
        """Those that were between two classes which `entries` merge."""
        store, now = self._answers.store, self._answers.labels
        merge = Change(store.record.saved + 1, "", "", "", "", entries)
        merged, found = folded([*store.record.changes, merge]), []
        team = Team(merged, now.parser, merge.number, classes)
        before, rows = store.team(now.parser, now.classes), store.handles.rows
        disputed = [*map(store.handles.get, np.flatnonzero(now.is_disputed).tolist())]
        gone = (handle for handle in store.record[OPINION] if handle not in rows)
        disputed += filter(before.is_disputed, gone)  # They may return.
        for handle in disputed:
            parties = team.parties(handle, merged[OPINION].get(handle, {}))
            is_decided = merged[LABEL].get(handle, {}).get("decided")
            if not is_decided and (label := team.agreed(handle, parties)):
                own = now.from_data.own[rows[handle]] if handle in rows else ""
                found.append(Entry(LABEL, handle, {"label": label, "own": own, "decided": False}))
        return found

    def _existing(self, name: str) -> str:
        if name not in self._answers.labels.classes:
            raise InputError(f"There is no class “{name}”")
        return name

    def _class(self, label: str, classes: list[str]) -> str:
        spelled(label, classes, self._answers.labels.parser)  # It refuses a label of several.
        if (name := self._answers.name_among(label, classes)) not in classes:
            raise InputError(f"“{label}” is an answer, and cannot be a class")
        return name

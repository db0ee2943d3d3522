"""Adding, describing, renaming, merging and removing classes."""

from collections.abc import Callable, Iterator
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
    trial_change,
)
from ssl_graph.labeling.steps import Author, Screen
from ssl_graph.labeling.voters.rules import rules_of
from ssl_graph.runs.journal import LABEL, Entry

_LONGEST_DESCRIPTION = 2000


class ClassEdits:
    """Unless it `is_confirmed`, a merge or a near copy of a class raises `Unconfirmed`."""

    def __init__(self, answers: Answers) -> None:
        self._answers, self._store = answers, answers.store
        self._noun = answers.labels.parser.noun

    def add(self, name: str, author: Author = OWNER, is_confirmed: bool = True) -> None:
        before = self._store.labels.classes
        classes = list(before)
        name = self._name_among(name, classes)
        if not is_confirmed:
            if name in before:
                raise InputError(f"The {self._noun} “{name}” exists already")
            near = misspelled(name, before)
            if near:
                other = f"a {self._noun} “{near[0]}”"
                raise Unconfirmed(f"There is {other} already. Add “{name}” beside it?")
        let_names_vote = Entry(NAMED, "", True)
        self._save(author, f"the {self._noun} {name!r}", [let_names_vote], classes)

    def remove(self, name: str, author: Author = OWNER) -> None:
        self._require_class(name)
        now, parser = self._store.labels, self._store.labels.parser
        labels = {entry["label"] for entry in self._store.record[LABEL].values()}
        labels.update(now.names)
        for opinions in now.opinions.values():
            labels.update(opinions.values())
        used = {parser.key(each) for label in labels for each in parser.names_in(label)}
        if parser.key(name) in used:
            raise InputError(f"“{name}” has labels. Correct them, or merge it into another")
        if any(rule.label == name for rule in rules_of(now).values()):
            raise InputError(f"“{name}” has rules. Remove them, or merge it into another")
        classes = [each for each in now.classes if each != name]
        entries = [Entry(DESCRIPTION, name, None)]
        self._save(author, f"removing the {self._noun} {name!r}", entries, classes)

    def describe(self, name: str, description: str, author: Author = OWNER) -> None:
        description = " ".join(description.split())
        if len(description) > _LONGEST_DESCRIPTION:
            raise InputError(f"A description takes up to {_LONGEST_DESCRIPTION:,} characters")
        self._require_class(name)
        entries = [Entry(DESCRIPTION, name, description or None)]
        self._save(author, f"the description of {name!r}", entries, self._store.labels.classes)

    def rename(self, old: str, new: str, author: Author = OWNER, is_confirmed: bool = True) -> str:
        """If `new` is another class, the two are merged. Returns the new name as it is spelled."""
        now = self._store.labels
        others = [name for name in now.classes if name != old]
        new = self._name_among(new, others)
        self._require_class(old)
        is_merge = new != old and new in now.classes
        if is_merge and not is_confirmed:
            raise Unconfirmed(f"Merge “{old}” into the {self._noun} “{new}”?")
        classes = others if is_merge else [new if name == old else name for name in now.classes]

        affected = [label for label in set(now.names) if old in now.parser.names_in(label)]
        rows = np.flatnonzero(pd.Index(now.names).isin(affected)).tolist()
        self._answers.require_a_way_on(dict.fromkeys(rows, new), classes)
        renamed = partial(now.parser.knowing(now.classes).renamed, old=old, new=new)
        entries = self._store.handles.name(rows)
        entries += self._renamed_answers(renamed, rows)
        entries += self._renamed_elsewhere(renamed, old, new)
        if is_merge:
            entries += self._ended_disputes(entries, classes)
        self._save(author, f"{old!r} to {new!r}", entries, classes, {old: new})
        return new

    def _renamed_answers(self, renamed: Callable[[str], str], rows: list[int]) -> Iterator[Entry]:
        """The opinions and labels under the new name. `rows` are those that have the class now.

        Rows that have left the data follow too, or their return would bring the class back.
        """
        record, handles, now = self._store.record, self._store.handles, self._store.labels
        for handle, opinions in record[OPINION].items():
            yield Entry(OPINION, handle, {who: renamed(label) for who, label in opinions.items()})
        for handle, standing in record[STANDING].items():
            label = renamed(standing["label"])
            overruled = {who: renamed(each) for who, each in standing["overruled"].items()}
            changed: dict = {"label": label, "overruled": overruled}
            if label != standing["label"]:  # The data's own label now needs an entry as well.
                entry = standing["entry"] or {"label": label, "own": standing["own"]}
                changed["entry"] = entry | {"label": label}
            yield Entry(STANDING, handle, standing | changed)

        entries = {}
        for row in rows:  # The record has no entry yet for a row with the data's own label.
            entries[handles.get(row)] = {"label": now.names[row], "own": now.from_data.own[row]}
        for handle, entry in record[LABEL].items():
            if renamed(entry["label"]) != entry["label"]:
                entries[handle] = entry
        for handle, entry in entries.items():
            yield Entry(LABEL, handle, entry | {"label": renamed(entry["label"])})

    def _renamed_elsewhere(
        self, renamed: Callable[[str], str], old: str, new: str
    ) -> Iterator[Entry]:
        """The class's age, doubts, rules, former names and description under the new name."""
        record, rows, now = self._store.record, self._store.handles.rows, self._store.labels
        old_key, new_key = now.parser.key(old), now.parser.key(new)
        if old_key in record[BORN]:
            born = record[BORN][old_key]
            yield Entry(BORN, new_key, max(born, record[BORN].get(new_key, born)))
        for handle, suggestion in record[DOUBT].items():
            label = now.names[rows[handle]] if handle in rows else ""
            is_between_the_two = label != suggestion and {label, suggestion} == {old, new}
            yield Entry(DOUBT, handle, None if is_between_the_two else renamed(suggestion))
        for subject, rule in rules_of(now).items():
            if rule.label == old:
                yield Entry(RULE, subject, rule._replace(label=new)._asdict())
        for former_key, name in ({old_key: old} | record[ALIAS]).items():
            if name == old:
                yield Entry(ALIAS, former_key, new)
        yield Entry(DESCRIPTION, old, None)
        yield Entry(DESCRIPTION, new, now.descriptions.get(new) or now.descriptions.get(old))

    def _ended_disputes(self, merging: list[Entry], classes: list[str]) -> list[Entry]:
        """The labels of the disputed rows on which people agree once two classes are merged."""
        record, handles, now = self._store.record, self._store.handles, self._store.labels
        disputed = [handles.get(row) for row in np.flatnonzero(now.is_disputed).tolist()]
        team_before = self._store.team(now.parser, now.classes)
        for handle in record[OPINION]:
            if handle not in handles.rows and team_before.is_disputed(handle):  # It may return.
                disputed.append(handle)

        merge = trial_change(record.saved + 1, merging)
        merged = folded([*record.changes, merge])
        team, entries = Team(merged, now.parser, merge.number, classes), []
        for handle in disputed:
            if merged[LABEL].get(handle, {}).get("decided"):
                continue
            label = team.agreed(handle, team.parties(handle, merged[OPINION].get(handle, {})))
            if label:
                own = now.from_data.own[handles.rows[handle]] if handle in handles.rows else ""
                entries.append(Entry(LABEL, handle, {"label": label, "own": own, "decided": False}))
        return entries

    def _save(
        self,
        author: Author,
        what: str,
        entries: list[Entry],
        classes: list[str],
        renamed: dict[str, str] | None = None,
    ) -> None:
        self._answers.save(author, Screen.CLASSES, what, entries, classes, renamed)
        self._store.relabel()

    def _require_class(self, name: str) -> None:
        if name not in self._store.labels.classes:
            raise InputError(f"There is no {self._noun} “{name}”")

    def _name_among(self, typed: str, classes: list[str]) -> str:
        """As `Answers.name_among`, but the text must name exactly one class."""
        spelled(typed, classes, self._store.labels.parser)  # It refuses a label of several.
        name = self._answers.name_among(typed, classes)
        if name not in classes:
            raise InputError(f"“{typed}” is an answer, and cannot be a {self._noun}")
        return name

"""Adding, describing, renaming, merging, splitting and removing classes."""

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
    SPLIT,
    STANDING,
    folded,
    trial_change,
)
from ssl_graph.labeling.steps import Author, Screen
from ssl_graph.labeling.voters.rules import rules_of
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import LABEL, Entry

_LONGEST_DESCRIPTION = 2000
_EITHER = " or "  # Between the halves, in the label of a row that is in neither yet.


class ClassEdits:
    """Unless it `is_confirmed`, a merge or a near copy of a class raises `Unconfirmed`."""

    def __init__(self, answers: Answers, screen: Screen = Screen.CLASSES) -> None:
        self._answers, self._store, self._screen = answers, answers.store, screen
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
        name = self._existing(name)
        self._require_sorted(name)
        now, parser = self._store.labels, self._store.labels.parser
        labels = {entry["label"] for entry in self._store.record[LABEL].values()}
        labels.update(now.names)
        for opinions in now.opinions.values():
            labels.update(opinions.values())
        used = {parser.key(each) for label in labels for each in parser.names_in(label)}
        if parser.key(name) in used:
            raise InputError(f"“{name}” has labels. Correct them, or merge it into another")
        if self._has_rules(name):
            raise InputError(f"“{name}” has rules. Remove them, or merge it into another")
        classes = [each for each in now.classes if each != name]
        entries = [Entry(DESCRIPTION, name, None)]
        self._save(author, f"removing the {self._noun} {name!r}", entries, classes)

    def describe(self, name: str, description: str, author: Author = OWNER) -> None:
        description = " ".join(description.split())
        if len(description) > _LONGEST_DESCRIPTION:
            raise InputError(f"A description takes up to {_LONGEST_DESCRIPTION:,} characters")
        name = self._existing(name)
        entries = [Entry(DESCRIPTION, name, description or None)]
        self._save(author, f"the description of {name!r}", entries, self._store.labels.classes)

    def rename(self, old: str, new: str) -> None:
        """As `move`, for a caller who means no merge."""
        other = self._store.labels.parser.among(self._store.labels.classes, new)
        if other not in (None, self._existing(old)):
            raise InputError(f"The {self._noun} “{other}” exists already. To join the two, merge")
        self.move(old, new)

    def merge(self, old: str, into: str) -> None:
        if self._existing(old) == self._existing(into):
            raise InputError(f"“{old}” cannot be merged into itself")
        self.move(old, into)

    def move(self, old: str, new: str, author: Author = OWNER, is_confirmed: bool = True) -> str:
        """Rename a class, or merge it if `new` is another. Returns `new` as it is spelled."""
        now, old = self._store.labels, self._existing(old)
        others = [name for name in now.classes if name != old]
        new = self._name_among(new, others)
        is_merge = new != old and new in now.classes
        if is_merge and not is_confirmed:
            raise Unconfirmed(f"Merge “{old}” into the {self._noun} “{new}”?")
        classes = others if is_merge else [new if name == old else name for name in now.classes]

        rows = self._rows_naming(old)
        self._answers.require_a_way_on(dict.fromkeys(rows, new), classes)
        new_names, of_splits = self._splits_after(old, new)
        new_names[now.parser.key(old)] = new
        renamed = partial(now.parser.knowing(now.classes).following, aliases=new_names)
        entries = self._store.handles.name(rows)
        entries += self._renamed_answers(renamed, rows)
        entries += self._renamed_elsewhere(renamed, old, new)
        entries += of_splits
        if is_merge:
            entries += self._ended_disputes(entries, classes)
        what = f"merging {old!r} into {new!r}" if is_merge else f"renaming {old!r} to {new!r}"
        self._save(author, what, entries, classes, {old: new})
        return new

    def split(self, old: str, first: str, second: str, author: Author = OWNER) -> str:
        """Returns the name that the labels of `old` have until they are sorted.

        A half may keep the old name, or be a class that exists.
        """
        now, old = self._store.labels, self._existing(old)
        self._require_sorted(old)
        classes = list(now.classes)
        halves = [self._name_among(name, classes) for name in (first, second)]
        unsorted = _EITHER.join(halves)
        if halves[0] == halves[1]:
            raise InputError("The two halves need different names")
        if now.parser.among(classes, unsorted):
            raise InputError(f"A {self._noun} is called “{unsorted}”, so name a half otherwise")
        if old not in halves and self._has_rules(old):
            raise InputError(f"“{old}” has rules. Remove them, or let one half keep its name")

        divided = partial(now.parser.divided, old=old, unsorted=unsorted, halves=halves)
        rows = self._rows_naming(old)
        entries = [*self._store.handles.name(rows), Entry(SPLIT, unsorted, halves)]
        entries += self._renamed_answers(divided, rows)
        for half in halves:
            entries += self._as_old_as(old, half)
        if old not in halves:
            entries += [*self._aliases(old, unsorted), Entry(DESCRIPTION, old, None)]
        place, added = now.classes.index(old), classes[len(now.classes) :]
        kept = [old] if old in halves else []
        classes = [*now.classes[:place], *kept, *added, *now.classes[place + 1 :]]
        what = f"splitting {old!r} into {halves[0]!r} and {halves[1]!r}"
        self._save(author, what, entries, classes, {old: unsorted})
        return unsorted

    def _splits_after(self, old: str, new: str) -> tuple[dict[str, str], list[Entry]]:
        """Unsorted labels follow a half's new name. Returns theirs by its key, and the entries."""
        now, new_names, entries = self._store.labels, {}, []
        for split, halves in now.halves.items():
            if old in halves:
                present = list(dict.fromkeys(new if half == old else half for half in halves))
                name = new_names[now.parser.key(split)] = _EITHER.join(present)
                entries += [Entry(SPLIT, split, None), *self._aliases(split, name)]
                if len(present) > 1:  # Once the two halves are one, nothing is left to sort.
                    entries.append(Entry(SPLIT, name, present))
        return new_names, entries

    def _rows_naming(self, name: str) -> list[int]:
        labels, parser = self._store.labels.names, self._store.labels.parser
        affected = [label for label in set(labels) if name in parser.names_in(label)]
        return np.flatnonzero(pd.Index(labels).isin(affected)).tolist()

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
        yield from self._as_old_as(old, new)
        for handle, suggestion in record[DOUBT].items():
            label = now.names[rows[handle]] if handle in rows else ""
            is_between_the_two = label != suggestion and {label, suggestion} == {old, new}
            yield Entry(DOUBT, handle, None if is_between_the_two else renamed(suggestion))
        for subject, rule in rules_of(now).items():
            if rule.label == old:
                yield Entry(RULE, subject, rule._replace(label=new)._asdict())
        yield from self._aliases(old, new)
        yield Entry(DESCRIPTION, old, None)
        yield Entry(DESCRIPTION, new, now.descriptions.get(new) or now.descriptions.get(old))

    def _as_old_as(self, old: str, new: str) -> Iterator[Entry]:
        """A label that said nothing of one of the two classes says nothing of the `new` one."""
        born, key = self._store.record[BORN], self._store.labels.parser.key
        if key(old) in born:
            yield Entry(BORN, key(new), max(born[key(old)], born.get(key(new), 0)))

    def _aliases(self, old: str, new: str) -> Iterator[Entry]:
        """Each name that has meant `old` now means `new`."""
        old_key = self._store.labels.parser.key(old)
        for former_key, name in ({old_key: old} | self._store.record[ALIAS]).items():
            if name == old:
                yield Entry(ALIAS, former_key, new)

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
        self._answers.save(author, self._screen, what, entries, classes, renamed)
        self._store.relabel()

    def _existing(self, name: str) -> str:
        """The class's name as it is spelled."""
        now = self._store.labels
        found = now.parser.among(now.classes, name)
        if found is None or found not in now.classes:
            others = f", only {listing(now.classes, 20)}" if now.classes else ""
            raise InputError(f"There is no {self._noun} “{name}”{others}")
        return found

    def _has_rules(self, name: str) -> bool:
        return any(rule.label == name for rule in rules_of(self._store.labels).values())

    def _require_sorted(self, name: str) -> None:
        now = self._store.labels
        for split, count in now.waiting().items():
            if name in now.halves[split]:
                raise InputError(f"First sort the {count:,} row(s) that are “{split}”")

    def _name_among(self, typed: str, classes: list[str]) -> str:
        """As `Answers.name_among`, but the text must name exactly one class."""
        spelled(typed, classes, self._store.labels.parser)  # It refuses a label of several.
        name = self._answers.name_among(typed, classes)
        if name not in classes:
            raise InputError(f"“{typed}” is an answer, and cannot be a {self._noun}")
        return name

"""A folder's record, joined to the rows of its data."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.overview import overview
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.cut_line import without_cut_line
from ssl_graph.labeling.data_changes import follow_columns, follow_own_labels, follow_rows
from ssl_graph.labeling.exported import Export
from ssl_graph.labeling.groups import group_names
from ssl_graph.labeling.handles import Handles
from ssl_graph.labeling.intake import Intake
from ssl_graph.labeling.labels import Labels, own_tags
from ssl_graph.labeling.memory import edition_of, forgetting
from ssl_graph.labeling.migration import judge_tags_apart, last_order, open_record
from ssl_graph.labeling.opinions import Team
from ssl_graph.labeling.options import reading_from, require_target, settled, without_lost_key
from ssl_graph.labeling.order import RowOrder
from ssl_graph.labeling.reasons import Question
from ssl_graph.labeling.record import BORN, CLASSES, DOUBT, OPTION, OWN_AT, QUESTION, ROW
from ssl_graph.reading.labels.classes import require_classes
from ssl_graph.reading.labels.files import naming_of, read_label_file, with_key_of
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.labels.merging import Meaning, meaning_of, tell_of_answers, tell_of_spellings
from ssl_graph.reading.naming import Naming
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.journal import LABEL, ROUND, Entry
from ssl_graph.runs.rounds import LabelFolder

log = logging.getLogger(__name__)


class LabelStore:
    """Opening it takes in every label that is waiting. Nothing is written before `save`."""

    def __init__(
        self,
        folder: LabelFolder,
        source: Source,
        stated: Mapping[str, Any],
        added: Sequence[list[LabelFile]] = (),
    ) -> None:
        self.folder, self.record = folder, open_record(folder)
        self._reading = reading_from(stated, self.record[OPTION], source.path, source.has_columns)
        self._reading = without_lost_key(self._reading, stated, source)
        files = [file for call in added for file in call]
        self.source = with_key_of(files, source.read_as(self._reading))
        last = last_order(folder, self.record)
        require_target(self.source, self.record[OPTION], last.columns)
        self.handles = Handles(self.record, self.source, last)
        follow_columns(self.source, last, self.record)
        self.take_in(added)

    def take_in(self, added: Sequence[list[LabelFile]] = ()) -> None:
        """From the data, from the folder's files and from `added` ones: all of it, or nothing."""
        source, record, folder = self.source, self.record, self.folder
        naming = naming_of(source).knowing(record[BORN])
        try:
            recorded = {e["label"] for e in record[LABEL].values()} if record.changes else None
            known = {*(recorded or ()), *source.labels, *record[CLASSES].get("", [])}
            classes = {name for label in known for name in naming.names_in(label)}
            saved = [self._read_saved(path, naming) for path in folder.label_files()]
            saved, *calls = [[f.with_classes_restored(classes) for f in c] for c in (saved, *added)]
            self._warn_of_a_lost_record(saved)
            files = [*saved, *(file for call in calls for file in call)]
            meaning, before = meaning_of(source, files, naming, recorded), dict(record[LABEL])
            first_tags = [*known, *(line.label for file in files for line in file.all_lines)]
            team = self.team(meaning.naming, None if record[BORN] else first_tags)
            judge_tags_apart(record, team)
            follow_own_labels(source, meaning, record, self.handles)
            Intake(source, meaning, record, self.handles, folder, team).take(saved, calls)
            follow_rows(source, before, record, self.handles, folder)
            self._check(labels := self._labels(meaning))
        except InputError:
            record.discard()
            raise
        self.labels, self.options = labels, settled(self._reading, self.source, labels)
        record.add("options", "set options", (Entry(OPTION, *o) for o in self.options.items()))

    def team(self, naming: Naming, tags: Collection[str] | None = None) -> Team:
        return Team(self.record, naming, self.record.saved + 1, tags)

    def save(self) -> None:
        self.record.save()
        if not self.source.has_folders:  # A file's path does not change with its place.
            RowOrder.of(self.source).write(self.folder.order)
        write_atomically(self.folder.given_labels, Export.of(self.record).content())
        self.note_exported()

    def begin_round(self, arguments: list[str]) -> None:
        """`arguments` are those of `label` that would repeat it, but do not carry over."""
        entries = [Entry(ROUND, "", {"number": len(self.record.changes), "arguments": arguments})]
        self.record.add("round", "began", entries)
        self.record.save()

    def note_asked(self, questions: Mapping[int, Question], suggestions: Mapping[int, str]) -> None:
        entries = self.asking(questions, suggestions)
        folder, disputed = self.folder, np.flatnonzero(self.labels.is_disputed).tolist()
        shown = list(questions), list(questions), list(suggestions), disputed
        for path, rows in zip(folder.questions, shown, strict=True):
            ids = (self.source.ids[row] for row in rows)
            edition = edition_of(zip(ids, self.handles.checks(rows), strict=True))
            entries += forgetting(path, set(map(self.handles.get, rows)), edition, self.record)
        self.record.add("round", "asked", entries)
        self.record.save()
        asked = map(self.handles.get, [*questions, *suggestions])
        self.labels.follow(asked, self.labels.classes, self.record, self.handles)

    def asking(
        self, questions: Mapping[int, Question], suggestions: Mapping[int, str]
    ) -> list[Entry]:
        """`suggestions` are the model's, in place of labels. Only a row's first one is kept."""
        now = {"after": len(self.record.changes)}  # So that asking again is news to the record.
        entries, handle = self.handles.name([*questions, *suggestions]), self.handles.get
        entries += [
            Entry(QUESTION, handle(row), why.stored() | now) for row, why in questions.items()
        ]
        doubts = (Entry(DOUBT, handle(row), name) for row, name in suggestions.items())
        return entries + [doubt for doubt in doubts if doubt.subject not in self.record[DOUBT]]

    def relabel(self) -> None:
        self.labels = self._labels(self.labels.meaning)

    def births(self, tags: list[str], naming: Naming) -> list[Entry]:
        """For those that are new. The first tags are as old as any label."""
        born, keys = self.record[BORN], list(map(naming.key, tags)) if naming.has_tags else []
        gone = [Entry(BORN, key, None) for key in born if key not in keys and naming.has_tags]
        if not (new := [key for key in keys if key not in born]):
            return gone
        saved = self.record.changes[: self.record.saved]
        had_tags = any(entry.kind == BORN for change in saved for entry in change.entries)
        return gone + [Entry(BORN, key, len(saved) * had_tags) for key in new]

    def _labels(self, meaning: Meaning) -> Labels:
        record, subjects = self.record, dict.fromkeys(own_tags(meaning, self.handles).values())
        came = [Entry(OWN_AT, s, record.saved + 1) for s in subjects if s not in record[OWN_AT]]
        record.add("tags", "noted the data's tags", came)
        labels = Labels(meaning, record, self.handles)
        if born := record.add(
            "tags", "noted tags", self.births(labels.classes, labels.naming)
        ).entries:
            labels = Labels(meaning, record, self.handles)
        if late := [
            labels.naming.among(labels.classes, e.subject) or e.subject for e in born if e.value
        ]:
            log.warning(f"Warning: the tag(s) {listing(late)} are new, and unknown on earlier rows")
        return labels

    def note_exported(self) -> None:
        """Lines without a version are gone from given_labels.csv now, and may be typed again."""
        path, record = self.folder.given_labels, self.record
        if record.add(
            path.name, "exported", forgetting(path, set(record[ROW]), "", record)
        ).entries:
            record.save()

    def _read_saved(self, path: Path, naming: Naming) -> LabelFile:
        file = read_label_file(path, self.source, naming, earlier=True)
        return without_cut_line(file, self.record) if path == self.folder.given_labels else file

    def _warn_of_a_lost_record(self, saved: list[LabelFile]) -> None:
        if not self.record.saved and any(line.version for file in saved for line in file.lines):
            log.warning(
                f"Warning: {self.folder.record} is missing, so the labels are taken from "
                f"{self.folder.given_labels.name}, without their history, annotators and "
                "questions. If you have a copy of it, put that back"
            )

    def _check(self, labels: Labels) -> None:
        source, names = self.source, labels.class_names
        is_training, naming = np.array(source.splits) == "train", labels.naming
        is_class = is_training & (names != "")
        try:
            if not naming.has_tags:
                require_classes(names[is_class].tolist(), source.reading.numbers_are_classes)
        except InputError:
            # Whoever answers a question or names a class on the page means a class.
            named = np.isin(names, self.record[CLASSES].get("", []))
            require_classes(names[is_class & (labels.reasons == "") & ~named].tolist(), None)
            self.source = source.read_as(source.reading.but(numbers_are_classes=True))
        recorded, rows = self.record[LABEL], self.handles.rows
        typed = {rows[handle]: recorded[handle]["label"] for handle in recorded.keys() & rows}
        spellings = {
            typed.get(row, labels.meaning.own[row]) for row in np.flatnonzero(names != "").tolist()
        }
        spellings = {name for label in spellings for name in naming.names_in(label)}
        tell_of_spellings((name, naming.among(labels.classes, name) or name) for name in spellings)
        tell_of_answers(typed.values(), naming)
        group_names(source, labels)
        overview(source, names[is_training].tolist(), naming)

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
from ssl_graph.labeling.labels import Labels, dated_own_labels
from ssl_graph.labeling.memory import edition_of, forgetting
from ssl_graph.labeling.migration import judge_questions_apart, last_order, open_record
from ssl_graph.labeling.opinions import Team
from ssl_graph.labeling.options import reading_from, require_target, settled, without_lost_key
from ssl_graph.labeling.order import RowOrder
from ssl_graph.labeling.reasons import Question
from ssl_graph.labeling.record import BORN, CLASSES, DOUBT, OPTION, OWN_AT, QUESTION, ROW
from ssl_graph.reading.labels.files import read_label_file, with_key_of
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.labels.merging import (
    SourceLabels,
    source_labels,
    tell_of_answers,
    tell_of_spellings,
)
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.journal import LABEL, ROUND, Entry
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.tasks.task import task_of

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
        parser = task_of(source.reading).parser_for(source).knowing(record[BORN])
        try:
            recorded = {e["label"] for e in record[LABEL].values()} if record.changes else None
            known = {*(recorded or ()), *source.labels, *record[CLASSES].get("", [])}
            classes = {name for label in known for name in parser.names_in(label)}
            saved = [self._read_saved(path, parser) for path in folder.label_files()]
            saved, *calls = [[f.with_classes_restored(classes) for f in c] for c in (saved, *added)]
            self._warn_of_a_lost_record(saved)
            files = [*saved, *(file for call in calls for file in call)]
            from_data, before = source_labels(source, files, parser, recorded), dict(record[LABEL])
            first_labels = [*known, *(line.label for file in files for line in file.all_lines)]
            team = self.team(from_data.parser, None if record[BORN] else first_labels)
            judge_questions_apart(record, team)
            follow_own_labels(source, from_data, record, self.handles)
            Intake(source, from_data, record, self.handles, folder, team).take(saved, calls)
            follow_rows(source, before, record, self.handles, folder)
            self._check(labels := self._labels(from_data))
        except InputError:
            record.discard()
            raise
        self.labels, self.options = labels, settled(self._reading, self.source, labels)
        record.add("options", "set options", (Entry(OPTION, *o) for o in self.options.items()))

    def team(self, parser: LabelParser, classes: Collection[str] | None = None) -> Team:
        return Team(self.record, parser, self.record.saved + 1, classes)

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
        self.labels = self._labels(self.labels.from_data)

    def births(self, classes: list[str], parser: LabelParser) -> list[Entry]:
        """Record when each class that is a question of its own was made. The first get time 0."""
        born, questions = self.record[BORN], parser.questions(classes)
        gone = [key for key in parser.questions(born).values() if key not in questions]
        entries = [Entry(BORN, key, None) for key in gone]
        if new := [key for key in questions if key not in born]:
            saved = self.record.changes[: self.record.saved]
            had_any = any(entry.kind == BORN for change in saved for entry in change.entries)
            entries += [Entry(BORN, key, len(saved) if had_any else 0) for key in new]
        return entries

    def _labels(self, from_data: SourceLabels) -> Labels:
        """The record notes what is new among the data's labels and the classes, for their age."""
        record, parser = self.record, from_data.parser
        subjects = dict.fromkeys(dated_own_labels(from_data, self.handles).values())
        came = [Entry(OWN_AT, s, record.saved + 1) for s in subjects if s not in record[OWN_AT]]
        record.add(parser.nouns, f"noted the data's {parser.nouns}", came)
        labels = Labels(from_data, record, self.handles)
        births = self.births(labels.classes, parser)
        if not births:
            return labels
        record.add(parser.nouns, f"noted {parser.nouns}", births)
        if late := [parser.among(labels.classes, key) or key for _, key, at in births if at]:
            what = f"the {parser.noun}(s) {listing(late)}"
            log.warning(f"Warning: {what} are new, and unknown on earlier rows")
        return Labels(from_data, record, self.handles)

    def note_exported(self) -> None:
        """Lines without a version are gone from given_labels.csv now, and may be typed again."""
        path, record = self.folder.given_labels, self.record
        if record.add(
            path.name, "exported", forgetting(path, set(record[ROW]), "", record)
        ).entries:
            record.save()

    def _read_saved(self, path: Path, parser: LabelParser) -> LabelFile:
        file = read_label_file(path, self.source, parser, earlier=True)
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
        is_training, parser = np.array(source.splits) == "train", labels.parser
        is_class = is_training & (names != "")
        try:
            parser.require_labels(names[is_class].tolist(), source.reading.numbers_are_classes)
        except InputError:
            # Whoever answers a question or names a class on the page means a class.
            named = np.isin(names, self.record[CLASSES].get("", []))
            parser.require_labels(names[is_class & labels.is_unasked & ~named].tolist(), None)
            self.source = source.read_as(source.reading.but(numbers_are_classes=True))
        recorded, rows = self.record[LABEL], self.handles.rows
        typed = {rows[handle]: recorded[handle]["label"] for handle in recorded.keys() & rows}
        spellings = {
            typed.get(row, labels.from_data.own[row])
            for row in np.flatnonzero(names != "").tolist()
        }
        spellings = {name for label in spellings for name in parser.names_in(label)}
        tell_of_spellings((name, parser.among(labels.classes, name) or name) for name in spellings)
        tell_of_answers(typed.values(), parser)
        group_names(source, labels)
        overview(source, names[is_training].tolist(), parser)

"""A folder's record, joined to the rows of its data.

Labels come from three places. The data may have labels of its *own*, in a column or as class
folders. The folder has files that we wrote and the user may have typed into. And the user may hand
further files to a round. `LabelStore.take_in` turns what is new in all three into changes of the
record, and `LabelStore.labels` is the result.
"""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.overview import overview
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.breakdowns import breakdowns_of
from ssl_graph.labeling.data_changes import follow_columns, follow_own_labels, follow_rows
from ssl_graph.labeling.given_labels import GivenLabelsFile, without_cut_line
from ssl_graph.labeling.groups import group_names
from ssl_graph.labeling.handles import Handles
from ssl_graph.labeling.intake import Intake
from ssl_graph.labeling.labels import Labels, dated_own_labels
from ssl_graph.labeling.memory import edition_of, forget_overwritten
from ssl_graph.labeling.migration import last_order, open_record, upgrade_disputes
from ssl_graph.labeling.opinions import Team
from ssl_graph.labeling.options import (
    options_to_keep,
    reading_from,
    require_target,
    without_lost_key,
)
from ssl_graph.labeling.reasons import Question
from ssl_graph.labeling.record import (
    BORN,
    DOUBT,
    HINT,
    OPTION,
    OWN_AT,
    QUESTION,
    ROW,
    listed_classes,
)
from ssl_graph.reading.labels.files import read_label_file, with_key_of
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.labels.merging import (
    SourceLabels,
    source_labels,
    tell_of_answers,
    tell_of_spellings,
)
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.journal import LABEL, ROUND, Entry
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.tasks.task import task_of

log = logging.getLogger(__name__)


class LabelStore:
    """Opening a store takes in every label that is waiting. Nothing is written before `save`.

    Args:
        stated: the options for reading that the user gave this time. The others carry over.
        handed: the files that the user handed to this round, one list for each call of
            `add_labels`. All files of --labels are one call.
    """

    # `take_in` sets both.
    labels: Labels
    options: dict[str, Any]  # How the data was read, for the next round to read it alike.

    def __init__(
        self,
        folder: LabelFolder,
        source: Source,
        stated: Mapping[str, Any],
        handed: Sequence[list[LabelFile]] = (),
    ) -> None:
        self.folder, self.record = folder, open_record(folder)
        reading = reading_from(stated, self.record[OPTION], source.path, source.has_columns)
        self._reading = without_lost_key(reading, stated, source)
        files = [file for call in handed for file in call]
        self.source = with_key_of(files, source.read_as(self._reading))
        last = last_order(folder, self.record)
        require_target(self.source, self.record[OPTION], last.columns)
        self.handles = Handles(self.record, self.source, last)
        follow_columns(self.source, last, self.record)
        self.take_in(handed)

    # Taking labels in

    def take_in(self, handed: Sequence[list[LabelFile]] = ()) -> None:
        """Record what is new in the data, in the folder's files and in the `handed` ones.

        It is all or nothing: if any input is refused, every unsaved change is discarded.
        """
        try:
            from_data = self._record_news(handed)
            labels = self._dated_labels(from_data)
            self._require_classes(labels)
            group_names(self.source, labels)  # It refuses a --group that names no groups.
            breakdowns_of(self.source)  # And this a --by.
            self._describe(labels)
        except InputError:
            self.record.discard()
            raise
        self.labels = labels
        self.options = options_to_keep(self._reading, self.source, labels)
        entries = [Entry(OPTION, key, value) for key, value in self.options.items()]
        self.record.add("options", "set options", entries)

    def _record_news(self, handed: Sequence[list[LabelFile]]) -> SourceLabels:
        """Add the changes to the record, and return the data's own labels."""
        source, record, folder = self.source, self.record, self.folder
        labels_before = dict(record[LABEL])
        recorded = {entry["label"] for entry in labels_before.values()}
        parser = task_of(source.reading).parser_for(source).knowing([*record[BORN], *recorded])
        known_labels = {*recorded, *source.labels, *listed_classes(record)}

        # A spreadsheet may have rewritten a class's name, such as 007 to 7.
        classes = {name for label in known_labels for name in parser.names_in(label)}
        in_folder = [self._read_folder_file(path, parser) for path in folder.label_files()]
        in_folder = [file.with_classes_restored(classes) for file in in_folder]
        handed = [[file.with_classes_restored(classes) for file in call] for call in handed]
        self._warn_of_a_lost_record(in_folder)
        for file in in_folder:
            if file.path == folder.unsorted:
                _require_known_classes(file, sorted(classes), parser)

        # What the data's own labels mean, such as -1, can depend on all the other labels.
        files = [*in_folder, *(file for call in handed for file in call)]
        from_data = source_labels(source, files, parser, recorded if record.changes else None)
        if record[BORN]:
            team = self.team(from_data.parser)
        else:  # The record cannot tell yet which classes exist, so the labels have to.
            in_files = [line.label for file in files for line in file.all_lines]
            team = self.team(from_data.parser, [*known_labels, *in_files])

        upgrade_disputes(record, team)
        follow_own_labels(source, from_data, record, self.handles)
        Intake(source, from_data, record, self.handles, folder, team).take(in_folder, handed)
        follow_rows(source, labels_before, record, self.handles, folder)
        return from_data

    def _read_folder_file(self, path: Path, parser: LabelParser) -> LabelFile:
        file = read_label_file(path, self.source, parser, earlier=True)
        if path == self.folder.given_labels:
            return without_cut_line(file, self.record)
        return file

    def _warn_of_a_lost_record(self, in_folder: list[LabelFile]) -> None:
        """Only a record gives lines a version, so there must have been one."""
        has_versions = any(line.version for file in in_folder for line in file.lines)
        if has_versions and not self.record.saved:
            log.warning(
                f"Warning: {self.folder.record} is missing, so the labels are taken from "
                f"{self.folder.given_labels.name}, without their history, annotators and "
                "questions. If you have a copy of it, put that back"
            )

    def _dated_labels(self, from_data: SourceLabels) -> Labels:
        """Today's labels, once the record has the time of each new own label and each new class.

        The times matter where each class is a question of its own: a label says nothing of a
        class that was made after it.
        """
        record, parser = self.record, from_data.parser
        subjects = dated_own_labels(from_data, self.handles).values()
        new = [subject for subject in subjects if subject not in record[OWN_AT]]
        entries = [Entry(OWN_AT, subject, record.saved + 1) for subject in new]
        record.add(parser.nouns, f"noted the data's {parser.nouns}", entries)

        labels = Labels(from_data, record, self.handles)
        births = self.births(labels.classes, parser)
        if not births:
            return labels
        record.add(parser.nouns, f"noted {parser.nouns}", births)
        late = [parser.among(labels.classes, key) or key for _, key, time in births if time]
        if late:
            what = f"the {parser.noun}(s) {listing(late)}"
            log.warning(f"Warning: {what} are new, and unknown on earlier rows")
        return Labels(from_data, record, self.handles)

    def _require_classes(self, labels: Labels) -> None:
        """Refuse labels that look like no classes, such as the values of a measurement."""
        source, names, parser = self.source, labels.class_names, labels.parser
        has_class = (np.array(source.splits) == "train") & (names != "")
        try:
            parser.require_labels(names[has_class].tolist(), source.reading.numbers_are_classes)
        except InputError:
            # Whoever answers a question or names a class on the page means a class. So only the
            # other labels have to pass, and from now on numbers count as classes.
            is_meant = ~labels.is_unasked | np.isin(names, listed_classes(self.record))
            parser.require_labels(names[has_class & ~is_meant].tolist(), None)
            self.source = source.read_as(source.reading.but(numbers_are_classes=True))

    def _describe(self, labels: Labels) -> None:
        """Tell the user how the labels were understood, and give an overview of the data."""
        names, parser = labels.class_names, labels.parser
        recorded, rows = self.record[LABEL], self.handles.rows
        typed = {rows[handle]: recorded[handle]["label"] for handle in recorded.keys() & rows}
        spellings = set()
        for row in np.flatnonzero(names != "").tolist():
            spellings.update(parser.names_in(typed.get(row, labels.from_data.own[row])))
        tell_of_spellings((name, parser.among(labels.classes, name) or name) for name in spellings)
        tell_of_answers(typed.values(), parser)
        is_training = np.array(self.source.splits) == "train"
        overview(self.source, labels.taught[is_training].tolist(), parser)

    # For those who change the record themselves

    def relabel(self) -> None:
        """Work `labels` out anew, after a change of the record that may concern any row."""
        self.labels = self._dated_labels(self.labels.from_data)

    def team(self, parser: LabelParser, classes: Collection[str] | None = None) -> Team:
        return Team(self.record, parser, self.record.saved + 1, classes)

    def births(self, classes: list[str], parser: LabelParser) -> list[Entry]:
        """The entries that say when each class that is a question of its own was made.

        A folder's first such classes get time 0, so that every label answers for them.
        """
        born, questions = self.record[BORN], parser.questions(classes)
        gone = [key for key in parser.questions(born).values() if key not in questions]
        entries = [Entry(BORN, key, None) for key in gone]
        new = [key for key in questions if key not in born]
        if new:
            saved = self.record.changes[: self.record.saved]
            had_any = any(entry.kind == BORN for change in saved for entry in change.entries)
            time = len(saved) if had_any else 0
            entries += [Entry(BORN, key, time) for key in new]
        return entries

    def asking(
        self, questions: Mapping[int, Question], suggestions: Mapping[int, str]
    ) -> list[Entry]:
        """The entries that say that these rows are asked about.

        `suggestions` are the model's classes for doubted labels. Only a row's first one is kept.
        """
        entries = self.handles.name([*questions, *suggestions])
        now = {"after": len(self.record.changes)}  # So that asking again is news to the record.
        for row, question in questions.items():
            entries.append(Entry(QUESTION, self.handles.get(row), question.stored() | now))
        for row, suggestion in suggestions.items():
            if self.handles.get(row) not in self.record[DOUBT]:
                entries.append(Entry(DOUBT, self.handles.get(row), suggestion))
        return entries

    # Writing

    def set_option(self, key: str, value: Any) -> None:
        """Change a key of `Reading` that has no say in how the data or the labels are read."""
        value = getattr(Reading.of({key: value}), key)
        self.record.add("options", "set options", [Entry(OPTION, key, value)])
        self.record.save()
        self._reading, self.options[key] = self._reading.but(**{key: value}), value
        self.source = self.source.read_as(self.source.reading.but(**{key: value}))

    def save(self) -> None:
        """Write the record, the order of the rows, and given_labels.csv."""
        self.record.save()
        self.handles.order.write(self.folder.order)
        write_atomically(self.folder.given_labels, GivenLabelsFile.of(self.record).content())
        self.note_exported()

    def begin_round(self, arguments: list[str]) -> None:
        """`arguments` are those of `label` that would repeat the round, beside its options."""
        began = Entry(ROUND, "", {"number": len(self.record.changes), "arguments": arguments})
        self.record.add("round", "began", [began])
        self.record.save()

    def note_asked(
        self, questions: Mapping[int, Question], suggestions: Mapping[int, str], unsorted: list[int]
    ) -> None:
        """Save a round's questions, just before the files that hold them are written anew."""
        entries = self.asking(questions, suggestions)
        rows_by_file = {
            self.folder.label_next: list(questions),
            self.folder.label_next_xlsx: list(questions),
            self.folder.label_check: list(suggestions),
            self.folder.disputes: np.flatnonzero(self.labels.is_disputed).tolist(),
            self.folder.unsorted: unsorted,
        }
        for path, rows in rows_by_file.items():
            ids = [self.source.ids[row] for row in rows]
            edition = edition_of(zip(ids, self.handles.checks(rows), strict=True))
            handles = {self.handles.get(row) for row in rows}
            entries += forget_overwritten(path, handles, edition, self.record)
        self.record.add("round", "asked", entries)
        self.record.save()
        asked = map(self.handles.get, [*questions, *suggestions])
        self.labels.follow(asked, self.labels.classes, self.record, self.handles)

    def hint_once(self, hint: str) -> None:
        if hint and self.record.add("round", "gave a hint", [Entry(HINT, hint, True)]).entries:
            self.record.save()
            log.info(f"Hint     {hint}")

    def note_exported(self) -> None:
        """given_labels.csv has been written anew, so a line that is typed there again is news."""
        path, record = self.folder.given_labels, self.record
        entries = forget_overwritten(path, set(record[ROW]), "", record)
        if record.add(path.name, "exported", entries).entries:
            record.save()


def _require_known_classes(file: LabelFile, classes: list[str], parser: LabelParser) -> None:
    """A typo would make a class of its own, and take its row from the file."""
    names = {name for line in file.lines for name in parser.names_in(line.label)}
    if unknown := sorted(name for name in names if not parser.among(classes, name)):
        raise InputError(
            f"{file.path} has {listing(unknown)}, which is no {parser.noun}. Write one of the "
            f"halves, or another {parser.noun} that exists"
        )

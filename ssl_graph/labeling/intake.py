"""From label files to changes of the record.

A file's lines are first split by *voice*. Each person whom a column or --annotator-file names is
one voice, and their lines become *opinions*, from which `opinions.py` derives the row's label. All
lines that name nobody, in whichever file, are one further voice. Those become *decisions*: they set
the row's label outright, and the later change wins.

A row's *own* label is the one that the data itself has for it. A line's `given` is the label that
the file showed beside it. A line may replace an own label only if `given` shows that the person
knew of that label.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ssl_graph.errors import InputError
from ssl_graph.labeling.file_changes import changes_in
from ssl_graph.labeling.finding import RowFinder
from ssl_graph.labeling.handles import Handles
from ssl_graph.labeling.opinions import Team, person_called
from ssl_graph.labeling.reasons import REVIEW, Question
from ssl_graph.labeling.record import (
    ALIAS,
    ASKED_AT,
    BORN,
    GROUP,
    OPINION,
    PEOPLE,
    QUESTION,
    SPLIT,
    Record,
    listed_classes,
)
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line
from ssl_graph.reading.labels.merging import SourceLabels, require_agreement, row_names
from ssl_graph.runs.journal import LABEL, Entry
from ssl_graph.runs.rounds import LabelFolder

_SEVERAL_PEOPLE = "If these are different people's labels, give each file with --annotator-file"
_MOST_NAMED = 30  # rows in a warning

log = logging.getLogger(__name__)

Decision = tuple[LabelFile, Line]  # A new label that names nobody, with the file that gave it.


@dataclass
class Intake:
    """One reading of all label files. It adds changes to the record, and saves nothing."""

    source: Catalog
    from_data: SourceLabels
    record: Record
    handles: Handles
    folder: LabelFolder
    team: Team

    def __post_init__(self) -> None:
        self._parser = self.from_data.parser
        self._key = cache(self._parser.key)  # Two spellings of one label have the same key.
        self._finder = RowFinder(self.source, self._parser, self.record, self.handles, self.folder)
        self._with_new_opinion: set[str] = set()  # handles

    def take(self, in_folder: list[LabelFile], handed: Sequence[list[LabelFile]]) -> None:
        """Take in the folder's files in the order of their saving, then each call's `handed` ones.

        Among the folder's files the later one wins, and so does a later call over an earlier one.
        But the files of one call have no order, nor has a handed file beside one in the folder.
        If those give a row different new labels, the round is refused.
        """
        files = [*in_folder, *(file for call in handed for file in call)]
        self._first_classes = self._first_classes_among(files)

        typed: dict[str, Decision] = {}  # By handle: the last decision in the folder's files.
        for file in in_folder:
            for line in self._take_file(file):
                typed[line.handle] = file, line

        rivals: dict[str, list[Decision]] = {}  # By handle: those that came at the same time.
        for call in handed:
            of_call = defaultdict(list)
            for file in call:
                for line in self._take_file(file):
                    of_call[line.handle].append((file, line))
            rivals.update(of_call)
        for handle, decisions in rivals.items():
            first_file, _ = decisions[0]
            # Values that a program passed to `add_labels` simply replace what was typed.
            if handle in typed and first_file.path != ADDED:
                decisions.append(typed[handle])

        self._require_agreement([each for decisions in rivals.values() for each in decisions])
        self._warn_of_disputes()

    def _first_classes_among(self, files: list[LabelFile]) -> set[str]:
        """The keys of the classes that the folder began with, or begins with now.

        Where each class is a question of its own, a whole label denies these by not naming them.
        """
        born = self.record[BORN]
        if born:
            return {key for key, time in born.items() if not time}
        labels = {line.label for file in files for line in file.lines}
        return {self._key(name) for label in labels for name in self._parser.given_in(label)}

    def _take_file(self, file: LabelFile) -> list[Line]:
        """Add one change for each voice in the file. Returns the new labels that name nobody."""
        self._take_groups(file)
        decided: list[Line] = []
        for who, lines in self._voices(file).items():
            news, unchanged, entries = changes_in(file, who, lines, self._finder)
            self._warn_of_old_names({line.label for line in news}, file)
            if who:
                for line in news:
                    entries += self._opinion_entries(who, line)
            else:
                news = [self._with_own_as_given(line) for line in news]
                decided = [line for line in news if not self._is_overtaken(line, file)]
                self._tell_of_outdated(file, unchanged)
                self._warn_of_removals(file, decided)
                self._note_chance_answers(file, {line.handle for line in decided if line.label})
                for line in decided:
                    entries += self._decision_entries(line, file)
            self.record.add(str(file.path), "gave labels", entries, who)
        return [line for line in decided if line.label]

    def _take_groups(self, file: LabelFile) -> None:
        self.record.add(str(file.path), "named rows", self.handles.name(file.groups))
        entries = [Entry(GROUP, self.handles.get(row), name) for row, name in file.groups.items()]
        self.record.add(str(file.path), "gave groups", entries)

    def _voices(self, file: LabelFile) -> dict[str, list[Line]]:
        """The lines by their person, with "" for those that name nobody."""
        spellings = Counter(line.who or file.annotator for line in file.all_lines)
        people: dict[str, str] = {}
        for spelling, _ in spellings.most_common():  # A new person gets their commonest spelling.
            people[spelling] = person_called(spelling, [*self.record[PEOPLE], *people.values()])
        voices = defaultdict(list)
        for line in file.all_lines:
            voices[people[line.who or file.annotator]].append(line)
        return voices

    def _own_label(self, line: Line) -> str:
        return "" if line.row is None else self.from_data.own[line.row]

    def _recorded_label(self, line: Line) -> str:
        return self.record[LABEL].get(line.handle, {}).get("label", "")

    # A person's lines

    def _opinion_entries(self, who: str, line: Line) -> list[Entry]:
        """The entries that make the line this person's opinion. An empty label withdraws it."""
        in_data = {} if line.row is None else self.from_data.opinions.get(line.row, {})
        before = {**in_data, **self.record[OPINION].get(line.handle, {})}
        opinions = dict(before)
        if line.label:
            opinions[who] = line.label
        else:
            opinions.pop(who, None)
        self._with_new_opinion.add(line.handle)
        if opinions == before:
            return []
        return self.team.hearing(line.handle, opinions, self._own_label(line), in_data)

    # The lines that name nobody

    def _with_own_as_given(self, line: Line) -> Line:
        """Let a line replace the own label if it knows the recorded label that has replaced it."""
        recorded, own = self._recorded_label(line), self._own_label(line)
        if not (own and recorded):
            return line
        if self._key(recorded) in (self._key(line.given), self._key(line.label)):
            return line._replace(given=own)
        return line

    def _is_overtaken(self, line: Line, file: LabelFile) -> bool:
        """Whether the line answers a question about a row that the data has labeled since.

        The data's label then stays, with a warning if the answer differs from it.
        """
        own = self._own_label(line)
        is_question = bool(line.check) and file.path in self.folder.questions
        if not own or not is_question or self._key(line.given) == self._key(own):
            return False
        if self._key(line.label) != self._key(own):
            log.warning(
                f"Warning: {line.id} keeps its own {own!r}, not {line.label!r} of {file.path}"
            )
        return True

    def _decision_entries(self, line: Line, file: LabelFile) -> list[Entry]:
        """The entries that give the row the line's label, or remove its label if that is empty."""
        if not line.label:
            return self.team.deciding(line.handle, None)
        recorded, own = self.record[LABEL].get(line.handle, {}), self._own_label(line)
        if line.version or file.path == self.folder.given_labels:
            label = line.label  # given_labels.csv, and any copy of it, shows the whole label.
        else:  # Elsewhere a partial label adds to the one that the row has.
            earlier = recorded.get("label", own)
            if label := self.team.with_half(earlier, line.label):
                return self.team.deciding(line.handle, {"label": label, "own": own})
            label = self._parser.overlaid(earlier, line.label, self._first_classes)
            if line.given or file.path == self.folder.disputes:  # The person saw other labels.
                checked = {"label": label, "own": own, "checked": True}
                return self.team.deciding(line.handle, checked)
        if label != recorded.get("label"):
            return self.team.deciding(line.handle, {"label": label, "own": own})

        # The row has this label already. If that came from opinions, an answer makes it a
        # decision, which stays when they are taken back. A copy of our output is no answer.
        is_answer = not file.is_ours or file.path in self.folder.questions
        if is_answer and line.handle in self.record[OPINION]:
            return self.team.deciding(line.handle, recorded)
        return []

    def _note_chance_answers(self, file: LabelFile, handles: set[str]) -> None:
        """Keep a handed file's own choice of rows from passing for a random sample.

        A file that is mostly about rows that nobody asked about answers some open questions only
        by chance. Those answers count as reviews, unless they complete their round's questions.
        """
        if file.path in self.folder.label_files():
            return
        record = self.record
        first_labeled = handles - record[LABEL].keys()
        unanswered = record[QUESTION].keys() - record[LABEL].keys()
        answered = first_labeled & unanswered
        if 2 * len(answered) >= len(first_labeled):
            return
        asked_in = {handle: int(record[ASKED_AT][handle]) for handle in unanswered}
        unfinished = {asked_in[handle] for handle in unanswered - answered}
        entries = [
            Entry(QUESTION, handle, Question(REVIEW).stored())
            for handle in sorted(answered)
            if asked_in[handle] in unfinished
        ]
        record.add(str(file.path), "chose its own rows", entries)

    def _require_agreement(self, decisions: list[Decision]) -> None:
        """Refuse these labels if they contradict each other, or an own label unknown to them."""
        by_identity: dict[int, LabelFile] = {}  # Not by path, which all passed values share.
        for file, line in decisions:
            if id(file) not in by_identity:
                by_identity[id(file)] = replace(file, lines=[])
            by_identity[id(file)].lines.append(line)
        files = list(by_identity.values())
        no_own_labels = [""] * len(self.source.ids)
        try:
            require_agreement(self.source, files, no_own_labels, self._parser)
        except InputError as error:
            raise InputError(f"{error}. {_SEVERAL_PEOPLE}") from None
        require_agreement(self.source, files, self._own_labels_in_force(), self._parser)

    def _own_labels_in_force(self) -> list[str]:
        """The data's labels, without those of a class that has been renamed or split since."""
        halves = (half for pair in self.record[SPLIT].values() for half in pair)
        edited, own = {*self.record[ALIAS], *map(self._key, halves)}, self.from_data.own
        outdated = {
            label for label in set(own) if edited & {*map(self._key, self._parser.names_in(label))}
        }
        return ["" if label in outdated else label for label in own]

    # Messages

    def _tell_of_outdated(self, file: LabelFile, unchanged: list[Line]) -> None:
        if file.path == self.folder.given_labels:
            return
        outdated = sum(
            not line.version and not self._parser.agree(self._recorded_label(line), line.label)
            for line in unchanged
        )
        if outdated:
            log.info(f"{outdated:,} label(s) of {file.path} have been changed since, and stay so")

    def _warn_of_removals(self, file: LabelFile, decided: list[Line]) -> None:
        removed = sum(not line.label and line.handle in self.record[LABEL] for line in decided)
        if removed:
            log.warning(
                f"Warning: removed {removed:,} label(s), whose cells were emptied in {file.path}. "
                "`ssl-graph history` lists them"
            )

    def _warn_of_old_names(self, labels: set[str], file: LabelFile) -> None:
        classes = {self._key(name) for name in listed_classes(self.record)}
        for name in sorted({name for label in labels for name in self._parser.names_in(label)}):
            new_name = self.record[ALIAS].get(self._key(name))
            if new_name and self._key(name) not in classes:
                log.warning(
                    f"Warning: {file.path} brings back the class {name!r}, which was renamed to "
                    f"{new_name!r}. If they are one class, write {new_name!r} there"
                )

    def _warn_of_disputes(self) -> None:
        rows = self.handles.rows
        handles = self._with_new_opinion & self.record[OPINION].keys() & rows.keys()
        disputed = sorted(rows[handle] for handle in handles if self.team.is_disputed(handle))
        if not disputed:
            return
        names = ", ".join(row_names(disputed[:_MOST_NAMED], self.source))
        if len(disputed) > _MOST_NAMED:
            names += ", …"
        log.warning(
            f"Warning: people disagree on {len(disputed):,} row(s), which "
            f"{self.folder.disputes.name} lists: {names}"
        )

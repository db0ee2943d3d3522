"""From the data and from label files to changes of the record."""

import logging
from collections import Counter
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
    CLASSES,
    GROUP,
    OPINION,
    PEOPLE,
    QUESTION,
    Record,
)
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line
from ssl_graph.reading.labels.merging import SourceLabels, require_agreement, row_names
from ssl_graph.runs.journal import LABEL, Entry
from ssl_graph.runs.rounds import LabelFolder

_SEVERAL_PEOPLE = "If these are different people's labels, give each file with --annotator-file"

log = logging.getLogger(__name__)


@dataclass
class Intake:
    """Lines that name nobody are one voice, in which the later change wins."""

    source: Catalog
    from_data: SourceLabels
    record: Record
    handles: Handles
    folder: LabelFolder
    team: Team

    def __post_init__(self) -> None:
        self._key = cache(self.from_data.parser.key)
        self._rows = RowFinder(
            self.source, self.from_data.parser, self.record, self.handles, self.folder
        )
        self._heard: set[str] = set()  # The handles that have got an opinion.

    def take(self, saved: list[LabelFile], added: Sequence[list[LabelFile]]) -> None:
        """First the files `saved` in the folder, then each call's `added` files."""
        born, files = self.record[BORN], [*saved, *(file for call in added for file in call)]
        labels = {line.label for file in files for line in file.lines if not born}
        given = {name for label in labels for name in self.from_data.parser.given_in(label)}
        self._first_classes = {*map(self._key, given), *(key for key in born if not born[key])}

        typed = {line.handle: (file, line) for file in saved for line in self._take(file)}
        filed: dict[str, list[tuple[LabelFile, Line]]] = {}  # By handle.
        for call in added:
            claims: dict[str, list[tuple[LabelFile, Line]]] = {}
            for file in call:
                for line in self._take(file):
                    claims.setdefault(line.handle, []).append((file, line))
            filed |= claims  # A later call replaces an earlier one's labels.
        for handle in filed.keys() & typed.keys():
            if filed[handle][0][0].path != ADDED:
                filed[handle].append(typed[handle])
        self._require_one_voice([claim for claims in filed.values() for claim in claims])
        self._warn_of_disputes()

    def _take(self, file: LabelFile) -> list[Line]:
        """Returns the new labels that name nobody."""
        groups = [Entry(GROUP, *pair) for pair in self._groups(file).items()]
        self.record.add(str(file.path), "gave groups", groups)
        decided: list[Line] = []
        for who, lines in self._voices(file).items():
            news, unchanged, entries = changes_in(file, who, lines, self._rows)
            self._warn_of_old_names({line.label for line in news}, file)
            if who:
                entries += [entry for line in news for entry in self._opinion(who, line)]
            else:
                decided = [
                    line for line in map(self._against_own, news) if self._prevails(line, file)
                ]
                self._tell_of(file, unchanged, decided)
                self._note_review(file, {line.handle for line in decided if line.label})
                entries += [entry for line in decided for entry in self._decision(line, file)]
            self.record.add(str(file.path), "gave labels", entries, who)
        return [line for line in decided if line.label]

    def _groups(self, file: LabelFile) -> dict[str, str]:
        self.record.add(str(file.path), "named rows", self.handles.name(file.groups))
        return {self.handles.get(row): name for row, name in file.groups.items()}

    def _voices(self, file: LabelFile) -> dict[str, list[Line]]:
        """The lines by their person, with "" for those that name nobody."""
        names = Counter(line.who or file.annotator for line in file.all_lines)
        people: dict[str, str] = {}
        for name, _ in names.most_common():  # A new person gets their commonest spelling.
            people[name] = person_called(name, [*self.record[PEOPLE], *people.values()])
        voices: dict[str, list[Line]] = {}
        for line in file.all_lines:
            voices.setdefault(people[line.who or file.annotator], []).append(line)
        return voices

    def _opinion(self, who: str, line: Line) -> list[Entry]:
        of_data = {} if line.row is None else self.from_data.opinions.get(line.row, {})
        before = {**of_data, **self.record[OPINION].get(line.handle, {})}
        opinions = {name: label for name, label in before.items() if name != who}
        if line.label:
            opinions = before | {who: line.label}
        self._heard.add(line.handle)
        if opinions == before:
            return []
        return self.team.hearing(line.handle, opinions, self._own(line), of_data)

    def _decision(self, line: Line, file: LabelFile) -> list[Entry]:
        now, own = self.record[LABEL].get(line.handle, {}), self._own(line)
        if not line.label:
            return self.team.deciding(line.handle, None)
        if line.version or file.path == self.folder.given_labels:  # It shows the whole label.
            entry = {"label": line.label, "own": own}
        else:
            earlier = now.get("label", own)
            label = self.from_data.parser.overlaid(earlier, line.label, self._first_classes)
            entry = {"label": label, "own": own}
            if line.given or file.path == self.folder.disputes:
                return self.team.deciding(line.handle, entry | {"checked": True})
        if now.get("label") != entry["label"]:
            return self.team.deciding(line.handle, entry)
        # The same label now stands by itself, should the opinions behind it be taken back.
        is_answer = not file.is_ours or file.path in self.folder.questions
        follows_opinions = line.handle in self.record[OPINION]
        return self.team.deciding(line.handle, now) if follows_opinions and is_answer else []

    def _prevails(self, line: Line, file: LabelFile) -> bool:
        """False if the data labeled this row after the question was written."""
        own, is_question = self._own(line), line.check and file.path in self.folder.questions
        if not (own and is_question) or self._key(line.given) == self._key(own):
            return True
        if self._key(line.label) != self._key(own):
            log.warning(
                f"Warning: {line.id} keeps its own {own!r}, not {line.label!r} of {file.path}"
            )
        return False

    def _against_own(self, line: Line) -> Line:
        """A line that knows of a correction of the data's own label knows of that label too."""
        now, own = self.record[LABEL].get(line.handle, {}).get("label"), self._own(line)
        knows = own and now and self._key(now) in (self._key(line.given), self._key(line.label))
        return line._replace(given=own) if knows else line

    def _own(self, line: Line) -> str:
        return "" if line.row is None else self.from_data.own[line.row]

    def _require_one_voice(self, claims: list[tuple[LabelFile, Line]]) -> None:
        """New labels that came together have no later one, so they must agree."""
        lines: dict[int, list[Line]] = {}
        for file, line in claims:
            lines.setdefault(id(file), []).append(line)
        files = {id(file): file for file, _ in claims}
        news = [replace(file, lines=lines[key]) for key, file in files.items()]
        try:
            require_agreement(self.source, news, [""] * len(self.source.ids), self.from_data.parser)
        except InputError as error:
            raise InputError(f"{error}. {_SEVERAL_PEOPLE}") from None
        require_agreement(self.source, news, self.from_data.own, self.from_data.parser)

    def _tell_of(self, file: LabelFile, unchanged: list[Line], news: list[Line]) -> None:
        labels, agree = self.record[LABEL], self.from_data.parser.agree
        now = ((labels.get(line.handle, {}).get("label", ""), line) for line in unchanged)
        outdated = sum(not line.version and not agree(label, line.label) for label, line in now)
        if outdated and file.path != self.folder.given_labels:
            log.info(f"{outdated:,} label(s) of {file.path} have been changed since, and stay so")
        if removed := sum(not line.label and line.handle in labels for line in news):
            log.warning(
                f"Warning: removed {removed:,} label(s), whose cells were emptied in {file.path}. "
                "`ssl-graph history` lists them"
            )

    def _warn_of_old_names(self, labels: set[str], file: LabelFile) -> None:
        classes = set(map(self._key, self.record[CLASSES].get("", [])))
        for label in sorted({n for each in labels for n in self.from_data.parser.names_in(each)}):
            if (name := self.record[ALIAS].get(key := self._key(label))) and key not in classes:
                log.warning(
                    f"Warning: {file.path} brings back the class {label!r}, which was renamed to "
                    f"{name!r}. If they are one class, write {name!r} there"
                )

    def _note_review(self, file: LabelFile, labeled: set[str]) -> None:
        """A file that is mostly about other rows answers some open questions only by accident."""
        if file.path in self.folder.label_files():
            return
        record, labeled = self.record, labeled - self.record[LABEL].keys()
        waiting = {
            h: int(record[ASKED_AT][h]) for h in record[QUESTION].keys() - record[LABEL].keys()
        }
        if 2 * len(asked := labeled & waiting.keys()) < len(labeled):
            unfinished = {draw for handle, draw in waiting.items() if handle not in labeled}
            picked = (handle for handle in sorted(asked) if waiting[handle] in unfinished)
            entries = (Entry(QUESTION, handle, Question(REVIEW).stored()) for handle in picked)
            record.add(str(file.path), "chose its own rows", entries)

    def _warn_of_disputes(self) -> None:
        rows = self.handles.rows
        heard = self._heard & self.record[OPINION].keys() & rows.keys()
        if disputed := sorted(rows[handle] for handle in heard if self.team.is_disputed(handle)):
            names = ", ".join(row_names(disputed[:30], self.source))
            more = ", …" if len(disputed) > 30 else ""
            log.warning(
                f"Warning: people disagree on {len(disputed):,} row(s), which "
                f"{self.folder.disputes.name} lists: {names}{more}"
            )

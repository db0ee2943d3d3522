"""What the page shows, as JSON values. A request names a row by its id."""

import secrets
from base64 import b64encode
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ssl_graph.data.dataset import Clip
from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.answers import OWNER, Answers
from ssl_graph.labeling.assessment.agreement import agreement
from ssl_graph.labeling.class_names import has_twin, offered, spelled
from ssl_graph.labeling.files import as_csv
from ssl_graph.labeling.givers import givers_of, rows_by_giver
from ssl_graph.labeling.live import Background, Live
from ssl_graph.labeling.mirror import Mirror
from ssl_graph.labeling.reasons import RANDOM, TYPICAL, Question
from ssl_graph.labeling.search import Search
from ssl_graph.labeling.steps import Author, Step
from ssl_graph.labeling.telling_words import telling_words
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.labeling.written import labeled_table
from ssl_graph.learners.run import store
from ssl_graph.models.export import export
from ssl_graph.page.cards import cards
from ssl_graph.page.filters import Filters
from ssl_graph.reading.labels.checked import shown_name
from ssl_graph.reading.pixels import as_jpeg
from ssl_graph.reading.table_writers import WRITERS, table_bytes
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
from ssl_graph.report.parts import Section
from ssl_graph.report.shares import share_sections, shares_table
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.log import quietly
from ssl_graph.tasks.assessment import Assessment
from ssl_graph.tasks.verdict import verdict

_SECONDS, _NEIGHBORS = 120, 5


class Api:
    def __init__(self, workspace: Workspace, background: Background | None = None) -> None:
        self.corpus, self.source = workspace.fit.corpus, workspace.store.source
        self.answers = Answers(workspace.store, self.corpus.splits == "train")
        self.live, self.settings = Live(workspace, self.answers, background), workspace.settings
        self._table_name = _table_name(self.source, workspace.written.path)
        self.mirror, self.search = Mirror(workspace.store, self.live), Search(self.corpus)
        readable = np.flatnonzero(self.corpus.is_readable).tolist()
        self._rows = {self.source.ids[row]: row for row in readable}
        # After a restart, an id may mean another row of a table that has been sorted.
        self.instance = secrets.token_hex(8)

    def state(self, author: Author = OWNER) -> dict[str, Any]:
        with self.live.changed:
            live, labels, fit = self.live, self.answers.labels, self.live.fit
            asking, given = live.queue.question(author), labels.counts()
            filters, waiting = self.filters(), labels.waiting()
            undo, redo = (self.last_step(author, is_redo) for is_redo in (False, True))
            predicted, described = filters.predicted(), labels.descriptions.get
            return {
                "instance": self.instance,
                "name": self.source.path.name,
                "table": self._table_name,
                "person": author.person,
                "is_team": self.answers.is_team or bool(labels.opinions),
                "control": fit.task.control,
                "takes_phrases": self.corpus.encoder.takes_phrases,
                "asked": self.answers.store.source.reading.question or "",
                "target": self.source.target,
                "embedded": live.embedded if live.is_encoding else None,
                "version": live.version,
                "fitted": live.fitted if fit.predicted else 0,
                "learning": live.is_learning,
                "problem": live.problem or self.mirror.problem,
                "rows": len(self._rows),
                "labeled": int((labels.is_taught & ~labels.is_partial).sum()),
                "last_change": undo and undo.what,
                "undo": undo and {"change": undo.change.number, "what": undo.what},
                "redo": redo and {"change": redo.change.number, "what": redo.what},
                "classes": [
                    {"name": n, "labeled": given[n], "predicted": predicted[n]}
                    | {"description": described(n, "")}
                    for n in labels.classes
                ],
                "choices": labels.choices,
                "other_answers": labels.parser.other_answers,
                "counts": filters.counts(),
                "splits": [
                    {"name": name, "halves": halves, "rows": waiting[name]}
                    for name, halves in labels.halves.items()
                    if waiting[name]
                ],
                "assessment": _summary(fit.assessment),
                "answers_needed": self._answers_needed(),
                "history": live.history,
                "question": asking and self._question(*asking),
            }

    def last_step(self, author: Author, is_redo: bool) -> Step | None:
        busy = self.live.queue.seats.open_tabs(author.person)
        return self.answers.steps.last(author, is_redo, busy)

    def filters(self) -> Filters:
        return Filters(self.answers, self.live.fit, self.live.full)

    @property
    def columns(self) -> list[str]:
        return list(map(str, self.source.cells([]).columns)) if self.source.has_columns else []

    def detail(self, name: str) -> dict[str, Any]:
        """With the nearest rows that have a class."""
        row, nearest = self.row(name), []
        if self.live.fit.predicted:
            rows = np.flatnonzero(self.answers.labels.has_class & self.corpus.is_readable)
            nearest = self.search.like_row(rows[rows != row], row, self.live.fit).tolist()
        # An undo may have taken a label back during the search.
        neighbors = [card for card in self.cards(nearest[:_NEIGHBORS]) if card["label"]]
        return self.cards([row], whole=True)[0] | {"neighbors": neighbors}

    def words(self, name: str, of_class: str) -> dict[str, Any]:
        return {"spans": telling_words(self.live.fit, self.row(name), of_class)}

    def names(self, typed: str) -> dict[str, Any]:
        """`exact` is the class that it names, `new` one to add, and `problem` why it cannot be."""
        classes, parser = self.answers.labels.classes, self.answers.labels.parser
        found = {"names": offered(typed, classes, parser), "new": None, "problem": None}
        try:
            parser.require_answer(typed)
            name = spelled(typed, classes, parser)
        except InputError as error:
            return found | {"problem": str(error)}
        if parser.among(classes, name):
            return found | {"exact": name}
        return found if has_twin(name, classes) else found | {"new": name}

    def team(self, author: Author, invited: Collection[str]) -> dict[str, Any]:
        with self.live.changed:
            labels, answered = self.answers.labels.copy(), rows_by_giver(self.answers.store)
            present = set(map(self.answers.name_of, ["", *invited]))
            on_page = set(map(self.answers.name_of, self.answers.steps.people))
        found = agreement(labels).model_dump(exclude={"disputes"})
        for who in on_page.intersection(answered):
            # The owner's answers from before there was a team are no opinions, but are theirs too.
            own = found["people"].setdefault(
                who, {"shared": 0, "agreed": 0, "has_no_opinion": True}
            )
            own |= {"answers": len(answered[who]), "is_withdrawn": who not in present}
        return found | {"you": self.answers.name_of(author.person)}

    def media(self, name: str, side: int) -> tuple[bytes, str]:
        preview = self.source.preview(self.row(name))
        if isinstance(preview, Clip):
            return preview.mp3(_SECONDS), "audio/mpeg"
        if preview is None or isinstance(preview, str):
            raise InputError(f"{name} is neither an image nor a clip")
        return as_jpeg(preview, side), "image/jpeg"

    def predictions(self) -> bytes:
        if (table := self.live.full_fit().table()) is None:
            raise InputError(f"There are no predictions until {self.live.fit.assessment.waits_for}")
        key = self.source.key_column(None)
        if key and key in self.source.ignored_columns and self.source.reading.id_column is None:
            table = table.drop(columns=shown_name(key))
        return as_csv(table)

    def table(self) -> bytes:
        return table_bytes(labeled_table(self.live.full_fit()), Path(self._table_name).suffix)

    def shares(self) -> dict[str, Any]:
        sections = filter(None, share_sections(self.live.fit.assessment))
        return {"sections": list(map(_shown, sections))}

    def shares_file(self) -> bytes:
        return spreadsheet_csv(shares_table(self.live.full_fit().assessment))

    def model(self) -> bytes:
        if (model := self.live.full_fit().model) is None:
            raise InputError(f"There is no model until {self.live.fit.assessment.waits_for}")
        with quietly(), TemporaryDirectory(prefix="ssl-graph-") as scratch:
            store(model.trained, model.split, self.settings, RunFolder(scratch))
            export(Path(scratch), file := Path(scratch, "model.zip"))
            return file.read_bytes()

    def row(self, name: str) -> int:
        if name not in self._rows:
            raise InputError(f"There is no row {name[:100]!r}")
        return self._rows[name]

    def rows_among(self, names: Iterable[str]) -> list[int]:
        return [self._rows[name] for name in names if name in self._rows]

    def _answers_needed(self) -> int:
        """For an accuracy. The assessment waits for a pause, and this counts down meanwhile."""
        full = self.live.full
        now, then = (
            int(np.sum(labels.is_drawn & labels.is_taught))
            for labels in (self.answers.labels, full.labels)
        )
        return max(0, full.assessment.labels_needed - (now - then))

    def _question(self, row: int, question: Question) -> dict[str, Any]:
        """Someone else may have answered it, which must not show."""
        card = self.cards([row], whole=True)[0] | {"reason": question.reason}
        card |= {"label": None, "opinions": {}, "givers": []}
        if question.reason == TYPICAL:
            card["classes"] = []
        card = {key: value for key, value in card.items() if key not in ("likelier", "doubt")}
        if question.reason == RANDOM:  # A suggestion would bias the answers that measure.
            return card | {"likely": [], "predicted": None, "familiarity": None, "classes": []}
        return card

    def cards(self, rows: list[int], whole: bool = False) -> list[dict[str, Any]]:
        checks = self.answers.store.handles.checks(rows)
        found = cards(rows, self.live.fit, self.answers.labels, whole)
        for card, row, check in zip(found, rows, checks, strict=True):
            card |= {"check": check, "givers": givers_of(row, self.answers.store)}
        return found


def _table_name(source: Source, written: Path | None) -> str:
    """That of the labeled table's download, or "" if the data is no table."""
    if not source.has_columns:
        return ""
    suffix = source.path.suffix.lower() if source.path.suffix.lower() in WRITERS else ".csv"
    return written.name if written else f"{source.path.stem}-labeled{suffix}"


def _shown(section: Section) -> dict[str, Any]:
    charts = [
        {"caption": caption, "src": f"data:image/svg+xml;base64,{b64encode(svg).decode()}"}
        for _, caption, svg in section.charts
    ]
    tables = [
        {"header": table.header, "rows": [list(map(str, row)) for row in table.rows]}
        for table in section.tables
    ]
    return {"title": section.title, "note": section.note, "charts": charts, "tables": tables}


def _summary(assessment: Assessment) -> dict[str, Any] | None:
    if assessment.predicted is None:
        return None
    keys = {
        "obstacle",
        "is_of_test_set",
        "calibrated",
        "reliable",
        "warnings",
        "classes",
        "confused",
    }
    shown = assessment.model_dump(include=keys) | assessment.main_figure.as_keys()
    shown["unit"], words = assessment.main_figure.unit, verdict(assessment)
    basis = [f"It comes from {assessment.basis}"]
    for word, text in assessment.further_figures().items():
        basis.append(text if text[0].isupper() else f"{word} {text}")
    basis += [words[word] for word in ("About", "Skipped", "Outdated", "Wrong") if word in words]
    return shown | {"words": words, "basis": basis}

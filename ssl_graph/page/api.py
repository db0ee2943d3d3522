"""What the page shows, as JSON values. A request names a row by its id."""

import secrets
from base64 import b64encode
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
from ssl_graph.page.lists import Lists
from ssl_graph.page.requests import RowsQuery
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

PAGE_ROWS = 60
_SECONDS, _NEIGHBORS = 120, 5


class Api:
    def __init__(self, workspace: Workspace, background: Background | None = None) -> None:
        self.corpus, self.source = workspace.fit.corpus, workspace.store.source
        self.answers = Answers(workspace.store, self.corpus.splits == "train")
        self.live, self._settings = Live(workspace, self.answers, background), workspace.settings
        self._table_name = _table_name(self.source, workspace.written.path)
        self.mirror, self._search = Mirror(workspace.store, self.live), Search(self.corpus)
        readable = np.flatnonzero(self.corpus.is_readable).tolist()
        self._rows = {self.source.ids[row]: row for row in readable}
        # After a restart, an id may mean another row of a table that has been sorted.
        self.instance = secrets.token_hex(8)

    def state(self, author: Author = OWNER) -> dict[str, Any]:
        with self.live.changed:
            live, labels, fit = self.live, self.answers.labels, self.live.fit
            asking, given = live.queue.question(author), labels.counts()
            lists = Lists(self.answers, fit, author.person)
            undo, redo = (self.last_step(author, is_redo) for is_redo in (False, True))
            predicted, described = lists.predicted(), labels.descriptions.get
            return {
                "instance": self.instance,
                "name": self.source.path.name,
                "table": self._table_name,
                "person": author.person,
                "is_team": self.answers.is_team or bool(labels.opinions),
                "control": fit.task.control,
                "takes_phrases": self.corpus.encoder.takes_phrases,
                "asked": self.answers.store.source.reading.question or "",
                "embedded": live.embedded if live.is_encoding else None,
                "version": live.version,
                "fitted": live.fitted if fit.predicted else 0,
                "learning": live.is_learning,
                "problem": live.problem or self.mirror.problem,
                "rows": len(self._rows),
                "labeled": int((labels.has_class & ~labels.is_partial).sum()),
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
                "lists": lists.counts(),
                "assessment": _summary(fit.assessment),
                "history": live.history,
                "question": asking and self._question(*asking),
            }

    def last_step(self, author: Author, is_redo: bool) -> Step | None:
        busy = self.live.queue.seats.open_tabs(author.person)
        return self.answers.steps.last(author, is_redo, busy)

    def rows(self, asked: RowsQuery, author: Author = OWNER) -> dict[str, Any]:
        with self.live.changed:
            found = Lists(self.answers, self.live.fit, author.person).rows(asked.list, asked.of)
        if asked.like:
            found = self._search.like_row(found, self.row(asked.like), self.live.fit)
        elif asked.phrase:
            found = self._search.like_phrase(found, asked.phrase)
        elif asked.query.strip():
            found = self._search.by_words(found, asked.query)
        first = [self._rows[name] for name in asked.first if name in self._rows]
        left_out = [*first, *(self._rows.get(name, -1) for name in asked.without)]
        others = found[~np.isin(found, left_out)]
        shown = others[asked.start : asked.start + PAGE_ROWS].tolist()
        rows, more = self._cards(first + shown), max(0, len(others) - asked.start - len(shown))
        for card, is_listed in zip(rows, np.isin(first, found).tolist(), strict=False):
            card["is_guest"] = not is_listed
        return {"total": len(found), "more": more, "rows": rows}

    def detail(self, name: str) -> dict[str, Any]:
        """With the nearest rows that have a class."""
        row, nearest = self.row(name), []
        if self.live.fit.predicted:
            rows = np.flatnonzero(self.answers.labels.has_class & self.corpus.is_readable)
            nearest = self._search.like_row(rows[rows != row], row, self.live.fit).tolist()
        return self._cards([row], whole=True)[0] | {"neighbors": self._cards(nearest[:_NEIGHBORS])}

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

    def team(self, author: Author) -> dict[str, Any]:
        with self.live.changed:
            labels = self.answers.labels.copy()
        return agreement(labels).model_dump(exclude={"disputes"}) | {
            "you": self.answers.name_of(author.person)
        }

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
            store(model.trained, model.split, self._settings, RunFolder(scratch))
            export(Path(scratch), file := Path(scratch, "model.zip"))
            return file.read_bytes()

    def row(self, name: str) -> int:
        if name not in self._rows:
            raise InputError(f"There is no row {name[:100]!r}")
        return self._rows[name]

    def _question(self, row: int, question: Question) -> dict[str, Any]:
        """Someone else may have answered it, which must not show."""
        card = self._cards([row], whole=True)[0] | {"reason": question.reason}
        card |= {"label": None, "opinions": {}}
        if question.reason == TYPICAL:
            card["classes"] = []
        card = {key: value for key, value in card.items() if key not in ("likelier", "doubt")}
        if question.reason == RANDOM:  # A suggestion would bias the answers that measure.
            return card | {"likely": [], "predicted": None, "familiarity": None, "classes": []}
        return card

    def _cards(self, rows: list[int], whole: bool = False) -> list[dict[str, Any]]:
        checks = self.answers.store.handles.checks(rows)
        found = cards(rows, self.live.fit, self.answers.labels, whole)
        return [card | {"check": check} for card, check in zip(found, checks, strict=True)]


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
        "labels_needed",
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

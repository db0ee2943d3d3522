"""A fit as the tables that a user gets, and as the folder's files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.estimators.folds import HeldOut
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.fit import LISTED, Fit
from ssl_graph.labeling.reasons import RANDOM, Question
from ssl_graph.labeling.themes import TYPICAL_ROWS, Theme
from ssl_graph.labeling.voters.voter import Voter
from ssl_graph.labeling.workbook import questions_workbook
from ssl_graph.models.needs import encoder_for
from ssl_graph.models.pipeline import Pipeline, pipeline_of
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.labels.checked import shown_name, with_key
from ssl_graph.reading.labels.rewritten import witness
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
from ssl_graph.report.picking import Picker
from ssl_graph.report.shares import shares_table
from ssl_graph.runs.atomic import write_atomically, write_json
from ssl_graph.runs.formats import FORMAT
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.runs.thumbnails import ShownTheme, Thumbnails, write_thumbnails
from ssl_graph.tasks.decision import OneOf
from ssl_graph.tasks.evidence import Doubt
from ssl_graph.tasks.verdict import opinions_in_words, verdict

_POOR, _FEW_CLASSES = 75, 10  # An accuracy in percent, and a number of classes.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Round:
    """What `fit` returns. Classes are text here, even if yours were numbers.

    Attributes:
        predictions: a DataFrame, as predictions.csv.
        questions: the rows that are most worth labeling next, as label_next.csv. It has a
            `suggestion` for all. Show none to a person where the `reason` is random.
        assessment: a dict, as assessment.json.
        model: as `load` returns it. It is None until two classes have a label or a vote.
        doubtful_labels: as label_check.csv. To correct one, fill in `label` and pass it back.
        unsorted: as unsorted.csv, the rows of a split class that are in neither half yet.
    """

    predictions: pd.DataFrame
    questions: pd.DataFrame
    assessment: dict[str, Any]
    model: Pipeline | None
    doubtful_labels: pd.DataFrame
    unsorted: pd.DataFrame


def as_csv(table: pd.DataFrame) -> bytes:
    return spreadsheet_csv(table.assign(id=list(map(str, table["id"]))))


def write_round(
    fit: Fit,
    questions: dict[int, Question],
    unsorted: list[int],
    themes: list[Theme],
    folder: LabelFolder,
) -> Round:
    """Write the round's files, tell the user of them, and return the same as values."""
    finished, classes = _as_values(fit, questions, unsorted), fit.labels.classes
    tables = _tables(fit, finished, folder)
    if themes:
        tables[folder.themes] = themes_table(fit, themes)
    for path, table in tables.items():
        if path in folder.questions:  # The witness shows if a spreadsheet rewrites a class's name.
            tables[path] = table.assign(**witness(classes))
        write_atomically(path, as_csv(tables[path]))
    if fit.assessment.shares:
        write_atomically(folder.shares, spreadsheet_csv(shares_table(fit.assessment)))
    answers = [*fit.labels.choices, *fit.labels.parser.other_answers]
    workbook = questions_workbook(tables[folder.label_next], answers)
    write_atomically(folder.label_next_xlsx, workbook)

    if fit.held_out and fit.held_out.baseline is not None:
        errors = cross_validated_errors(fit.held_out)
        write_json(folder.cross_validation, {"format": FORMAT, **errors})
    write_thumbnails(folder.thumbnails, _thumbnails(fit, list(questions), themes))
    write_json(folder.assessment, {"format": FORMAT, **finished.assessment})
    _tell(fit, finished, themes, folder)
    return finished


def themes_table(fit: Fit, themes: list[Theme]) -> pd.DataFrame:
    """themes.csv has a line for each row, and each theme's most typical rows first."""
    source, sizes = fit.corpus.source, [len(theme.rows) for theme in themes]
    rows = np.concatenate([np.zeros(0, int), *(theme.rows for theme in themes)])
    columns = {
        "id": [source.keys[row] for row in rows],
        "theme": np.repeat(1 + np.arange(len(themes)), sizes),
        "words": np.repeat([", ".join(theme.words) for theme in themes], sizes),
        "given": fit.labels.stated[rows],
    }
    return with_key(pd.DataFrame(columns), source, rows)


def cross_validated_errors(held_out: HeldOut) -> dict[str, Any]:
    """The content of cross_validation.json. A class's only label cannot be scored."""
    is_scored = np.bincount(held_out.labels)[held_out.labels] > 1

    def error(predicted: np.ndarray | None) -> float:
        return 100 * float(np.mean((held_out.labels != predicted)[is_scored]))

    return {
        "error": error(held_out.probabilities.argmax(axis=1)),
        "baseline_error": error(held_out.baseline),
        "labels": int(is_scored.sum()),
    }


def _as_values(fit: Fit, questions: dict[int, Question], unsorted: list[int]) -> Round:
    source, rows, predictions = fit.corpus.source, list(questions), fit.table()
    suggested: dict[str, Any]
    if predictions is None:  # Then the table has its usual columns, and no rows.
        no_rows = np.zeros((0, 1))
        nothing = Predictions.of(OneOf([""]), no_rows, no_rows, np.zeros(0, bool), None)
        predictions = nothing.table([])
        suggested = {"suggestion": "", "confidence": ""}
    else:
        places = fit.corpus.is_readable.cumsum()[rows] - 1  # The table has readable rows only.
        asked = predictions.iloc[places]
        suggested = {"suggestion": list(asked["label"])}
        if "confidence" in asked:
            suggested["confidence"] = list(asked["confidence"])
    reasons = [question.reason for question in questions.values()]
    to_label = _to_fill_in(source, rows, suggested, reasons)

    doubts = pd.DataFrame(list(fit.doubts.values()), columns=Doubt._fields).to_dict("list")
    reasons = doubts.pop("reason")
    to_check = _to_fill_in(source, list(fit.doubts), doubts, reasons)
    to_sort = _to_fill_in(source, unsorted, {"given": fit.labels.unsorted[unsorted]})

    model = None
    if fit.model and fit.predicted:
        encoder = encoder_for(fit.model.trained.model, fit.corpus.encoder, fit.model.split)
        learned = encoder, fit.model.trained.model, fit.model.familiarity
        model = pipeline_of(fit.task, fit.predicted.decision, *learned)
    return Round(predictions, to_label, fit.assessment.as_json(), model, to_check, to_sort)


def _tables(fit: Fit, finished: Round, folder: LabelFolder) -> dict[Path, pd.DataFrame]:
    """The round's .csv files. One that would have nothing to say is left out."""
    source = fit.corpus.source
    tables = {folder.label_next: _without_random_suggestions(finished.questions)}
    if fit.model:
        tables[folder.predictions_csv] = finished.predictions
        tables[folder.label_check] = finished.doubtful_labels
    unreadable = [(source.ids[row], why) for row, why in fit.corpus.unreadable.items()]
    if skipped := [*unreadable, *source.passed_over.items()]:
        tables[folder.skipped] = pd.DataFrame(skipped, columns=["id", "reason"])
    if fit.groups.has_copy.any():
        tables[folder.duplicates] = _duplicates(fit)
    disputed = np.flatnonzero(fit.labels.is_disputed).tolist()
    if disputed:
        said = [opinions_in_words(fit.labels.parties[row]) for row in disputed]
        tables[folder.disputes] = _to_fill_in(source, disputed, {"disputed answers": said})
    if len(finished.unsorted):
        tables[folder.unsorted] = finished.unsorted
    voters = [voter for voter in fit.poll.voters if voter.kind.teaches_by_votes]
    if voters:
        tables[folder.voted_labels] = _voted(voters, source)
    return tables


def _without_random_suggestions(questions: pd.DataFrame) -> pd.DataFrame:
    """A suggestion would bias the answers that measure the model."""
    is_random = questions["reason"] == RANDOM
    ours = questions.columns.intersection(["suggestion", "confidence"])
    hidden = {name: questions[name].mask(is_random) for name in ours}
    return questions.assign(**hidden)


def _duplicates(fit: Fit) -> pd.DataFrame:
    """The rows that have a copy, set by set. The sets are numbered from 1."""
    source, copies = fit.corpus.source, fit.groups.copies
    rows = np.flatnonzero(fit.groups.has_copy)
    rows = rows[np.argsort(copies[rows], kind="stable")]
    columns = {
        "set": 1 + pd.factorize(copies[rows])[0],
        "id": [source.ids[row] for row in rows],
        "given": fit.labels.names[rows],
    }
    return with_key(pd.DataFrame(columns), source, rows)


def _voted(voters: list[Voter], source: Source) -> pd.DataFrame:
    """A line for each vote. It has no column `label`, so that it cannot pass for a label file."""
    table = pd.concat(
        pd.DataFrame({"id": rows, "vote": said, "source": kind.called, "voter": name})
        for name, kind, rows, said in voters
    ).sort_values("id", kind="stable", ignore_index=True)
    rows = table["id"].to_numpy()
    return with_key(table.assign(id=np.array(source.ids, object)[rows]), source, rows)


def _to_fill_in(
    source: Source, rows: Sequence[int], about: dict, reasons: list[str] | None = None
) -> pd.DataFrame:
    """A table with an empty `label`, the columns `about` the rows, and the rows' own cells."""
    ids = [source.keys[row] for row in rows]
    ours = {"id": ids, "label": "", **about, "check": source.checksums(rows)}
    if reasons is not None:
        ours["reason"] = reasons
    table = pd.DataFrame(ours, index=range(len(rows)))
    return pd.concat([table, source.cells(rows).rename(columns=shown_name)], axis=1)


def _thumbnails(fit: Fit, asked: list[int], themes: list[Theme]) -> Thumbnails:
    """What the report shows of each theme and class, and of asked, doubted and unfamiliar rows."""
    plain = Picker(fit.corpus.preview, np.zeros((len(fit.is_open), 1)), OneOf([""]))
    shown = [_shown(theme, fit, plain) for theme in themes]
    if fit.predicted is None:
        return Thumbnails({}, plain.of(asked), themes=shown)
    _, preview = fit.corpus.preview(int(fit.corpus.is_readable.argmax()))
    if preview is None:
        return Thumbnails({}, [], themes=shown)
    picker = Picker(fit.corpus.preview, fit.predicted.probabilities, fit.predicted.decision)
    doubted = list(fit.doubts)[:LISTED]
    brief = fit.labels.parser.in_brief
    doubts = [fit.doubts[row] for row in doubted]
    captions = [f"{brief(doubt.given)}, or {brief(doubt.suggestion)}?" for doubt in doubts]
    listed = picker.of(asked), picker.of(doubted, captions), picker.of(fit.strangers[:LISTED])
    return Thumbnails(picker.by_class(fit.askable), *listed, shown)


def _shown(theme: Theme, fit: Fit, picker: Picker) -> ShownTheme:
    typical = theme.typical(fit.groups.copies, TYPICAL_ROWS)
    ids = [fit.corpus.source.ids[row] for row in typical]
    classes = dict(fit.labels.counts(theme.rows).most_common(3))
    return ShownTheme(len(theme.rows), theme.words, classes, ids, picker.of(typical))


def _tell(fit: Fit, finished: Round, themes: list[Theme], folder: LabelFolder) -> None:
    lines = verdict(fit.assessment)
    for word, sentence in lines.items():
        log.info(f"{word:8} {sentence}")
    for warning in fit.assessment.warnings:
        log.warning(f"Warning: {warning}")
    if _may_gain_from_a_question(fit):
        log.info(
            'Hint     Text is often labeled better with --question, as in --question "Is this '
            'review positive or negative?". A language model then reads each text with it'
        )
    if finished.model:
        given = (finished.predictions["source"] == "given").sum()
        predicted = len(finished.predictions) - given
        log.info(
            f"Wrote    {folder.predictions_csv} has {predicted:,} predicted and {given:,} given"
        )
    if fit.assessment.shares:
        log.info(f"Wrote    {folder.shares} has each group's figures, with their intervals")
    if themes and not finished.model:
        log.info(f"Themes   {folder.themes} and the report group the rows into {len(themes):,}")
    if len(finished.unsorted):
        log.info(f"Sort     Fill in the column label of {folder.unsorted} with each row's half")
    if fit.assessment.probably_wrong or "Wrong" in lines:
        log.info(f"Check    {folder.label_check} lists the likeliest wrong labels first")
    if len(finished.questions):
        *first, last = fit.task.typed_as, *map(repr, fit.labels.parser.other_answers)
        log.info(
            f"Next     Fill in the column label of {folder.label_next} (or .xlsx) with "
            f"{', '.join(first)} or {last}, and run this again"
        )


def _may_gain_from_a_question(fit: Fit) -> bool:
    """Many classes are topics, on which a question gains little."""
    accuracy, corpus = fit.assessment.accuracy, fit.corpus
    if accuracy is None or accuracy >= _POOR or len(fit.labels.classes) > _FEW_CLASSES:
        return False
    has_probes = any(part.kind == "probe" for part in corpus.encoder.parts)
    return has_probes and not corpus.source.reading.question

"""A fit as the tables that a user gets, and as the folder's files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.estimators.folds import HeldOut
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.fit import LISTED, Fit
from ssl_graph.labeling.reasons import RANDOM, Question
from ssl_graph.labeling.voters.voter import Voter
from ssl_graph.labeling.workbook import questions_workbook
from ssl_graph.models.pipeline import Pipeline, pipeline_of
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.labels.checked import shown_name, with_key
from ssl_graph.reading.labels.rewritten import witness
from ssl_graph.reading.naming import NO_CLASS, SKIP
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
from ssl_graph.report.picking import Picker
from ssl_graph.runs.atomic import write_atomically, write_json
from ssl_graph.runs.formats import FORMAT
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.runs.thumbnails import Thumbnails, write_thumbnails
from ssl_graph.tasks.decision import OneOf
from ssl_graph.tasks.evidence import Doubt
from ssl_graph.tasks.verdict import opinions_in_words, verdict

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Round:
    """What `fit` returns. Labels are text here, even if yours were numbers.

    Attributes:
        predictions: a DataFrame, as predictions.csv.
        questions: the rows that are most worth labeling next, as label_next.csv. It has a
            `suggestion` for all. Show none to a person where the `reason` is random.
        assessment: a dict, as assessment.json.
        model: as `load` returns it. It is None until two classes have a label or a vote.
        doubtful_labels: as label_check.csv. To correct one, fill in `label` and pass it back.
    """

    predictions: pd.DataFrame
    questions: pd.DataFrame
    assessment: dict[str, Any]
    model: Pipeline | None
    doubtful_labels: pd.DataFrame


def as_csv(table: pd.DataFrame) -> bytes:
    return spreadsheet_csv(table.assign(id=list(map(str, table["id"]))))


def write_round(fit: Fit, questions: dict[int, Question], folder: LabelFolder) -> Round:
    finished, corpus = _as_values(fit, questions), fit.corpus
    tables = {folder.label_next: _without_bias(finished.questions)}
    if fit.model:
        tables[folder.predictions_csv] = finished.predictions
        tables[folder.label_check] = finished.doubtful_labels
    if skipped := [(corpus.source.ids[row], why) for row, why in corpus.unreadable.items()]:
        tables[folder.skipped] = pd.DataFrame(skipped, columns=["id", "reason"])
    if len(rows := np.flatnonzero(fit.groups.has_copy)):
        rows = rows[np.argsort(sets := fit.groups.copies[rows], kind="stable")]
        listed = {
            "set": 1 + pd.factorize(np.sort(sets))[0],
            "id": [corpus.source.ids[r] for r in rows],
        }
        listed["given"] = fit.labels.names[rows]
        tables[folder.duplicates] = with_key(pd.DataFrame(listed), corpus.source, rows)
    if disputed := np.flatnonzero(fit.labels.is_disputed).tolist():
        said = [opinions_in_words(fit.labels.parties[row]) for row in disputed]
        tables[folder.disputes] = _to_fill_in(corpus.source, disputed, {"disputed answers": said})
    if voters := [voter for voter in fit.poll.voters if voter.kind.teaches_by_votes]:
        tables[folder.voted_labels] = _voted(voters, corpus.source)
    for path, table in tables.items():
        further = witness(fit.labels.classes) if path in folder.questions else {}
        write_atomically(path, as_csv(table.assign(**further)))
    answers = [*fit.labels.classes, *dict.fromkeys([*fit.labels.parser.answers, NO_CLASS])]
    questions_table = tables[folder.label_next].assign(**witness(fit.labels.classes))
    write_atomically(folder.label_next_xlsx, questions_workbook(questions_table, answers))
    if fit.held_out and fit.held_out.baseline is not None:
        errors = cross_validated_errors(fit.held_out)
        write_json(folder.cross_validation, {"format": FORMAT, **errors})
    if corpus.preview(int(corpus.is_readable.argmax()))[1] is not None:
        write_thumbnails(folder.thumbnails, _thumbnails(fit, list(questions)))
    write_json(folder.assessment, {"format": FORMAT, **finished.assessment})
    _tell(fit, finished, folder)
    return finished


def cross_validated_errors(held_out: HeldOut) -> dict[str, Any]:
    """The content of cross_validation.json, on all labels whose class has another."""
    is_scored = np.bincount(held_out.labels)[held_out.labels] > 1

    def error(predicted: np.ndarray | None) -> float:
        return 100 * float(np.mean((held_out.labels != predicted)[is_scored]))

    ours, baseline = error(held_out.probabilities.argmax(axis=1)), error(held_out.baseline)
    return {"error": ours, "baseline_error": baseline, "labels": int(is_scored.sum())}


def _without_bias(questions: pd.DataFrame) -> pd.DataFrame:
    """A suggestion would bias the answers that measure the model."""
    is_random = questions["reason"] == RANDOM
    hidden = {name: questions[name].mask(is_random) for name in ("suggestion", "confidence")}
    return questions.assign(**hidden)


def _as_values(fit: Fit, questions: dict[int, Question]) -> Round:
    source, rows, table = fit.corpus.source, list(questions), fit.table()
    suggested: dict[str, Any] = {"suggestion": "", "confidence": ""}
    if table is None:
        no_rows = np.zeros((0, 1))
        table = Predictions.of(OneOf([""]), no_rows, no_rows, np.zeros(0, bool), None).table([])
    else:
        asked = table.iloc[fit.corpus.is_readable.cumsum()[rows] - 1]
        suggested = {"suggestion": list(asked["label"]), "confidence": list(asked["confidence"])}
    to_label = _to_fill_in(source, rows, suggested, reason=[q.reason for q in questions.values()])
    doubts = pd.DataFrame(list(fit.doubts.values()), columns=Doubt._fields).to_dict("list")
    model = None
    if fit.model and fit.predicted:
        learned = fit.corpus.encoder, fit.model.trained.model, fit.model.familiarity
        model = pipeline_of(fit.task, fit.predicted.decision, *learned)
    to_check = _to_fill_in(source, [*fit.doubts], doubts, reason=doubts.pop("reason"))
    return Round(table, to_label, fit.assessment.as_json(), model, to_check)


def _voted(voters: list[Voter], source: Source) -> pd.DataFrame:
    """A line for each vote. It has no column `label`, so that it cannot pass for a label file."""
    table = pd.concat(
        pd.DataFrame({"id": rows, "vote": said, "source": kind.called, "voter": name})
        for name, kind, rows, said in voters
    ).sort_values("id", kind="stable", ignore_index=True)
    rows = table["id"].to_numpy()
    return with_key(table.assign(id=np.array(source.ids, object)[rows]), source, rows)


def _to_fill_in(source: Source, rows: Sequence[int], about: dict, **later: object) -> pd.DataFrame:
    """A table with an empty `label`. The user needs to see a row to label it."""
    ids, checks = [source.keys[row] for row in rows], source.checksums(rows)
    ours = {"id": ids, "label": "", **about, "check": checks, **later}
    table = pd.DataFrame(ours, index=range(len(rows)))
    return pd.concat([table, source.cells(rows).rename(columns=shown_name)], axis=1)


def _thumbnails(fit: Fit, asked: list[int]) -> Thumbnails:
    if (predicted := fit.predicted) is None:
        return Thumbnails(
            {}, Picker(fit.corpus.preview, np.zeros((len(fit.is_open), 1)), OneOf([""])).of(asked)
        )
    picker = Picker(fit.corpus.preview, predicted.probabilities, predicted.decision)
    doubted = list(fit.doubts)[:LISTED]
    captions = ["{}, or {}?".format(*fit.doubts[row]).replace(";?", "") for row in doubted]
    listed = picker.of(asked), picker.of(doubted, captions), picker.of(fit.strangers[:LISTED])
    return Thumbnails(picker.by_class(fit.askable), *listed)


def _tell(fit: Fit, finished: Round, folder: LabelFolder) -> None:
    for word, sentence in verdict(fit.assessment).items():
        log.info(f"{word:8} {sentence}")
    for warning in fit.assessment.warnings:
        log.warning(f"Warning: {warning}")
    if finished.model:
        given = (finished.predictions["source"] == "given").sum()
        predicted = len(finished.predictions) - given
        log.info(
            f"Wrote    {folder.predictions_csv} has {predicted:,} predicted and {given:,} given"
        )
    if count := fit.assessment.probably_wrong:
        log.info(f"Check    {folder.label_check} lists {count:,} label(s) that are probably wrong")
    if len(finished.questions):
        what = fit.task.typed_as
        log.info(
            f"Next     Fill in the column label of {folder.label_next} (or .xlsx) with {what}, "
            f"{SKIP!r} or {NO_CLASS!r}, and run this again"
        )

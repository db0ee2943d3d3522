"""Data, settings and a folder, and the rounds that run on them."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.config.compose import key_of, with_dataset
from ssl_graph.config.overrides import listed, values_under
from ssl_graph.config.recipe import custom_settings
from ssl_graph.errors import InputError
from ssl_graph.inputs.corpus import Corpus, CorpusKeys
from ssl_graph.inputs.kinds import kind_of, read_source
from ssl_graph.inputs.loading import embedding_as, pretrained_in
from ssl_graph.inputs.overview import require_two_classes
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tables.source import TableRows
from ssl_graph.labeling import engine
from ssl_graph.labeling.annotator_files import PathLike, annotator_files, entries_for
from ssl_graph.labeling.files import Round, write_round
from ssl_graph.labeling.memory import last_reading
from ssl_graph.labeling.migration import open_record
from ssl_graph.labeling.options import reading_from, without_lost_key
from ssl_graph.labeling.questions.plan import questions_for
from ssl_graph.labeling.questions.typical import typical_rows
from ssl_graph.labeling.record import BORN, OPTION, VOTER_OPTION, Record
from ssl_graph.labeling.store import LabelStore
from ssl_graph.labeling.task import Task
from ssl_graph.labeling.tasks.one_class import OneClass
from ssl_graph.labeling.tasks.tags import Tags
from ssl_graph.labeling.voters.asking import ask, asking_options
from ssl_graph.labeling.voters.intake import is_ended, take_voters
from ssl_graph.learners.learner import learner_for, require_tag_learner
from ssl_graph.learners.run import train_on
from ssl_graph.reading.catalog import FRAME
from ssl_graph.reading.labels.files import labels_of, naming_of, read_label_file
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.options import Reading
from ssl_graph.report.page import write_report
from ssl_graph.runs.log import briefly, logging_to_file
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.settings import Settings

_NOT_OVERRIDES = ("dataset=", "dataset.path=", "dataset.labels=", "hydra.", "resume=")
_NO_TARGET = "Every column counts as a feature. If one holds labels, name it with --target"

log = logging.getLogger(__name__)


class Workspace:
    """What the command, the page and `LabelingSession` all call. See that for the arguments."""

    store: LabelStore  # Both as of the last round.
    fit: engine.Fit

    def __init__(
        self,
        data: str | os.PathLike[str] | pd.DataFrame,
        folder: LabelFolder,
        overrides: Sequence[str],
        config_dir: str | os.PathLike[str] | None,
        questions: int | None,
        reading: Mapping[str, Any],
        voters: Mapping[str, Any] = {},
        annotator_file: PathLike | Sequence[PathLike] = (),
    ) -> None:
        overrides = _checked(overrides)
        if questions is not None and not (isinstance(questions, Integral) and questions >= 0):
            raise InputError(f"questions={questions} is not a whole number of 0 or more")
        stated = values_under("dataset", Reading.model_fields, overrides)
        overrides = [o for o in overrides if key_of(o).removeprefix("dataset.") not in stated]
        self._stated = {
            k: v for each in (stated, reading) for k, v in each.items() if v is not None
        }
        self._source, self._record = _open(data, self._stated, folder)
        own = None if config_dir is None else Path(config_dir).expanduser()
        self._voters, self._annotator_file = voters, annotator_file
        overrides += _model_for_names(self._source, self._record, voters, overrides)
        self.settings = custom_settings(self._source.recipe, overrides, own)
        self._arguments = [*overrides, *(["--config-dir", str(own.absolute())] if own else [])]
        keys = self.settings.dataset.arguments
        self._keys = CorpusKeys.of({key: keys[key] for key in keys.keys() - {"path", "labels"}})
        self.folder, self._questions = folder, questions
        self.task: Task = Tags() if self._source.reading.tags else OneClass()
        if self._source.reading.tags:
            require_tag_learner(self.settings)
        self._added: list[list[LabelFile]] = []
        self._corpora: dict[object, Corpus] = {}

    def add_labels(self, *labels: Any) -> None:
        ours = {path.resolve() for path in self.folder.label_files()}  # Every round reads these.
        files = [self._read_labels(each) for each in labels]
        self._added.append([file for file in files if file.path.resolve() not in ours])

    def dry_run(self) -> None:
        store = self._open_store()
        take_voters(store, self._voters)
        if asking := asking_options(store, self._voters):
            url = asking["chat"].address.shown
            log.info(f"Asking   would send up to {asking['ask_limit']:,} rows to {url}")
        _with_given(store).rehearse(self._keys.image_size)
        rows, classes = store.source.splits.count("train"), store.labels.counts()
        learner_for(self.settings).rehearse(self.settings, rows, len(classes))

    def round(self, has_report: bool = True) -> Round:
        folder = self.folder
        with folder.held(), embedding_as(self.settings.trainer), briefly():
            _warn_of_unread_labels(folder, [file.path for call in self._added for file in call])
            stamps = folder.stamps()
            store = self._open_store()
            take_voters(store, self._voters)
            asking, corpus = asking_options(store, self._voters), self._corpus_for(store)
            if asking:
                typical = partial(typical_rows, corpus.x, corpus.encoder.parts)
                ask(corpus, store, asking, typical, self.settings.seed)
            if folder.stamps() != stamps:  # Embedding takes long enough to type more labels.
                store.take_in()
            # From here on the run's own file holds the labels, so that its config can repeat it.
            settings = with_dataset(self.settings, **store.options, labels=str(folder.given_labels))
            fit = self._fit(corpus, store, settings)
            self.store, self.fit, self.settings, self._added = store, fit, settings, []
            self._voters, self._annotator_file = {}, ()  # The record has them now.
            with logging_to_file(folder.log):
                questions = questions_for(fit, fit.askable, self._questions, settings.seed)
                store.note_asked(questions, {row: d.suggestion for row, d in fit.doubts.items()})
                finished = write_round(fit, questions, folder)
                try:
                    if has_report:
                        log.info(f"Report   Open {write_report(folder.path)} to see more")
                except InputError as error:
                    log.warning(f"Warning: no report was written: {error}")
        return finished

    def _open_store(self) -> LabelStore:
        people = annotator_files(self._annotator_file, self._latest_record)
        if ours := people.keys() & {path.resolve() for path in self.folder.label_files()}:
            raise InputError(f"--annotator-file {min(ours)}: copy it, under its person's name")
        signed = [replace(self._read_labels(p, who), annotator=who) for p, who in people.items()]
        calls = [[f for f in call if f.path.resolve() not in people] for call in self._added]
        store = LabelStore(self.folder, self._source, self._stated, [*calls, signed])
        store.record.add("options", "set options", entries_for(people, store.record))
        return store

    @property
    def _latest_record(self) -> Record:
        return self.store.record if hasattr(self, "store") else self._record

    def _fit(self, corpus: Corpus, store: LabelStore, settings: Settings) -> engine.Fit:
        folder = self.folder
        train = partial(train_on, settings=settings, folder=folder)
        fit = partial(engine.fit, corpus, store.labels.copy(), self.task, settings, train=train)
        if folder.is_halfway and not store.record.labels_are_newer:
            with suppress(InputError):  # Other settings or data call for a new round.
                if (resumed := fit()).model:
                    store.save()
                    return resumed
        with folder.new_round(store.save):
            store.begin_round(self._arguments)
            if (fitted := fit()).model is None:
                _require_open_rows(fitted)
                folder.begin(settings)
        return fitted

    def _corpus_for(self, store: LabelStore) -> Corpus:
        """It is read again only if the key changes, or a backbone gets labels to train on."""
        source, (pretrained, backbone) = store.source, pretrained_in(self.settings)
        training = store.labels.class_names[np.array(source.splits) == "train"]
        if len(set(training) - {""}) < 2:
            backbone = None
            if source.has_columns and source.target is None:
                log.info(_NO_TARGET)
        if (key := (store.options["id_column"], backbone is None)) not in self._corpora:
            keys = self._keys.test_path, self._keys.image_size, pretrained, backbone
            self._corpora = {key: Corpus.read(_with_given(store), *keys)}
        return self._corpora[key]

    def _read_labels(self, labels: Any, who: str = "") -> LabelFile:
        source, is_known, record = self._source, False, self._latest_record
        naming = naming_of(source).knowing(record[BORN])
        if isinstance(labels, str | os.PathLike):
            file = read_label_file(Path(labels).expanduser(), source, naming)
            people = {"", who, *(line.who for line in file.all_lines)}
            is_known = any(last_reading(file.path, each, record)[2] for each in people)
        else:
            file = labels_of(labels, source, naming, by_own_id="id_column" not in self._stated)
        if not is_known and not file.landmarks:
            file.require_rows(source)  # Or else the record may know rows that have gone since.
        return file


def _model_for_names(
    source: Source, record: Record, voters: Mapping[str, Any], overrides: Sequence[str]
) -> list[str]:
    """An override for data whose default model knows no words, unless the user has chosen."""
    stated, chosen = voters.get("classes"), {key_of(override) for override in overrides}
    has_names = "classes" in record[VOTER_OPTION] if stated is None else not is_ended(stated)
    is_free = chosen.isdisjoint(["features", "features.model", "model", "experiment"])
    is_due = has_names and is_free and source.model_for_names
    return [f"features.model={source.model_for_names}"] if is_due else []


def _with_given(store: LabelStore) -> Source:
    """Answers to questions are left out, as they cannot have filled any column."""
    labels = store.labels
    given = np.where(labels.reasons == "", labels.class_names, labels.meaning.own)
    return store.source.with_given(given.tolist())


def _checked(overrides: Sequence[str]) -> list[str]:
    for override in (overrides := listed(overrides)):
        if override.lstrip("+").startswith(_NOT_OVERRIDES):
            raise InputError(f"{override}: DATA, --labels and --out say that")
        if override.lstrip("+").startswith("split."):
            raise InputError(f"{override}: the split's protocols are for `ssl-graph train`")
    return overrides


def _open(data: Any, stated: dict[str, Any], folder: LabelFolder) -> tuple[Source, Record]:
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise InputError(f"the data must be a path or a DataFrame, not {type(data).__name__}")
    path = None if isinstance(data, pd.DataFrame) else Path(data).expanduser().absolute()
    with folder.held() if folder.path.exists() else nullcontext():
        ours = {file.resolve() for file in (*folder.round_files(), folder.given_labels)}
        if path and path.resolve() in ours:
            raise InputError(f"{path} would be replaced by the new round: choose another --out")
        record = open_record(folder)
    has_columns = not path or kind_of(path).has_columns
    reading = reading_from(stated, record[OPTION], path or FRAME, has_columns)
    source = read_source(path, reading) if path else TableRows.of(data, reading)
    return source.read_as(without_lost_key(reading, stated, source)), record


def _require_open_rows(fit: engine.Fit) -> None:
    if not len(fit.askable):
        source, labels = fit.corpus.source, fit.labels
        if labels.has_class.all():
            require_two_classes(
                labels.names[fit.corpus.splits == "train"].tolist(), source, labels.naming
            )
        raise InputError(f"{source.path} has no training row left to ask about")


def _warn_of_unread_labels(folder: LabelFolder, label_files: Sequence[Path]) -> None:
    """A spreadsheet program likes to save label_next.csv in its own format."""
    if folder.label_next.exists():
        read = {path.resolve() for path in (*folder.questions, *label_files)}
        for path in sorted(folder.path.glob("label_next*")):
            is_newer = path.stat().st_mtime >= folder.label_next.stat().st_mtime
            if is_newer and path.resolve() not in read:
                log.warning(f"Warning: {path} is not read unless you name it with --labels")

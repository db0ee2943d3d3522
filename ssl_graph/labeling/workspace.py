"""A round of labeling: take in the new labels, fit a model, and write its files and questions."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ssl_graph.config.compose import with_dataset
from ssl_graph.embedding.choice import Probes
from ssl_graph.errors import InputError
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.loading import embedding_as, pretrained_in
from ssl_graph.inputs.overview import require_two_classes
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.text.question import DEFAULT_MODEL as QUESTION_MODEL
from ssl_graph.labeling import engine
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.files import Round, write_round
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.halves import rows_to_sort
from ssl_graph.labeling.handed import HandedFiles, PathLike
from ssl_graph.labeling.questions.plan import questions_for
from ssl_graph.labeling.questions.typical import typical_rows
from ssl_graph.labeling.setup import Data, Setup
from ssl_graph.labeling.steps import Screen
from ssl_graph.labeling.store import LabelStore
from ssl_graph.labeling.themes import Theme, theme_count, themes_of
from ssl_graph.labeling.voters.asking import ask, asking_options
from ssl_graph.labeling.voters.intake import take_voters
from ssl_graph.labeling.written import WrittenTable
from ssl_graph.learners.learner import kind_for, learner_for
from ssl_graph.learners.run import train_on
from ssl_graph.reading.tables.names import listing
from ssl_graph.report.page import write_report
from ssl_graph.runs.log import briefly, logging_to_file
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.settings import Settings
from ssl_graph.tasks.task import task_of

_NO_TARGET = "No column is read as labels. If one holds them, name it with --target"

log = logging.getLogger(__name__)


class Workspace:
    """The command `label`, the page and `LabelingSession` all run their rounds through this.

    The arguments are `LabelingSession`'s. Making one reads the data, and changes no file.
    """

    # Both are set by the first round, and replaced by each later one.
    store: LabelStore
    fit: Fit

    def __init__(
        self,
        data: Data,
        folder: LabelFolder,
        overrides: Sequence[str],
        config_dir: str | os.PathLike[str] | None,
        questions: int | None,
        reading: Mapping[str, Any],
        voters: Mapping[str, Any] = {},
        annotator_file: PathLike | Sequence[PathLike] = (),
        write: PathLike | None = None,
    ) -> None:
        if questions is not None and not (isinstance(questions, Integral) and questions >= 0):
            raise InputError(f"questions={questions} is not a whole number of 0 or more")
        self._setup = Setup.of(data, folder, overrides, config_dir, reading, voters.get("classes"))
        self.folder, self.settings = folder, self._setup.settings
        self.task, self._questions = task_of(self._setup.source.reading), questions
        self.written = WrittenTable(write, self._setup.source, folder)
        self._corpora: dict[object, Corpus] = {}
        # These two wait for the next round, which puts them into the record.
        self._handed = HandedFiles(self._setup, folder, self._setup.record, annotator_file)
        self._voters = voters

    def add_labels(self, *labels: Any) -> None:
        self._handed.add(*labels)

    def dry_run(self) -> None:
        """Read and check all that a round would, and say so. Nothing is embedded or written."""
        store = self._open_store()
        if asking := asking_options(store, self._voters):
            url = asking["chat"].address.shown
            log.info(f"Asking   would send up to {asking['ask_limit']:,} rows to {url}")
        _with_given(store).rehearse(self._setup.corpus_keys.image_size)
        rows, classes = store.source.splits.count("train"), store.labels.counts()
        learner_for(self.settings).rehearse(self.settings, rows, len(classes))

    def round(
        self,
        has_report: bool = True,
        is_hurried: bool = False,
        edit: Callable[[ClassEdits], object] | None = None,
    ) -> Round:
        """No other process can use the folder meanwhile. If it is refused, no label is saved.

        A hurried round goes without the slow models of text, which `whole_corpus` adds later.
        An `edit` of the classes comes after all labels that are waiting, and is saved with them.
        """
        with self.folder.held(), embedding_as(self.settings.trainer), briefly():
            store, corpus = self._take_in(is_hurried)
            if edit:
                edit(ClassEdits(Answers(store, corpus.splits == "train"), Screen.COMMAND))
                now = f"{store.labels.parser.nouns} are now {listing(store.labels.classes, 100)}"
                log.info(f"Edited   After {store.record.changes[-1].action}, the {now}")
            # From here on the run's own file holds the labels, so that its config can repeat it.
            labels = str(self.folder.given_labels)
            settings = with_dataset(self.settings, **store.options, labels=labels)
            self.fit = self._save_and_fit(corpus, store, settings)
            self.store, self.settings = store, settings
            self._handed, self._voters = HandedFiles(self._setup, self.folder, store.record), {}
            with logging_to_file(self.folder.log):
                return self._write(has_report)

    def whole_corpus(self) -> Corpus:
        """The last round's data, as all the models see it that the settings ask for."""
        with embedding_as(self.settings.trainer):
            return self._corpus_for(self.store, is_hurried=False)

    def themes(self) -> list[Theme]:
        """A network's rows may be raw pixels or tokens, whose likeness says little."""
        corpus = self.fit.corpus
        if self.fit.model and kind_for(self.settings) == "network":
            return []
        count = theme_count(corpus, self.store.source.reading.themes)
        return themes_of(corpus, count, self.settings.seed)

    def set_question(self, question: str) -> None:
        """It replaces that of `--question`, and is saved at once. An empty one ends it."""
        self.store.set_option("question", question)
        self._setup = replace(self._setup, stated=self._setup.stated | {"question": question})
        self._handed = HandedFiles(self._setup, self.folder, self.store.record)

    def _open_store(self) -> LabelStore:
        store = self._handed.open_store()
        take_voters(store, self._voters)
        if question := store.source.reading.question:
            log.info(f"Question {question!r}. {_who_reads_it(self.settings)}")
        return store

    def _take_in(self, is_hurried: bool) -> tuple[LabelStore, Corpus]:
        """Every label and vote that is waiting, not yet saved, and the encoded data."""
        self._handed.warn_of_unread_copies()
        file_times = self.folder.stamps()
        store = self._open_store()
        asking = asking_options(store, self._voters)  # Its refusals should not wait for the corpus.
        corpus = self._corpus_for(store, is_hurried or not _needs_probes(store))
        if asking:
            choose = partial(typical_rows, corpus.x, corpus.encoder.parts)
            ask(corpus, store, asking, choose, self.settings.seed)
        if self.folder.stamps() != file_times:  # Embedding takes long enough to type more labels.
            store.take_in()
        return store, corpus

    def _corpus_for(self, store: LabelStore, is_hurried: bool) -> Corpus:
        """The encoded data. A later round reuses it, unless the key column or the encoder changes.

        A backbone is a pretrained model that is trained itself. Until two classes have a label it
        cannot be, and the data is encoded in the usual way, to choose the first questions.
        """
        source, keys = store.source, self._setup.corpus_keys
        pretrained, backbone = pretrained_in(self.settings)
        training_labels = store.labels.taught[np.array(source.splits) == "train"]
        if len(set(training_labels) - {""}) < 2:
            backbone = None
            if source.has_columns and not (source.target or source.reading.target_column):
                log.info(_NO_TARGET)
        if pretrained and pretrained.probes is Probes.ALL and is_hurried:
            pretrained.probes = Probes.LATER
        version = store.options["id_column"], source.reading.question, backbone is None
        corpus = self._corpora.get(version)
        if corpus is None or (corpus.encoder.is_postponed and not is_hurried):
            source = _with_given(store)
            corpus = Corpus.read(source, keys.test_path, keys.image_size, pretrained, backbone)
            self._corpora = {version: corpus}
        return corpus

    def _save_and_fit(self, corpus: Corpus, store: LabelStore, settings: Settings) -> Fit:
        """Go on with a round whose training was stopped, or else begin a new one.

        `new_round` first saves the labels, so that they outlast a kill during training, and then
        moves the last round's files into a subfolder. If the fit refuses its input, it puts the
        folder back as it was, with the new labels still waiting in their files.
        """
        folder = self.folder
        train = partial(train_on, settings=settings, folder=folder)
        fit = partial(engine.fit, corpus, store.labels.copy(), self.task, settings, train=train)
        if folder.is_halfway and not store.record.labels_are_newer:  # `train` finds the checkpoint.
            with suppress(InputError):  # Other settings or data call for a new round.
                resumed = fit()
                if resumed.model:
                    store.save()
                    return resumed
        with folder.new_round(store.save):
            store.begin_round(self._setup.arguments)
            fitted = fit()
            if fitted.model is None:  # Then this round can only ask.
                _require_rows_to_ask_about(fitted)
                folder.begin(settings)
        return fitted

    def _write(self, has_report: bool) -> Round:
        fit = self.fit
        questions = questions_for(fit, fit.askable, self._questions, self.settings.seed)
        suggestions = {row: doubt.suggestion for row, doubt in fit.doubts.items()}
        self.store.note_asked(questions, suggestions, unsorted := rows_to_sort(fit))
        themes = self.themes() if has_report else []
        finished = write_round(fit, questions, unsorted, themes, self.folder)
        self.written.write(fit)
        self.store.hint_once(self.task.hint(fit.labels.classes, self.store.source.reading))
        if has_report:
            try:
                log.info(f"Report   Open {write_report(self.folder.path)} to see more")
            except InputError as error:
                log.warning(f"Warning: no report was written: {error}")
        return finished


def _who_reads_it(settings: Settings) -> str:
    pretrained, _ = pretrained_in(settings)
    if pretrained is None or pretrained.probes is Probes.NONE:
        return "No model reads it, since that takes text, method=auto and features=pretrained"
    return f"Texts are read with it by {pretrained.question_model or QUESTION_MODEL}"


def _needs_probes(store: LabelStore) -> bool:
    """Labels choose among the probes. Before that, voters can use that of the question."""
    labels = store.labels
    if labels.parser.can_teach(labels.taught):
        return True
    return bool(store.source.reading.question) and any(labels.voters.values())


def _with_given(store: LabelStore) -> Source:
    """The source, with the labels by which its encoder finds columns that give the label away.

    Answers to questions are left out, since they came too late to have filled any column.
    """
    labels = store.labels
    given = np.where(labels.is_unasked, labels.class_names, labels.from_data.own)
    return store.source.with_given(given.tolist())


def _require_rows_to_ask_about(fit: Fit) -> None:
    if len(fit.askable) or fit.labels.is_unsorted.any():
        return
    source, labels = fit.corpus.source, fit.labels
    if labels.has_class.all():  # The lack of a second class is then the better explanation.
        training_labels = labels.names[fit.corpus.splits == "train"].tolist()
        require_two_classes(training_labels, source, labels.parser)
    raise InputError(f"{source.path} has no training row left to ask about")

"""Fits in the background that follow the answers on the page."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits

from ssl_graph.errors import InputError
from ssl_graph.inputs.embedded import WATCHER
from ssl_graph.labeling import engine
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.queue import Queue
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.log import quietly
from ssl_graph.tasks.evidence import Doubt

_MANY_CHANGES = 10  # After more than these and a tenth of the labels, a full fit does not wait.
_OUTRUN = 3  # After more changes than these during one quick fit, the next one waits.

log = logging.getLogger(__name__)


def threads_per_fit() -> int:
    """A quick fit and a full one run side by side, so each gets half of the cores."""
    return max(1, (os.cpu_count() or 1) // 2)


class _LowPriorityThreads(Executor):
    """Runs each job in a daemon thread. With a `ThreadPoolExecutor`, Ctrl-C would wait for it."""

    def submit(self, job: Callable, /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()

        def run() -> None:
            if sys.platform == "linux":  # Elsewhere a priority is the whole process's.
                usual = os.getpriority(os.PRIO_PROCESS, os.getpid())
                with suppress(PermissionError):
                    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), usual + 10)
            future.set_result(job(*args, **kwargs))

        threading.Thread(target=run, daemon=True).start()
        return future


@dataclass(frozen=True)
class Background:
    """Where fits run, and how many seconds without a change make a pause."""

    executor: Executor = _LowPriorityThreads()  # noqa: RUF009  It has no state.
    pause: float = 2.0


class Live:
    """Keeps `fit` up to date with the labels, starting from the workspace's round.

    A quick fit follows each change, with the last fit's weights. A full fit cross-validates, which
    takes six fits, so it waits for a pause or for many changes. One of each runs at a time.
    Callers hold `changed` while they use the labels, and call `note_change` after changing them.
    """

    def __init__(
        self, workspace: Workspace, answers: Answers, background: Background | None = None
    ) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._settings = workspace.settings
        self._background = background or Background()
        self._running: set[Callable[[], None]] = set()
        self._is_stopped = False
        self.changed = threading.Condition()
        self.problem = ""  # Why the last fit failed.

        self.version = 1  # It rises with each change of the labels.
        self.fitted = 1  # The newest version that any fit has seen.
        self._assessed = 1  # The newest version that a full fit has seen.
        self._awaited = 0  # The newest version for whose full fit a caller waits.
        self._renames = 0

        self.fit = workspace.fit  # The newest predictions, with the last full fit's assessment.
        self.full = workspace.fit  # The last full fit.
        self._basis = workspace.fit  # The fit from which the next one starts.
        self._corpus = workspace.fit.corpus  # What the next full fit learns from.
        self.embedded = {"done": 0, "total": 0}  # How far a slow model has come.
        self._encoding_problem = ""
        self.history: list[dict[str, Any]] = []  # The estimate as answers add up.
        with suppress(OSError, ValueError, KeyError):  # Only a chart is lost.
            stored = json.loads(self._store.folder.estimates.read_bytes())["estimates"]
            name = self.fit.assessment.main.key  # The folder may have had another task.
            self.history = [point for point in stored if point.get("name", name) == name]
        self.queue = Queue(answers, workspace.fit, self._settings.seed)
        self._note_estimate(workspace.fit)
        with self.changed:
            self._start_due_fits()

    @property
    def is_encoding(self) -> bool:
        """Whether the corpus lacks a slow model, or was made for another question."""
        is_asked = self._corpus.source.reading.question == self._store.source.reading.question
        return (self._corpus.encoder.is_postponed or not is_asked) and not self._encoding_problem

    def set_question(self, question: str) -> None:
        self._workspace.set_question(question)
        self._encoding_problem = ""
        self.note_change()

    @property
    def is_learning(self) -> bool:
        return self._assessed < self.version

    def note_change(self, renamed: dict[str, str] | None = None) -> None:
        """Start the fits that a change calls for. `renamed` maps old names of classes to new."""
        self.version += 1
        if renamed:
            self._renames += 1
            self.fit = _with_new_names(self.fit, renamed)
        self._start_due_fits()

    def full_fit(self) -> Fit:
        """Wait for the fit that the command would give for the labels so far, and return it."""
        with self.changed:
            self._wait_for(lambda: not self.is_encoding)
            version = self._awaited = self.version
            self.changed.notify_all()
            self._wait_for(lambda: self._assessed >= version)
            if self._is_stopped:
                raise InputError("the server is stopping")
            if self.problem:
                raise InputError(self.problem)
            return self.full

    def stop(self) -> None:
        with self.changed:
            self._is_stopped = True
            self.changed.notify_all()

    def _start_due_fits(self) -> None:
        if self.fitted < self.version and self._basis.model is not None:
            self._start(self._fit_quickly)
        if self.is_learning:
            self._start(self._fit_fully)
        if self.is_encoding:
            self._start(self._encode)

    def _start(self, job: Callable[[], None]) -> None:
        def run() -> None:
            job()
            with self.changed:
                self._running.remove(job)
                self._start_due_fits()  # The labels may have changed meanwhile.

        if job not in self._running and not self._is_stopped:
            self._running.add(job)
            self._background.executor.submit(run)

    def _encode(self) -> None:
        """Meanwhile the fits go on with the corpus that there is."""
        question = self._store.source.reading.question

        def watch(done: int, total: int) -> None:
            self.embedded = {"done": done, "total": total}
            if self._is_stopped or self._store.source.reading.question != question:
                raise CancelledError

        corpus, problem, token = self._corpus, "", WATCHER.set(watch)
        try:
            with quietly(), threadpool_limits(threads_per_fit(), "openmp"):
                corpus = self._workspace.whole_corpus()
        except Exception as error:
            if not self._is_stopped and self._store.source.reading.question == question:
                log.warning(f"Warning: {error}")
                problem = f"The model could not be fitted in full: {error}"
        finally:
            WATCHER.reset(token)
        with self.changed:
            self._corpus, self._encoding_problem = corpus, problem
            self.embedded = {"done": 0, "total": 0}
            self.note_change()
            self.changed.notify_all()

    def _fit_quickly(self) -> None:
        began = time.monotonic()
        self._learn(is_quick=True)
        if self.version - self.fitted > _OUTRUN:
            # Resting half of the time lets the answers be saved promptly.
            self._wait_for(lambda: False, seconds=time.monotonic() - began)

    def _fit_fully(self) -> None:
        while not self._is_full_fit_urgent():
            version = self.version
            self._wait_for(lambda: self._awaited > self._assessed, self._background.pause)
            if self.version == version:
                break
        if not self._is_stopped:
            self._learn(is_quick=False)

    def _is_full_fit_urgent(self) -> bool:
        many = max(_MANY_CHANGES, self.full.labels.has_class.sum() // 10)
        is_awaited = self._awaited > self._assessed
        return is_awaited or self._basis.model is None or self.version - self._assessed > many

    def _wait_for(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        """Wait until the condition holds, the seconds have passed, or `stop` is called."""
        with self.changed:
            self.changed.wait_for(lambda: self._is_stopped or condition(), seconds)

    def _learn(self, is_quick: bool) -> None:
        with self.changed:
            version, renames, basis = self.version, self._renames, self._basis
            labels, problem = self._store.labels.copy(), self._encoding_problem
            corpus = basis.corpus if is_quick else self._corpus
        earlier = basis if basis.corpus is corpus else None
        try:
            with quietly(), threadpool_limits(threads_per_fit(), "openmp"):
                fit = engine.fit(corpus, labels, basis.task, self._settings, earlier, is_quick)
                self.queue.refill(fit, is_due=not is_quick)
        except Exception as error:  # The answers go on being saved.
            log.warning(f"Warning: the model could not be fitted: {error}")
            no_votes, unknown = (
                Poll(basis.poll.rows, []),
                basis.task.assessment_type.without_a_model(),
            )
            fit = Fit(basis.corpus, labels, basis.task, no_votes, basis.groups, unknown)
            problem = f"The model could not be fitted: {error}"
        with self.changed:
            # A quick fit does not displace the weights of a full one that ended meanwhile.
            if not is_quick or (self._basis is basis and fit.model):
                self._basis = fit
            if renames == self._renames:  # Or the fit's names would bring a renamed class back.
                if is_quick:
                    self._publish_quick(fit, version, problem)
                else:
                    self._publish_full(fit, version, problem)
            self.changed.notify_all()

    def _publish_quick(self, fit: Fit, version: int, problem: str) -> None:
        if version > self.fitted:
            self.fit = replace(fit, assessment=self.fit.assessment, doubts=self.fit.doubts)
            self.fitted = version
        if problem:
            self.problem = problem

    def _publish_full(self, fit: Fit, version: int, problem: str) -> None:
        newest = fit if version >= self.fitted else self.fit
        self.fit = replace(newest, assessment=fit.assessment, doubts=fit.doubts)
        self.fitted = max(self.fitted, version)
        self.full = fit
        self._assessed = version
        self.problem = problem
        self._note_estimate(fit)

    def _note_estimate(self, fit: Fit) -> None:
        """Add the fit's accuracy to `history`, in place of those from as many labels or more."""
        point = fit.assessment.main_figure.as_keys()
        if point["accuracy"] is None:
            return
        count = int((fit.labels.names != "").sum())
        earlier = [each for each in self.history if each["labels"] < count]
        point["name"] = fit.assessment.main.key
        self.history = [*earlier, point | {"labels": count}]
        with suppress(OSError):
            write_json(self._store.folder.estimates, {"estimates": self.history})


def _with_new_names(fit: Fit, renamed: dict[str, str]) -> Fit:
    """Rename a fit's classes, so that none of its suggestions brings an old name back."""
    if not fit.predicted:
        return fit
    rename, doubts = fit.labels.parser.renamed, fit.doubts
    for old, new in renamed.items():
        doubts = {
            row: Doubt(rename(given, old, new), rename(suggestion, old, new), p, reason)
            for row, (given, suggestion, p, reason) in doubts.items()
        }
    classes = [renamed.get(name, name) for name in fit.predicted.classes]
    decision = replace(fit.predicted.decision, classes=classes)
    return replace(fit, predicted=replace(fit.predicted, decision=decision), doubts=doubts)

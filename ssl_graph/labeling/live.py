"""The engine in the background, following the answers."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from threadpoolctl import threadpool_limits

from ssl_graph.errors import InputError
from ssl_graph.labeling import engine
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.queue import Queue
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.log import quietly
from ssl_graph.tasks.evidence import Doubt

_LATEST_FULL_FIT = 10  # answers
_PAUSE = 2  # seconds
_OUTRUN = 3  # answers during one fit

log = logging.getLogger(__name__)


def _yield_to_requests() -> None:
    if sys.platform == "linux":  # Elsewhere a priority is the whole process's.
        os.nice(10)


class Live:
    """It starts from the workspace's round. Callers hold `changed` while they use the labels."""

    def __init__(self, workspace: Workspace, answers: Answers) -> None:
        self._store, self._settings = workspace.store, workspace.settings
        self.changed, self.problem, self._is_stopped = threading.Condition(), "", False
        self.version = self.fitted = self._assessed = 1  # The labels', and what fits have seen.
        self._awaited = self._renames = 0
        self._full = self._basis = workspace.fit
        self.fit = workspace.fit  # The newest predictions, with the last full fit's assessment.
        self.history: list[dict[str, float]] = []  # The estimate as answers add up.
        with suppress(OSError, ValueError, KeyError):  # Only a chart is lost.
            self.history = json.loads(self._store.folder.estimates.read_bytes())["estimates"]
        self.queue = Queue(answers, workspace.fit, self._settings.seed)
        self._note_estimate(workspace.fit)
        for follow in (self._fit_quickly, self._fit_fully):
            threading.Thread(target=follow, daemon=True).start()

    @property
    def is_learning(self) -> bool:
        return self._assessed < self.version

    def note_change(self, renamed: dict[str, str] | None = None) -> None:
        """`renamed` has each old name's new one, so that no suggestion brings a class back."""
        self.version += 1
        if renamed:
            self._renames += 1
            if predicted := self.fit.predicted:
                classes = [renamed.get(name, name) for name in predicted.classes]
                doubts, anew = self.fit.doubts, self.fit.labels.parser.renamed
                for pair in renamed.items():
                    doubts = {
                        row: Doubt(anew(given, *pair), anew(suggestion, *pair), p, reason)
                        for row, (given, suggestion, p, reason) in doubts.items()
                    }
                self.fit = replace(
                    self.fit,
                    predicted=replace(
                        predicted, decision=replace(predicted.decision, classes=classes)
                    ),
                    doubts=doubts,
                )
        self.changed.notify_all()

    def full_fit(self) -> Fit:
        """What the command would give for the labels so far. It may have to be waited for."""
        with self.changed:
            version = self._awaited = self.version
            self.changed.notify_all()
            if not self._wait_for(lambda: self._assessed >= version):
                raise InputError("the server is stopping")
            if self.problem:
                raise InputError(self.problem)
            return self._full

    def stop(self) -> None:
        with self.changed:
            self._is_stopped = True
            self.changed.notify_all()

    def _fit_quickly(self) -> None:
        """While answers outrun it, it rests half of the time, so that they are saved promptly."""
        _yield_to_requests()
        while self._wait_for(lambda: self.fitted < self.version and self._basis.model is not None):
            began = time.monotonic()
            self._learn(is_quick=True)
            if self.version - self.fitted > _OUTRUN:
                self._wait_for(lambda: False, time.monotonic() - began)

    def _fit_fully(self) -> None:
        """Cross-validation takes six fits, so it waits for a pause or for several answers."""
        _yield_to_requests()
        while self._wait_for(lambda: self.is_learning):
            version, most = (
                self.version,
                max(_LATEST_FULL_FIT, self._full.labels.has_class.sum() // 10),
            )
            if self._basis.model and version - self._assessed <= most:
                self._wait_for(lambda: self._awaited > self._assessed, _PAUSE)
                if self.version > version and self._awaited <= self._assessed:
                    continue
            self._learn(is_quick=False)

    def _wait_for(self, is_due: Callable[[], bool], seconds: float | None = None) -> bool:
        with self.changed:
            self.changed.wait_for(lambda: self._is_stopped or is_due(), seconds)
        return not self._is_stopped

    def _learn(self, is_quick: bool) -> None:
        with self.changed:
            version, renames, basis = self.version, self._renames, self._basis
            about = basis.corpus, self._store.labels.copy(), basis.task
        try:
            with quietly(), threadpool_limits(max(1, (os.cpu_count() or 1) // 2), "openmp"):
                fit, problem = engine.fit(*about, self._settings, basis, is_quick), ""
                self.queue.refill(fit, is_due=not is_quick)
        except Exception as error:  # The answers go on being saved.
            log.warning(f"Warning: the model could not be fitted: {error}")
            unknown = basis.task.assessment_type.without_a_model()
            fit = Fit(*about, Poll(basis.poll.rows, []), basis.groups, unknown)
            problem = f"The model could not be fitted: {error}"
        with self.changed:
            if not is_quick or (self._basis is basis and fit.model):
                self._basis = fit
            if renames == self._renames:  # Or its names would bring a class back.
                self._publish(fit, version, is_quick)
                self.problem = problem if not is_quick or problem else self.problem
            self.changed.notify_all()

    def _publish(self, fit: Fit, version: int, is_quick: bool) -> None:
        is_newest = version > self.fitted or (version == self.fitted and not is_quick)
        newest, assessed = fit if is_newest else self.fit, self.fit if is_quick else fit
        self.fit = replace(newest, assessment=assessed.assessment, doubts=assessed.doubts)
        self.fitted = max(self.fitted, version)
        if not is_quick:
            self._full, self._assessed = fit, version
            self._note_estimate(fit)

    def _note_estimate(self, fit: Fit) -> None:
        point = fit.assessment.main_figure.as_keys()
        if point["accuracy"] is not None:
            count = int((fit.labels.names != "").sum())
            self.history = [
                *(p for p in self.history if p["labels"] < count),
                point | {"labels": count},
            ]
            with suppress(OSError):
                write_json(self._store.folder.estimates, {"estimates": self.history})

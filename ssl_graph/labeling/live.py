"""A model that follows the answers in the background, and the next question to ask."""

import logging
import threading
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.classifier import AutoClassifier, Memory
from ssl_graph.estimators.folds import Evidence, pool_of
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.inputs.labels.merging import NO_CLASS, SKIP
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.assessment import assess, doubtful_labels
from ssl_graph.labeling.questions import RANDOM, first_questions, next_questions
from ssl_graph.labeling.round import Seen
from ssl_graph.labeling.sample import Sample, fair_sample
from ssl_graph.learners.familiarity import Familiarity

_TURNS = (RANDOM, "doubtful", RANDOM, "doubtful", RANDOM, "unfamiliar")
_TYPICAL = 20
_MOST_REFERENCES = 2000
_LATEST_WEIGHING = 10  # answers

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One fit's results. Its arrays have a line for each readable row."""

    version: int  # Of the answers that it has seen.
    classes: list[str]
    probabilities: np.ndarray
    features: np.ndarray
    familiarity: np.ndarray
    assessment: dict[str, Any] | None = None
    doubts: dict[int, tuple[str, str]] = field(default_factory=dict)  # The given and the likelier.


class Live:
    """Rows are the source's. Callers hold `changed` while they use the answers."""

    def __init__(self, seen: Seen, answers: Answers, blend: AutoClassifier) -> None:
        self.seen, self.answers, self.blend = seen, answers, blend
        self.x = seen.x[:].reshape(len(seen.readable), -1).astype(np.float32, copy=False)
        self.line = dict(zip(seen.readable.tolist(), range(len(seen.readable)), strict=True))
        self.is_training = np.array(seen.source.splits)[seen.readable] == "train"
        self.changed, self.version, self.problem = threading.Condition(), 1, ""
        self.snapshot: Snapshot | None = None
        self.history: list[dict[str, float]] = []  # The estimate as answers add up.
        self.asking: tuple[int, str] | None = None
        self._memory, self._fitted, self._weighed, self._renames = Memory(), 0, 0, 0
        self._is_stopped, self._turn = False, len(answers.typed)

        # From the rows that the graph will hold, so that an answer never calls for a new one.
        y = self._labels(answers.labels, answers.classes)
        pool = np.flatnonzero(self.is_training)[pool_of(y[self.is_training], blend.random_state)]
        self._pool = pool
        generator = np.random.default_rng([blend.random_state, len(answers.labels)])
        lines = (
            generator.permutation(pool),
            generator.permutation(np.setdiff1d(np.flatnonzero(self.is_training), pool)),
        )
        self._waiting = {RANDOM: seen.readable[np.concatenate(lines)].tolist()}
        if len(np.unique(y[y != UNLABELED])) < 2 and len(open_lines := pool[y[pool] == UNLABELED]):
            first = first_questions(seen.x, seen.parts, open_lines, _TYPICAL, blend.random_state)
            self._waiting["typical"] = seen.readable[list(first)].tolist()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    @property
    def is_learning(self) -> bool:
        return self._fitted < self.version

    def question(self) -> tuple[int, str] | None:
        """It stays until it is answered, whatever the model learns meanwhile."""
        if self.asking is None or self.asking[0] in self.answers.labels:
            reasons = "typical", _TURNS[self._turn % len(_TURNS)], RANDOM
            rows = chain.from_iterable(
                ((row, why) for row in self._waiting.get(why, ())) for why in reasons
            )
            self.asking = next((each for each in rows if each[0] not in self.answers.labels), None)
            self._turn += 1
        return self.asking

    def note_change(self, renamed: dict[str, str] | None = None) -> None:
        """`renamed` has each old name's new one, so that no suggestion brings a class back."""
        self.version += 1
        if renamed:
            self._renames += 1
            if self.snapshot:
                classes = [renamed.get(name, name) for name in self.snapshot.classes]
                doubts = {
                    row: (renamed.get(given, given), renamed.get(likelier, likelier))
                    for row, (given, likelier) in self.snapshot.doubts.items()
                }
                self.snapshot = replace(self.snapshot, classes=classes, doubts=doubts)
        self.changed.notify()

    def neighbors(self, row: int, count: int = 5) -> list[int]:
        """The nearest rows that have a class."""
        labels, classes = self.answers.labels, set(self.answers.classes)
        rows = [
            r for r, label in labels.items() if label in classes and r != row and r in self.line
        ]
        if not self.snapshot or not rows:
            return []
        features = self.snapshot.features
        distances = ((features[[self.line[r] for r in rows]] - features[self.line[row]]) ** 2).sum(
            axis=1
        )
        return [rows[i] for i in np.argsort(distances, kind="stable")[:count]]

    def stop(self) -> None:
        with self.changed:
            self._is_stopped = True
            self.changed.notify()

    def _follow(self) -> None:
        """New answers get a quick fit with the last weights. A pause is used to weigh anew."""
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self._is_stopped or self._weighed < self.version)
                if self._is_stopped:
                    return
                version, renames = self.version, self._renames
                labels, classes = self.answers.labels, self.answers.classes
            is_overdue = version - self._weighed > max(_LATEST_WEIGHING, len(labels) // 10)
            is_quick = self._fitted < version and not is_overdue and bool(self._memory.weights)
            if not is_quick and not is_overdue and self._memory.weights:
                with self.changed:
                    if self.changed.wait_for(lambda v=version: self.version > v, timeout=3):  # type: ignore[misc]
                        continue
            try:
                snapshot, self.problem = self._fit(version, labels, classes, is_quick), ""
                if snapshot and (not is_quick or self._runs_low()):
                    self._choose_questions(snapshot)
            except Exception as error:  # The answers go on being saved.
                log.warning(f"Warning: the model could not be fitted: {error}")
                snapshot, self.problem = None, f"The model could not be fitted: {error}"
            with self.changed:
                if renames == self._renames:
                    self.snapshot, self._fitted = snapshot, version
                    self._weighed = self._weighed if is_quick else version

    def _fit(
        self, version: int, labels: dict[int, str], classes: list[str], is_quick: bool
    ) -> Snapshot | None:
        y = self._labels(labels, classes)
        if len(present := np.unique(y[y != UNLABELED])) < 2:
            return None
        names, blend, pool = (
            [classes[i] for i in present],
            self.blend,
            np.union1d(self._pool, np.flatnonzero(y != UNLABELED)),
        )
        if len(pool) > len(self._pool):
            self._pool, self._memory.pool = pool, pool[:0]
        self._memory.keeps_weights = is_quick
        blend._fit_described(
            self.x[pool], y[pool], self.seen.parts, self.seen.x.shape[1:], self._memory
        )
        probabilities = apply_transforms(blend._transforms(), self.x)
        before = self.snapshot
        features = (
            before.features if before and is_quick else apply_transforms(blend._embedding, self.x)
        )
        references = features[y != UNLABELED][:: 1 + (y != UNLABELED).sum() // _MOST_REFERENCES]
        familiarity = Familiarity.fit(references, features[pool[:: 1 + len(pool) // 1000]])
        snapshot = Snapshot(
            version, names, probabilities, features, familiarity(features, probabilities)
        )
        if is_quick:
            return (
                replace(snapshot, assessment=before.assessment, doubts=before.doubts)
                if before
                else snapshot
            )
        evidence = blend._evidence and blend._evidence._replace(
            rows=self.seen.readable[pool[blend._evidence.rows]]
        )
        return self._assessed(snapshot, evidence, labels)

    def _assessed(
        self, snapshot: Snapshot, evidence: Evidence | None, labels: dict[int, str]
    ) -> Snapshot:
        p, names = snapshot.probabilities, snapshot.classes
        sample, doubts = Sample(np.zeros(0, int), p[:0]), {}
        if evidence:
            answers = {SKIP, NO_CLASS} - {*names}
            aside = {r: a for r, a in labels.items() if a in answers and r in self.line}
            predicted = {row: p[self.line[row]] for row in aside}
            sample = fair_sample(evidence, names, self.answers.asked, aside, predicted)
            for i in doubtful_labels(evidence)[0]:
                doubts[int(evidence.rows[i])] = (
                    names[evidence.labels[i]],
                    names[evidence.probabilities[i].argmax()],
                )
        is_open = ~np.isin(self.seen.readable, list(labels))
        assessment = assess(sample, evidence, p[is_open], names, self.blend.calibrated_)
        if assessment["accuracy"] is not None:
            point = {key: assessment[key] for key in ("accuracy", "low", "high")} | {
                "labels": len(labels)
            }
            self.history = [*(each for each in self.history if each["labels"] < len(labels)), point]
        return replace(snapshot, assessment=assessment, doubts=doubts)

    def _runs_low(self) -> bool:
        return sum(row not in self.answers.labels for row in self._waiting.get("doubtful", ())) < 4

    def _choose_questions(self, snapshot: Snapshot) -> None:
        labels, readable = self.answers.labels, self.seen.readable
        lines = self._pool[~np.isin(readable[self._pool], list(labels))]
        strangers = np.flatnonzero(np.isin(readable, [r for r in labels if labels[r] == NO_CLASS]))
        lines = np.random.default_rng(snapshot.version).permutation(lines)[:2000]
        about = snapshot.features, snapshot.probabilities, snapshot.familiarity, lines, strangers
        chosen = next_questions(*about, 30, snapshot.version)
        for why in ("doubtful", "unfamiliar"):
            self._waiting[why] = [int(readable[line]) for line in chosen if chosen[line] == why]

    def _labels(self, labels: dict[int, str], classes: list[str]) -> np.ndarray:
        """Validation and test rows lend none."""
        y, index = np.full(len(self.line), UNLABELED), {name: i for i, name in enumerate(classes)}
        for row, label in labels.items():
            if row in self.line:
                y[self.line[row]] = index.get(label, UNLABELED)
        return np.where(self.is_training, y, UNLABELED)

"""The page's lists of rows, each in the order of its rows' need for a look."""

from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.engine import Fit
from ssl_graph.models.familiarity import STRANGE
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.naming import SKIP
from ssl_graph.runs.journal import LABEL


class Lists:
    def __init__(self, answers: Answers, fit: Fit, person: str) -> None:
        self._answers, self._labels, self._fit = answers, answers.labels, fit
        self._person, self._is_readable = person, fit.corpus.is_readable
        # Until the next fit, a label that was taken back would return as the prediction.
        self._is_predicted = self._is_readable & self._labels.needs_prediction & ~fit.has_learned

    def counts(self) -> dict[str, Any]:
        found = {name: len(self.rows(name)) for name in ("skipped", "disputes")}
        found["answers"] = int(self._labels.is_recorded.sum())
        if self._fit.predicted:
            found |= {name: len(self.rows(name)) for name in ("doubtful", "strangers")}
        return found

    def predicted(self) -> dict[str, int]:
        """How many rows each class has. A merged class may stand twice among the fit's."""
        found = dict.fromkeys(self._labels.classes, 0)
        if predicted := self._fit.predicted:
            counts = (
                self._tagged(predicted).sum(axis=0)
                if predicted.thresholds
                else np.bincount(predicted.likeliest[self._is_predicted], minlength=1)
            )
            for name, count in zip(predicted.classes, counts.tolist(), strict=False):
                found[name] = found.get(name, 0) + count
        return found

    def rows(self, name: str, of_class: str = "") -> np.ndarray:
        fit, labels = self._fit, self._labels
        if name in ("answers", "mine"):
            return self._answered(self._answers.name_of(self._person) if name == "mine" else None)
        plain = {"all": True, "skipped": labels.answered(SKIP), "disputes": labels.is_disputed}
        if name in plain:
            return np.flatnonzero(self._is_readable & plain[name])
        if name not in ("class", "doubtful", "strangers"):
            raise InputError(f"There is no list {name!r}")
        if name == "doubtful" or (predicted := fit.predicted) is None:
            rows, given = list(fit.doubts), [doubt.given for doubt in fit.doubts.values()]
            return np.array(rows, int)[(labels.names[rows] == given) & ~labels.checked[rows]]
        if name == "class" and predicted.thresholds:
            is_own = np.array(predicted.classes, object) == of_class
            found = np.flatnonzero(self._tagged(predicted)[:, is_own].any(axis=1))
            key = predicted.probabilities[found][:, is_own].sum(axis=1)
            return found[np.argsort(key, kind="stable")]
        if name == "strangers":
            is_listed, key = predicted.familiarity < STRANGE, predicted.familiarity
        else:
            is_listed = (np.array(predicted.classes, object) == of_class)[predicted.likeliest]
            key = predicted.probabilities.max(axis=1)
        found = np.flatnonzero(is_listed & self._is_predicted)
        return found[np.argsort(key[found], kind="stable")]

    def _tagged(self, predicted: Predictions) -> np.ndarray:
        """The predicted tags that nobody has answered for, be the row's other tags known or not."""
        is_unknown = self._labels.has(predicted.classes) == UNLABELED
        is_current = (self._labels.names != "") | ~self._fit.has_learned
        chosen = predicted.decision.chosen(predicted.probabilities)
        return chosen & is_unknown & (self._is_readable & is_current)[:, None]

    def _answered(self, who: str | None) -> np.ndarray:
        """The latest first."""
        store, opinions = self._answers.store, self._labels.opinions
        rows = (store.handles.rows.get(handle) for handle in reversed(store.record[LABEL]))
        found = [row for row in rows if row is not None and self._is_readable[row]]
        return np.array([row for row in found if not who or who in opinions.get(row, ())], int)

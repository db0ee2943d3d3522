"""The page's lists of rows, each in the order of its rows' need for a look."""

from typing import Any

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.fit import Fit
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.naming import NO_CLASS, SKIP
from ssl_graph.runs.journal import LABEL


class Lists:
    def __init__(self, answers: Answers, fit: Fit, person: str) -> None:
        self._answers, self._labels, self._fit = answers, answers.labels, fit
        self._person, self._is_readable = person, fit.corpus.is_readable
        # Until the next fit, a label that was taken back would return as the prediction.
        self._is_current = self._is_readable & ~(fit.has_learned & self._labels.needs_prediction)

    def counts(self) -> dict[str, Any]:
        found = {name: len(self.rows(name)) for name in ("skipped", "none", "disputes")}
        found["answers"] = int(self._labels.is_recorded.sum())
        if self._fit.predicted:
            found |= {name: len(self.rows(name)) for name in ("doubtful", "strangers")}
            found["predicted"] = int(np.sum(self._is_current & self._labels.needs_prediction))
        return found

    def predicted(self) -> dict[str, int]:
        """How many rows each class has. A merged class may stand twice among the fit's."""
        found = dict.fromkeys(self._labels.classes, 0)
        if predicted := self._fit.predicted:
            counts = np.bincount(self._suggestions(predicted)[1])
            for name, count in zip(predicted.classes, counts.tolist(), strict=False):
                found[name] = found.get(name, 0) + count
        return found

    def rows(self, name: str, of_class: str = "") -> np.ndarray:
        fit, labels = self._fit, self._labels
        if name in ("answers", "mine"):
            return self._answered(self._answers.name_of(self._person) if name == "mine" else None)
        plain = {"all": True, "skipped": labels.answered(SKIP), "disputes": labels.is_disputed}
        plain["none"] = labels.answered(NO_CLASS)
        if name in plain:
            return np.flatnonzero(self._is_readable & plain[name])
        if name not in ("class", "predicted", "doubtful", "strangers"):
            raise InputError(f"There is no list {name!r}")
        if name == "doubtful" or fit.predicted is None:
            rows, given = list(fit.doubts), [doubt.given for doubt in fit.doubts.values()]
            return np.array(rows, int)[(labels.names[rows] == given) & ~labels.checked[rows]]
        if name == "strangers":
            return fit.strangers[labels.needs_prediction[fit.strangers]]
        if name == "predicted":
            found = np.flatnonzero(self._is_current & labels.needs_prediction)
            return found[np.argsort(fit.predicted.margins[found], kind="stable")]
        return self._of_class(of_class, fit.predicted)

    def _of_class(self, name: str, predicted: Predictions) -> np.ndarray:
        """The least sure first."""
        is_own = np.array(predicted.classes, object) == name
        rows, columns = self._suggestions(predicted)
        found = np.unique(rows[is_own[columns]])
        sure = predicted.probabilities[found][:, is_own].sum(axis=1)
        return found[np.argsort(sure, kind="stable")]

    def _suggestions(self, predicted: Predictions) -> tuple[np.ndarray, np.ndarray]:
        about = predicted.decision, predicted.probabilities, np.flatnonzero(self._is_current)
        return self._fit.task.suggestions(self._labels, *about)

    def _answered(self, who: str | None) -> np.ndarray:
        """The latest first."""
        store, opinions = self._answers.store, self._labels.opinions
        rows = (store.handles.rows.get(handle) for handle in reversed(store.record[LABEL]))
        found = [row for row in rows if row is not None and self._is_readable[row]]
        return np.array([row for row in found if not who or who in opinions.get(row, ())], int)

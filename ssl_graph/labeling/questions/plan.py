"""A round's questions: how many of each kind, and in which order."""

import numpy as np
import pandas as pd

from ssl_graph.estimators.selection import doubtful_rows
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.questions.contested import contested_rows
from ssl_graph.labeling.questions.drawn import drawn_rows
from ssl_graph.labeling.questions.sought import sought_rows
from ssl_graph.labeling.questions.typical import typical_rows
from ssl_graph.labeling.questions.unfamiliar import unfamiliar_rows
from ssl_graph.labeling.reasons import (
    CONTESTED,
    DOUBTFUL,
    RARE,
    SOUGHT,
    TYPICAL,
    UNFAMILIAR,
    Question,
)
from ssl_graph.models.predictions import Predictions

_FIRST = 20  # questions
_MEASURING = 0.6  # The share of the questions that are drawn at random.
_FOR_SHARES = 0.85  # The same with --by, since only their answers can correct a share.
_LARGE = 60  # A larger round measures the accuracy well enough with half of its questions.
_RARE_SHARE = 0.2  # A class is rare if it is predicted for less than this part of an even share.


def questions_for(fit: Fit, rows: np.ndarray, count: int | None, seed: int) -> dict[int, Question]:
    """Choose among `rows`. Some questions measure the model, others teach it or seek a class."""
    predicted = fit.predicted
    if count is None:
        count = min(200, max(20, 2 * len(predicted.classes))) if predicted else _FIRST
    if not len(rows) or not count:
        return {}
    if predicted:  # Each round needs a seed of its own.
        seed += int(np.sum(fit.corpus.is_readable & ~fit.is_open))
    plan = _Plan(fit, rows, count, seed)
    if fit.sought and (fit.labels.has([fit.sought]) == 1).any():
        plan.seek(fit.sought)
    elif predicted:
        plan.measure_and_teach(predicted)
    else:
        plan.explore()
    return plan.in_turn()


def random_share(fit: Fit, count: int = 0) -> float:
    """The share of so many questions that are drawn at random, once there is a model."""
    if fit.breakdowns:
        return _FOR_SHARES
    return _MEASURING if count <= _LARGE else 0.5


class _Plan:
    """Gathers up to `count` questions about `rows`. No two are about copies of one row."""

    def __init__(self, fit: Fit, rows: np.ndarray, count: int, seed: int) -> None:
        self._fit, self._rows, self._count, self._seed = fit, rows, count, seed
        self._questions: dict[int, Question] = {}

    def explore(self) -> None:
        """Without a model, ask about typical rows."""
        if self._fit.breakdowns:  # Shares need random answers, and a first model only a few others.
            self._draw(max(0, self._count - _FIRST))
        corpus, rows = self._fit.corpus, self._spread(self._left)
        if not len(rows):
            return
        typical = typical_rows(corpus.x, corpus.encoder.parts, rows, self._left, self._seed)
        self._add(TYPICAL, typical)

    def seek(self, name: str) -> None:
        """Ask about the rows that are likeliest to be of a class which has an example."""
        if self._fit.predicted:
            self._draw(self._count // 6)
        corpus, rows = self._fit.corpus, self._free()
        if not len(rows):
            return
        has_class = self._fit.labels.has([name])[:, 0]
        found, refuted = np.flatnonzero(has_class == 1), np.flatnonzero(has_class == 0)
        likeliest = sought_rows(corpus.x, corpus.encoder.parts, found, refuted, rows, self._seed)
        self._add(SOUGHT, likeliest[: self._left])

    def measure_and_teach(self, predicted: Predictions) -> None:
        """Each kind of question gets up to its share, and doubtful rows get what is left."""
        fit, count, seed = self._fit, self._count, self._seed
        self._draw(int(random_share(fit, count) * count))
        if predicted.classes:
            self._look_for_classes(predicted)
        rows, most = self._spread(self._left), self._left
        self._add(DOUBTFUL, doubtful_rows(predicted.features, predicted.margins, rows, most, seed))

    def in_turn(self) -> dict[int, Question]:
        """The questions with their kinds mixed, so that whoever stops early has some of each."""
        reasons = pd.Series([each.reason for each in self._questions.values()], dtype=object)
        kinds = reasons.groupby(reasons)
        places = (kinds.cumcount() / kinds.transform("size")).to_numpy(float)
        rows = np.array(list(self._questions), int)[np.argsort(places, kind="stable")]
        return {row: self._questions[row] for row in rows.tolist()}

    @property
    def _left(self) -> int:
        return self._count - len(self._questions)

    def _add(self, reason: str, rows: np.ndarray) -> None:
        for row in rows.tolist():
            self._questions[row] = Question(reason)

    def _draw(self, count: int) -> None:
        fit, groups, asked = self._fit, self._fit.groups, set()
        about = count, self._seed, groups.stated, fit.breakdowns
        drawn = drawn_rows(fit.predicted, self._rows, *about)
        for row, question in drawn.items():
            if groups.copies[row] not in asked:
                self._questions[row] = question
                asked.add(groups.copies[row])

    def _look_for_classes(self, predicted: Predictions) -> None:
        """For those that are rare, those that voters see otherwise, and those without a label."""
        fit, count, seed = self._fit, self._count, self._seed
        self._add_rare(predicted)
        if fit.poll.voters:
            rows = self._spread(count)
            most = min(count // 5, self._left)
            self._add(CONTESTED, contested_rows(fit.poll, predicted, rows, most, seed))

        rows, most = self._spread(count), min(count // 6, self._left)
        self._add(UNFAMILIAR, unfamiliar_rows(predicted, rows, most, seed))

    def _add_rare(self, predicted: Predictions) -> None:
        """Ask about the rows whose probability of a rare class is furthest above its mean."""
        p, rows = predicted.probabilities, self._rows
        shares = np.bincount(predicted.likeliest[rows], minlength=p.shape[1]) / len(rows)
        rare = np.flatnonzero(shares < _RARE_SHARE / len(shares))
        if not len(rare):
            return
        free = self._free()
        lift = (p[free][:, rare] / p[rows][:, rare].mean(axis=0)).max(axis=1)
        # More would crowd out the doubtful rows.
        most = min(self._count // 8, 6 * len(rare), self._left)
        self._add(RARE, free[np.argsort(-lift, kind="stable")[:most]])

    def _free(self) -> np.ndarray:
        """One row from each set of copies that has no question yet."""
        copies = self._fit.groups.copies
        rows = self._rows[~np.isin(copies[self._rows], copies[list(self._questions)])]
        return rows[~pd.Index(copies[rows]).duplicated()]

    def _spread(self, count: int) -> np.ndarray:
        """Candidates for `count` questions: free rows, above all from groups with few answers."""
        rows, groups = self._free(), self._fit.groups.stated
        if groups is None:
            return rows
        answered = np.flatnonzero(self._fit.labels.names != "")
        asked = np.r_[answered, list(self._questions)].astype(int)
        answers_by_group = np.bincount(groups[asked], minlength=groups.max() + 1)
        rows = rows[np.random.default_rng(self._seed).permutation(len(rows))]
        # A row's turn comes later with each answer in its group, and with each row of it before.
        rows_before = pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy()
        rows_per_group = max(1, 20 * count // max(1, len(set(groups[rows]))))
        turns = answers_by_group[groups[rows]] + rows_before / rows_per_group
        wanted = max(count, min(20 * count, len(rows) // 3))
        return np.sort(rows[np.argsort(turns, kind="stable")[:wanted]])

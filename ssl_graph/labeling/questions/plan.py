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
from ssl_graph.reading.naming import NO_CLASS

_MEASURING = 0.6
_LARGE = 60  # A larger round measures well enough with half of its questions.
_RARE_SHARE = 0.2  # Of an even one.


def questions_for(fit: Fit, rows: np.ndarray, count: int | None, seed: int) -> dict[int, Question]:
    """Among `rows`. Some measure the model, and the others teach it or look for a class."""
    corpus, predicted = fit.corpus, fit.predicted
    if count is None:
        count = min(200, max(20, 2 * len(predicted.classes))) if predicted else 20
    if not (len(rows) and count):
        return {}
    plan = _Plan(fit, rows, seed + bool(predicted) * int(np.sum(corpus.is_readable & ~fit.is_open)))
    if fit.sought and ((has := fit.labels.has([fit.sought])[:, 0]) == 1).any():
        plan.draw(count // 6 if predicted else 0)
        found, refuted = np.flatnonzero(has == 1), np.flatnonzero(has == 0)
        if len(others := plan.free):
            likeliest = sought_rows(
                corpus.x, corpus.encoder.parts, found, refuted, others, plan.seed
            )
            plan.add(SOUGHT, likeliest[: count - len(plan)])
    elif predicted is None:
        others = plan.spread(count)
        plan.add(TYPICAL, typical_rows(corpus.x, corpus.encoder.parts, others, count, seed))
    else:
        features, p = predicted.features, predicted.probabilities
        plan.draw(int(_MEASURING * count) if count <= _LARGE else count // 2)
        shares = np.bincount(predicted.likeliest[rows], minlength=p.shape[1]) / len(rows)
        if len(rare := np.flatnonzero(shares < _RARE_SHARE / len(shares))):
            likeness = (p[(others := plan.free)][:, rare] / p[rows][:, rare].mean(axis=0)).max(
                axis=1
            )
            most = min(count // 8, 6 * len(rare))  # More would crowd out the doubtful rows.
            plan.add(RARE, others[np.argsort(-likeness, kind="stable")[:most]])
        others = plan.spread(count) if fit.poll.voters else rows
        plan.add(CONTESTED, contested_rows(fit.poll, predicted, others, count // 5, plan.seed))
        strangers = np.flatnonzero(fit.labels.answered(NO_CLASS) & corpus.is_readable)
        others, most = plan.spread(count), min(count // 6, count - len(plan))
        plan.add(UNFAMILIAR, unfamiliar_rows(predicted, others, strangers, most, plan.seed))
        others = plan.spread(left := count - len(plan))
        plan.add(DOUBTFUL, doubtful_rows(features, predicted.margins, others, left, plan.seed))
    return plan.in_turn()


class _Plan(dict[int, Question]):
    """The questions so far. No two are about copies of one row."""

    def __init__(self, fit: Fit, rows: np.ndarray, seed: int) -> None:
        self._fit, self._rows, self.seed = fit, rows, seed  # Each round needs a seed of its own.

    @property
    def free(self) -> np.ndarray:
        copies = self._fit.groups.copies
        rows = self._rows[~np.isin(copies[self._rows], copies[list(self)])]
        return rows[~pd.Index(copies[rows]).duplicated()]

    def spread(self, count: int) -> np.ndarray:
        """Free rows from many groups, and above all from those with the fewest answers."""
        rows, groups = self.free, self._fit.groups.stated
        if groups is None:
            return rows
        asked = np.r_[np.flatnonzero(self._fit.labels.names != ""), list(self)].astype(int)
        answers = np.bincount(groups[asked], minlength=groups.max() + 1)[groups[rows]]
        rows = rows[order := np.random.default_rng(self.seed).permutation(len(rows))]
        # A group's answers count against it, and so do its rows that come before.
        before = pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy()
        each = max(1, 20 * count // max(1, len(set(groups[rows]))))
        turns = answers[order] + before / each
        return np.sort(
            rows[np.argsort(turns, kind="stable")[: max(count, min(20 * count, len(rows) // 3))]]
        )

    def draw(self, count: int) -> None:
        fit, asked = self._fit, set()
        drawn = drawn_rows(fit.predicted, self._rows, count, self.seed, fit.groups.stated)
        for row, question in drawn.items():
            if fit.groups.copies[row] not in asked:
                self[row] = question
            asked.add(fit.groups.copies[row])

    def add(self, reason: str, rows: np.ndarray) -> None:
        self.update(dict.fromkeys(rows.tolist(), Question(reason)))

    def in_turn(self) -> dict[int, Question]:
        """So that whoever stops early has answered some of each kind."""
        reasons = pd.Series([question.reason for question in self.values()], dtype=object)
        kinds = reasons.groupby(reasons)
        places = (kinds.cumcount() / kinds.transform("size")).to_numpy(float)
        rows = np.array(list(self), int)[np.argsort(places, kind="stable")]
        return {row: self[row] for row in rows.tolist()}

"""Which labels are a fair sample of the rows that have none, and how much each stands for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.poisson.shares import are_alike
from ssl_graph.reading.naming import SKIP
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.decision import Costs, confidence, decided
from ssl_graph.tasks.evidence import Evidence, GivenLabels

FEW_OPEN = 20  # With fewer open rows, a figure describes rows like the labeled ones.
_LEAST_OWN_LABELS = 20
_PICKED, _FEW_PICKED = 0.1, 20  # A share of the open rows, and a number that never matters.
_BY_ROW = ("labels", "probabilities", "weights", "drawn_at", "labeled_at", "is_picked", "rows")


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows whose predictions were made without their labels. Times count the record's changes.

    A row is *fair* if it has a weight. The others measure nothing, but are kept because labeling
    them has changed the open rows, which are those that the model predicts.
    """

    labels: (
        np.ndarray
    )  # UNLABELED where any prediction is an error, as for a class that no label has.
    probabilities: np.ndarray
    weights: np.ndarray  # The inverse of a row's relative chance. 0 if it was not drawn fairly.
    drawn_at: np.ndarray
    labeled_at: np.ndarray  # −1 for a question that was skipped or passed over.
    is_picked: np.ndarray  # Whether the user chose the row: by a label of their own, or in Review.
    rows: np.ndarray
    costs: Costs = None
    is_test_set: bool = False
    left_out: int = 0  # How many of the user's own labels look picked, and so have no weight.
    outdated: int = 0  # How many answers have lost their weight in `without_outdated`.

    # The open rows, which it stands for
    open_rows: int = 0
    open_sets: float = 0  # Their effective number, since copies are right or wrong together.
    open_since: np.ndarray = field(default_factory=lambda: np.zeros(0))  # When each came, in order.
    # The probabilities that the folds' models give some of them.
    others: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    # The share of them with a labeled row in their group, less that share among the fair rows.
    group_leakage: float = 0
    gain: float = 0  # How much more often the final model is right than the folds' models.

    @classmethod
    def plain(cls, labels: np.ndarray, probabilities: np.ndarray, **about: Any) -> Self:
        """Every row had the same chance, and stands for rows like itself."""
        count = len(labels)
        never, is_picked = np.zeros(count), np.zeros(count, bool)
        weights, rows = np.ones(count), np.arange(count)
        return cls(labels, probabilities, weights, never, never, is_picked, rows, **about)

    def take(self, which: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in _BY_ROW})

    def with_unused(self, rows: np.ndarray, given: GivenLabels) -> Self:
        """Add labels that measure nothing. A random question among them counts as unanswered."""
        is_drawn = given.is_drawn[rows]
        more = {
            "labels": np.full(len(rows), UNLABELED),
            "probabilities": np.zeros((len(rows), self.probabilities.shape[1])),
            "weights": np.where(is_drawn, given.weights[rows], 0),
            "drawn_at": np.floor(given.asked_at[rows]),
            "labeled_at": np.where(is_drawn, -1, given.labeled_at[rows]),
            "is_picked": ~is_drawn,
            "rows": rows,
        }
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), more[name]]) for name in _BY_ROW
        }
        return replace(self, **joined)

    @cached_property
    def decisions(self) -> np.ndarray:
        return decided(self.probabilities, self.costs)

    @cached_property
    def confidence(self) -> np.ndarray:
        return confidence(self.probabilities, self.costs)

    @property
    def right(self) -> np.ndarray:
        return self.decisions == self.labels

    @property
    def is_fair(self) -> np.ndarray:
        return self.weights > 0

    @property
    def answered(self) -> Self:
        return self.take(self.labeled_at >= 0)

    @property
    def unanswered_weight(self) -> float:
        return self.weights[self.labeled_at < 0].sum()

    @property
    def counted(self) -> Self:
        """The fair rows that have an answer."""
        return self.take(self.is_fair & (self.labeled_at >= 0))

    @property
    def size(self) -> int:
        return len(self.counted.rows)

    def account(self) -> dict[str, Any]:
        """The fields of an assessment that say what its sample is."""
        picked = int(self.counted.is_picked.sum())  # A row from Review is never counted.
        kinds = {
            "answers to random questions": self.size - picked,
            "of your own labels (too high if you picked clear cases)": picked,
        }
        basis = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        return {
            "labels": self.size,
            "labels_needed": max(0, LEAST_LABELS - self.size),
            "basis": f"{self.size:,} test rows" if self.is_test_set else basis,
            "is_of_test_set": self.is_test_set,
            "skipped": int(np.sum(self.labeled_at < 0)),
            "left_out": self.left_out,
            "outdated": self.outdated,
        }

    def since_drawn(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of `values` over the unfair rows labeled after its draw."""
        order = np.argsort(self.labeled_at)
        in_order = np.where(self.is_fair, 0.0, values)[order]
        from_here_on = np.r_[np.cumsum(in_order[::-1])[::-1], 0]
        return from_here_on[np.searchsorted(self.labeled_at[order], self.drawn_at)]

    @property
    def is_given_away(self) -> np.ndarray:
        """The draws after which the user has picked and labeled many rows.

        A prediction that was confirmed owes something to the labels before it, and gives them away
        to the fold that hides them. No weight can allow for that.
        """
        return self.is_fair & (self.since_drawn(self.is_picked) > self._many_rows)

    def without_outdated(self) -> Self:
        """Without those draws, and those after which many rows have been added to the data."""
        added = len(self.open_since) - np.searchsorted(self.open_since, self.drawn_at, "right")
        is_outdated = self.is_given_away | (self.is_fair & (added > self._many_rows))
        outdated = int(np.sum(is_outdated & (self.labeled_at >= 0)))
        return replace(self.without(is_outdated), outdated=outdated)

    @property
    def _many_rows(self) -> float:
        return max(_PICKED * self.open_rows, _FEW_PICKED)

    def without(self, is_unfit: np.ndarray) -> Self:
        """These rows lose their weight. Only the labeled ones among them stay at all."""
        kept = replace(self, weights=np.where(is_unfit, 0, self.weights))
        return kept.take((self.labeled_at >= 0) | ~is_unfit)


def fair_sample(held_out: HeldOut, evidence: Evidence) -> Sample:
    """The random questions, and the user's own labels if they look random too.

    The rows of `held_out` come first. Then come the random questions that got no answer, which had
    nothing to hide, and so have the final model's probabilities.
    """
    given, copies, classes = evidence.labels, evidence.groups.copies, evidence.decision.classes
    is_drawn = given.is_drawn
    unanswered = np.flatnonzero(is_drawn & (given.answered(SKIP) | given.passed_over))
    rows = np.r_[held_out.rows, unanswered]
    # Only the model's errors are offered for correction, so a corrected one stays an error.
    is_corrected = given.doubts[held_out.rows] == np.array(classes, object)[held_out.labels]
    labels = np.full(len(rows), UNLABELED)
    labels[: len(held_out.rows)] = np.where(is_corrected, UNLABELED, held_out.labels)

    # A copy tells nothing new.
    is_first = ~pd.Index(copies[held_out.rows]).duplicated()
    is_distinct = ~pd.Index(copies[held_out.compared]).duplicated()
    is_own = given.is_unasked[held_out.rows] & is_first
    # Later ones may be predictions that the user has confirmed, which no test would reliably show.
    is_counted = is_own & given.came_blind[held_out.rows]
    is_counted &= (given.labeled_at >= given.added_at)[held_out.rows]  # Or it came with its row.
    distinct = held_out._replace(unlabeled=held_out.unlabeled[is_distinct])
    is_counted &= looks_random(distinct, is_counted, is_drawn[held_out.rows])
    if is_counted.any() and len(held_out.compared) >= _LEAST_OWN_LABELS:
        for codes in (each.codes for each in evidence.breakdowns):  # Such as the first month's.
            is_counted &= are_alike(codes[held_out.rows[is_own]], codes[held_out.compared], True)
    is_drawn[held_out.rows[~is_first]] = False

    own_weights = np.pad(is_counted, (0, len(unanswered)))
    left_out = int(is_own.sum() - is_counted.sum())
    return Sample(
        labels=labels,
        probabilities=np.vstack([held_out.probabilities, evidence.probabilities[unanswered]]),
        weights=np.where(is_drawn[rows], given.weights[rows], own_weights),
        drawn_at=np.where(is_drawn, np.floor(given.asked_at), given.labeled_at + 0.5)[rows],
        labeled_at=np.where(np.isin(rows, unanswered), -1, given.labeled_at[rows]),
        is_picked=(given.is_unasked | given.is_reviewed)[rows],
        rows=rows,
        costs=evidence.decision.costs,
        open_since=np.sort(given.added_at[evidence.is_predicted]),
        left_out=left_out if is_own.sum() >= _LEAST_OWN_LABELS else 0,
    )


def looks_random(held_out: HeldOut, own: np.ndarray, drawn: np.ndarray) -> bool:
    """Whether the `own` rows are as hard as the others. People tend to pick clear cases."""
    if own.sum() < _LEAST_OWN_LABELS:
        return False
    p, others = held_out.probabilities, held_out.unlabeled
    if len(others) < _LEAST_OWN_LABELS:  # The labels are nearly all that there is.
        return True
    if np.ptp(np.bincount(held_out.labels[own])) == 0:  # So many were picked for each class.
        return False
    from scipy.stats import fisher_exact, ks_2samp

    right = p.argmax(axis=1) == held_out.labels
    outcomes = [[right[rows].sum(), (~right[rows]).sum()] for rows in (own, drawn)]
    # Random questions lean to hard rows, so only far more errors among them tell of picking.
    return bool(
        are_alike(p[own].argmax(axis=1), others.argmax(axis=1), both_vary=True)
        and ks_2samp(p[own].max(axis=1), others.max(axis=1), method="asymp").pvalue >= 0.01
        and fisher_exact(outcomes, alternative="greater").pvalue >= 0.01
    )

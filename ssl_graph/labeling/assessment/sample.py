"""Which labels are a fair sample of the rows that have none, and how much each stands for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.poisson.shares import are_alike
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.reasons import RANDOM, REVIEW
from ssl_graph.models.costs import Costs, confidence, decided
from ssl_graph.reading.naming import NO_CLASS, SKIP

LEAST_OWN_LABELS = 20
FEW_OPEN = 20  # Below this, the figure describes rows like the labeled ones.
_PICKED, _FEW_PICKED = 0.1, 20  # A share of the open rows, and a number that never matters.
_BY_ROW = ("labels", "probabilities", "weights", "drawn_at", "labeled_at", "is_picked", "rows")


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows whose predictions were made without their labels. Times count the record's changes."""

    labels: np.ndarray  # UNLABELED where any prediction is an error.
    probabilities: np.ndarray
    weights: np.ndarray  # The inverse of a row's relative chance. 0 if it was not drawn fairly.
    drawn_at: np.ndarray
    labeled_at: np.ndarray  # −1 for a question that got no class.
    is_picked: np.ndarray  # Whether the user chose the row, and may have seen its prediction.
    rows: np.ndarray
    costs: Costs = None
    # What it stands for: so many open rows, and the same models' probabilities for some of them.
    open_rows: int = 0
    others: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    open_sets: float = 0  # What the open rows are worth, if copies among them are right together.
    # By how much the open rows more often have a label in their group than the sample's rows do.
    company: float = 0
    gain: float = 0  # How much more often the final model is right than those models.
    is_test_set: bool = False
    left_out: int = 0  # The user's own labels, if they look picked.
    outdated: int = 0

    @classmethod
    def plain(cls, labels: np.ndarray, probabilities: np.ndarray, **about: Any) -> Self:
        """Every row had the same chance, and stands for rows like itself."""
        zeros, rows = np.zeros(len(labels)), np.arange(len(labels))
        return cls(labels, probabilities, zeros + 1, zeros, zeros, zeros > 0, rows, **about)

    def take(self, which: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in _BY_ROW})

    def with_unused(
        self, rows: np.ndarray, weights: np.ndarray, given: Labels, open_rows: int
    ) -> Self:
        """With labels that measure nothing. One with a weight is a question that got no answer."""
        more = {
            "labels": np.full(len(rows), UNLABELED),
            "probabilities": np.zeros((len(rows), self.probabilities.shape[1])),
            "weights": weights,
            "drawn_at": np.floor(given.asked_at[rows]),
            "labeled_at": np.where(weights > 0, -1, given.labeled_at[rows]),
            "is_picked": weights == 0,
            "rows": rows,
        }
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), more[name]]) for name in _BY_ROW
        }
        return replace(self, open_rows=open_rows, **joined)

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
    def counted(self) -> Self:
        return self.take(self.is_fair & (self.labeled_at >= 0))

    @property
    def size(self) -> int:
        return len(self.counted.rows)

    @property
    def basis(self) -> str:
        """What it consists of, in the user's terms."""
        if self.is_test_set:
            return f"{self.size:,} test rows"
        picked = int(self.counted.is_picked.sum())
        kinds = {
            "answers to random questions": self.size - picked,
            "of your own labels (too high if you picked clear cases)": picked,
        }
        return " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)

    def since_drawn(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of `values` over the unfair rows labeled after its draw."""
        order = np.argsort(self.labeled_at)
        sums = np.r_[np.cumsum(np.where(self.is_fair, 0.0, values)[order][::-1])[::-1], 0]
        return sums[np.searchsorted(self.labeled_at[order], self.drawn_at)]

    def without_outdated(self) -> Self:
        """Draws no longer count once the user has picked and labeled many of their rows.

        A prediction that was confirmed owes something to the labels before it, and gives them away
        to the fold that hides them. No weight can allow for that.
        """
        most = max(_PICKED * self.open_rows, _FEW_PICKED)
        is_old = self.is_fair & (self.since_drawn(self.is_picked) > most)
        is_old &= self.open_rows >= FEW_OPEN  # Otherwise no new draw could take their place.
        is_answered = self.labeled_at >= 0
        outdated = int(np.sum(is_old & is_answered))
        kept = replace(self, weights=self.weights * ~is_old, outdated=outdated)
        return kept.take(is_answered | ~is_old)


def fair_sample(
    held_out: HeldOut,
    classes: list[str],
    given: Labels,
    copies: np.ndarray,
    final: np.ndarray,
    costs: Costs,
) -> Sample:
    """The random questions, and the user's own labels if they look random too.

    `final` has the model's probabilities, for the rows that had no class to hide.
    """
    is_drawn = given.reasons == RANDOM
    no_class = np.flatnonzero(is_drawn & given.answered(NO_CLASS))
    unanswered = np.flatnonzero(is_drawn & (given.answered(SKIP) | given.passed_over))
    rows = np.r_[held_out.rows, no_class, unanswered]
    # Only the model's errors are offered for correction, so a corrected one stays an error.
    is_corrected = given.doubts[held_out.rows] == np.array(classes, object)[held_out.labels]
    labels = np.full(len(rows), UNLABELED)
    labels[: len(held_out.rows)] = np.where(is_corrected, UNLABELED, held_out.labels)

    reasons = given.reasons[held_out.rows]
    # A copy tells nothing new.
    is_first, is_other = (
        ~pd.Index(copies[r]).duplicated() for r in (held_out.rows, held_out.compared)
    )
    held_out = held_out._replace(unlabeled=held_out.unlabeled[is_other])
    own = (reasons == "") & is_first
    # Later ones may be predictions that the user has confirmed, which no test would reliably show.
    counted = own & given.came_blind[held_out.rows]
    counted &= looks_random(held_out, counted, reasons == RANDOM)
    is_drawn[held_out.rows[~is_first]] = False
    left_out = int(own.sum() - counted.sum()) * bool(own.sum() >= LEAST_OWN_LABELS)
    counted = np.pad(counted, (0, len(rows) - len(counted)))
    return Sample(
        labels,
        np.vstack([held_out.probabilities, final[no_class], final[unanswered]]),
        np.where(is_drawn[rows], given.weights[rows], counted),
        np.where(is_drawn, np.floor(given.asked_at), given.labeled_at + 0.5)[rows],
        np.where(np.isin(rows, unanswered), -1, given.labeled_at[rows]),
        np.isin(given.reasons[rows], ["", REVIEW]),
        rows,
        costs,
        left_out=left_out,
    )


def looks_random(held_out: HeldOut, own: np.ndarray, fair: np.ndarray) -> bool:
    """Whether the `own` rows are as hard as the others. People tend to pick clear cases."""
    if own.sum() < LEAST_OWN_LABELS:
        return False
    p, others = held_out.probabilities, held_out.unlabeled
    if len(others) < LEAST_OWN_LABELS:  # They are nearly all that there is.
        return True
    from scipy.stats import fisher_exact, ks_2samp

    right = p.argmax(axis=1) == held_out.labels
    outcomes = [[right[rows].sum(), (~right[rows]).sum()] for rows in (own, fair)]
    # Random questions lean to hard rows, so only far more errors among them tell of picking.
    return bool(
        np.ptp(np.bincount(held_out.labels[own])) > 0  # Or so many were picked for each class.
        and are_alike(p[own].argmax(axis=1), others.argmax(axis=1), both_vary=True)
        and ks_2samp(p[own].max(axis=1), others.max(axis=1), method="asymp").pvalue >= 0.01
        and fisher_exact(outcomes, alternative="greater").pvalue >= 0.01
    )

"""What a round hands a task, so that it can assess the predictions and doubt the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from ssl_graph.data.groups import Breakdown, Groups
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.tasks.decision import Decision

if TYPE_CHECKING:
    from ssl_graph.estimators.folds import HeldOut

WRONG, HARD = "probably wrong", "hard"


class Doubt(NamedTuple):
    given: str
    suggestion: str
    confidence: float  # In the given label.
    reason: str  # WRONG, or HARD if the row is merely hard.


class GivenLabels(Protocol):
    """Today's labels. Each array has a value for each row, and times count the record's changes."""

    parser: LabelParser
    names: np.ndarray  # A label, SKIP, NO_CLASS or "".
    doubts: np.ndarray  # What the model first suggested in place of the label, or "".
    checked: np.ndarray  # Whether a person has looked at the label again.
    added_at: np.ndarray  # When the row came into the data.
    labeled_at: np.ndarray  # When it got its first label,
    changed_at: np.ndarray  # and its present one.
    asked_at: np.ndarray
    weights: np.ndarray  # Of a random question: the usual chance in its draw, over its own.

    @property
    def taught(self) -> np.ndarray:
        """`names` without SKIP. A model learns NO_CLASS as one more class."""

    @property
    def is_taught(self) -> np.ndarray: ...

    @property
    def has_class(self) -> np.ndarray: ...

    @property
    def needs_prediction(self) -> np.ndarray:
        """Where there is no label, or the row was skipped."""

    @property
    def is_partial(self) -> np.ndarray:
        """Where a label leaves some classes unknown."""

    @property
    def is_drawn(self) -> np.ndarray:
        """Where the row was drawn at random for a question."""

    @property
    def is_unasked(self) -> np.ndarray:
        """Where no question was asked, so that a label is the user's own."""

    @property
    def is_reviewed(self) -> np.ndarray:
        """Where the user chose the row, with its prediction in view."""

    @property
    def passed_over(self) -> np.ndarray:
        """Random questions that are disputed, or were left blank above one that was answered."""

    @property
    def came_blind(self) -> np.ndarray:
        """Where the label was given before any round had predictions to show."""

    @property
    def may_be_confirmed(self) -> np.ndarray:
        """Where the user chose to label a row while its prediction could be seen."""

    def answered(self, answer: str) -> np.ndarray:
        """Where the label is SKIP or NO_CLASS, and that is not a class's name."""

    def has(self, classes: list[str], rows: np.ndarray | slice = ...) -> np.ndarray:
        """(rows, classes): 1 for yes, 0 for no, or UNLABELED."""


class TestRows(NamedTuple):
    """The labeled rows of the user's own test set."""

    truth: np.ndarray  # Their targets, or else their classes' indices.
    probabilities: np.ndarray
    untaught: np.ndarray  # The probabilities of further rows, whose class has no training label.
    baseline: Callable[[], tuple[np.ndarray, str]]  # Their classes by the baseline, and its name.


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows are the corpus's."""

    ids: list[str]
    labels: GivenLabels
    groups: Groups
    breakdowns: list[Breakdown]
    decision: Decision
    probabilities: np.ndarray  # The final model's, for every row.
    is_readable: np.ndarray
    is_predicted: np.ndarray  # The rows that the figures should describe.
    is_calibrated: bool
    held_out: "HeldOut | None"  # Out-of-fold predictions, with copies in one fold.
    of_groups: "HeldOut | None"  # The same, with each of the user's groups in one fold.
    test: TestRows | None  # None unless there are enough of them.
    # Given a share of the open rows, that of all questions which are random ones among the surest.
    questions_among_surest: Callable[[np.ndarray], np.ndarray]

"""What the engine asks of a task."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ssl_graph.data.split import Split
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.labeling.groups import Groups
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.learners.learner import Trained
from ssl_graph.models.predictions import Predictions


class Doubt(NamedTuple):
    given: str
    suggestion: str
    confidence: float  # In the given label.
    reason: str  # Whether the label is probably wrong, or the row merely hard.


class Evidence(NamedTuple):
    """All that an assessment rests on."""

    labels: Labels
    groups: Groups
    split: Split[CustomDataset]
    trained: Trained
    predicted: Predictions
    held_out: HeldOut | None  # Each label was hidden with those of its copies,
    of_groups: HeldOut | None  # and here with those of its whole group.


class Task(Protocol):
    def dataset(
        self, corpus: Corpus, labels: Labels, hidden: np.ndarray, poll: Poll
    ) -> CustomDataset | None:
        """What a learner trains on, without the `hidden` rows' labels.

        It is None while the labels and the votes are too few.
        """

    def table(self, corpus: Corpus, labels: Labels, predicted: Predictions) -> pd.DataFrame:
        """predictions.csv."""

    def assess(self, evidence: Evidence) -> dict[str, Any]:
        """The figures of assessment.json."""

    def doubts(self, labels: Labels, classes: list[str], held_out: HeldOut) -> dict[int, Doubt]:
        """The labels that look wrong, by row, the most doubtful first."""

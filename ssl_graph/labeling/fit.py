"""What the engine makes of a corpus and its labels."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ssl_graph.data.groups import Breakdown, Groups
from ssl_graph.data.split import Split
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.labeling.breakdowns import breakdowns_of
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.learners.learner import Trained
from ssl_graph.models.familiarity import Familiarity
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.labels.checked import with_key
from ssl_graph.tasks.assessment import Assessment
from ssl_graph.tasks.evidence import Doubt
from ssl_graph.tasks.task import Task

LISTED = 20  # Rows and columns, in the assessment's lists.


@dataclass(frozen=True, eq=False)
class Learned:
    """A model, with what it was trained on."""

    split: Split[CustomDataset]
    trained: Trained
    familiarity: Familiarity


@dataclass(frozen=True, eq=False)
class Fit:
    """Rows are the corpus's. It has no `model` and no predictions while the labels are too few."""

    corpus: Corpus
    labels: Labels
    task: Task
    poll: Poll
    groups: Groups
    assessment: Assessment
    model: Learned | None = None
    predicted: Predictions | None = None
    strange_beyond: float = np.inf  # A distance to the labeled rows.
    held_out: HeldOut | None = None
    doubts: dict[int, Doubt] = field(default_factory=dict)

    @property
    def is_open(self) -> np.ndarray:
        """Where a row has no answer at all."""
        return self.corpus.is_readable & (self.labels.stated == "")

    @cached_property
    def has_learned(self) -> np.ndarray:
        """Where the model has seen the label, and so only repeats it."""
        return self.labels.is_taught

    @property
    def sought(self) -> str | None:
        """The class of --find, by its present name."""
        labels, name = self.labels, self.corpus.source.reading.find
        if not name:
            return None
        name = labels.aliases.get(labels.parser.key(name), name)
        return labels.parser.among(labels.classes, name) or name

    @property
    def breakdowns(self) -> list[Breakdown]:
        return breakdowns_of(self.corpus.source)

    @cached_property
    def askable(self) -> np.ndarray:
        return self.askable_among(self.labels)

    def askable_among(self, labels: Labels) -> np.ndarray:
        """Copies of an answered row, and questions that were passed over, come only at the end."""
        is_open = labels.is_unanswered & (self.corpus.splits == "train")
        is_answered = (labels.names != "") & ~labels.is_partial
        is_new = is_open & (self.groups.copy_among(is_answered | labels.passed_over) < 0)
        return np.flatnonzero(is_new if is_new.any() else is_open)

    @property
    def strangers(self) -> np.ndarray:
        """The open rows that are unlike every labeled one, the strangest first."""
        if self.predicted is None:
            return np.zeros(0, int)
        rows = np.flatnonzero(self.is_open & (self.predicted.distances > self.strange_beyond))
        return rows[np.argsort(self.predicted.familiarity[rows], kind="stable")]

    def table(self, has_key: bool = True) -> pd.DataFrame | None:
        """predictions.csv."""
        if self.predicted is None:
            return None
        source, predicted = self.corpus.source, self.predicted
        table = predicted.table(source.keys)
        self.task.put_given(table, self.labels, predicted.decision, predicted.probabilities)
        rows = np.flatnonzero(self.corpus.is_readable)
        table = table.iloc[rows].reset_index(drop=True)
        return with_key(table, source, rows) if has_key else table

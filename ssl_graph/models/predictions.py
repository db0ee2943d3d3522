"""What a model says of some rows. A round, `predict`, `evaluate` and the host all use this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.models.drift import Tally, Usual
from ssl_graph.models.familiarity import Familiarity, familiarity_at
from ssl_graph.tasks.decision import Decision


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each array has one line for each row."""

    decision: Decision
    features: np.ndarray
    probabilities: np.ndarray  # Or whichever `outputs` the decision takes.
    distances: np.ndarray  # To the nearest labeled row, or to the nearest centre.
    familiarity: np.ndarray  # Both are NaN if the model holds nothing to compare with.

    @classmethod
    def of(
        cls,
        decision: Decision,
        features: np.ndarray,
        probabilities: np.ndarray,
        is_blank: np.ndarray,
        known: Familiarity | None,
    ) -> Self:
        """From the output of `Model.predict`."""
        probabilities = decision.without_blanks(probabilities, is_blank)
        distances = known.distances(features) if known else np.full(len(features), np.nan)
        familiarity = familiarity_at(distances, decision.clarity(probabilities))
        return cls(decision, features, probabilities, distances, familiarity)

    @property
    def classes(self) -> list[str]:
        return self.decision.classes

    @property
    def likeliest(self) -> np.ndarray:
        """The index of each row's class, with the costs allowed for."""
        return self.decision.likeliest(self.probabilities)

    @property
    def margins(self) -> np.ndarray:
        return self.decision.margins(self.probabilities)

    def table(self, ids: Sequence[Any]) -> pd.DataFrame:
        """The columns of predictions.csv, for rows that have these ids."""
        columns = self.decision.columns(self.probabilities)
        table = pd.DataFrame({"id": list(ids), **columns, "source": "predicted"})
        if not np.isnan(self.familiarity).any():
            table["familiarity"] = self.familiarity.round(4)
        return table

    def tally(self, usual: Usual | None) -> Tally:
        """The counts from which `shifts` tells whether the rows are unlike the training rows."""
        chosen, far = self.decision.chosen(self.probabilities), 0
        if usual:
            far = int(np.sum(self.distances > usual.far))
        return Tally(len(chosen), far, chosen.sum(axis=0))

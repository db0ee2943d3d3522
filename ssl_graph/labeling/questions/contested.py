"""Rows on which a voter and the model disagree. An answer there shows which of them to trust."""

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.selection import central_rows
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.models.predictions import Predictions


def contested_rows(
    poll: Poll, predicted: Predictions, rows: np.ndarray, count: int, seed: int
) -> np.ndarray:
    if not poll.voters:
        return rows[:0]
    columns = np.r_[pd.Index(predicted.classes).get_indexer(poll.classes), UNLABELED]
    cast, chosen = poll.cast[rows], predicted.decision.chosen(predicted.probabilities[rows])
    agrees = np.take_along_axis(np.pad(chosen, [(0, 0), (0, 1)]), columns[cast], axis=1)
    against = ((cast != UNLABELED) & ~agrees).sum(axis=1)
    return central_rows(predicted.features, rows[against > 0], count, seed, against[against > 0])
